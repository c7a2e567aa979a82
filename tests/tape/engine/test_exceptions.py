"""After an exception from the user's own code, training goes on as if that step had not begun."""

from contextlib import nullcontext

import numpy as np
import pytest

import gradtape as gt
from tests.support import descend


class Unlucky(Exception):
    pass


def fail(*_):
    raise Unlucky


@gt.custom_gradient
def without_a_gradient(x):
    return gt.identity(x), fail


def in_nested_blocks(y):
    with gt.GradientTape(persistent=True), gt.name_scope("inner"), gt.no_grad():
        fail(y * 2)


FAULTS = {
    "in the tape": fail,
    "in nested blocks": in_nested_blocks,
    "in a gradient function": without_a_gradient,
    "in an inner gradient": gt.grad(lambda y: gt.sum(without_a_gradient(y))),
    "in a custom gradient's forward pass": gt.custom_gradient(fail),
    "in gt.function": gt.function(fail),
    "in gt.vmap": gt.vmap(fail),
    "in gt.scan": lambda y: gt.scan(fail, 0.0, y),
    "in gt.recompute_grad": gt.recompute_grad(fail),
}


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_training_goes_on(mode, fault):
    w, expected, velocity = gt.Variable(np.array([0.5, 1.0])), np.array([0.5, 1.0]), 0
    optimizer = gt.optim.SGD([w], lr=0.1, momentum=0.5)
    for fails in [True, False, False, False, False, True, True, False]:
        with pytest.raises(Unlucky) if fails else nullcontext():
            descend(optimizer, lambda f: gt.sum(f(gt.sin(w))), fault if fails else gt.identity)
            velocity = 0.5 * velocity + np.cos(expected)
            expected = expected - 0.1 * velocity
        np.testing.assert_allclose(w.numpy(), expected, rtol=1e-12)
