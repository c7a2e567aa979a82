import numpy as np

import gradtape as gt
from tests.ops.table import Row, call


def _recurrence(xp):
    return lambda w, h, x: xp.sin(h * w + x)


def _loop(w, xs):
    states = [w]
    for x in xs:
        states.append(_recurrence(np)(w, states[-1], x))
    return states[-1], np.stack(states[:-1])


ROWS = [
    Row(
        gt.vmap(lambda w, x: gt.sin(w * x), (None, 0)),
        lambda w, xs: np.sin(w * xs),
        lambda d: call(d.array((2,)), d.array((3, 2))),
        name="vmap",
    ),
    Row(
        lambda w, xs: gt.scan(lambda h, x: (_recurrence(gt)(w, h, x), h), w, xs),
        _loop,
        lambda d: call(d.array((2,), -1, 1) / 2, d.array((3, 2), -1, 1) / 2),
        name="scan",
    ),
    Row(
        gt.recompute_grad(_recurrence(gt)),
        _recurrence(np),
        lambda d: call(d.array((2,)), d.array((3, 2)), d.array(())),
        name="recompute_grad",
    ),
]
