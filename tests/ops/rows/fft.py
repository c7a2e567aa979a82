import numpy as np
from hypothesis import strategies as st

import gradtape as gt
from tests.ops.table import Row, call

NORMS = (None, "ortho", "forward", "backward")


def one_axis(d):
    x = d.array(min_dims=1, min_side=2, max_side=5)
    return call(x, d.choice(5, None, 4, 1), d.axis(x), d.choice(*NORMS))


def several_axes(count):
    def arguments(d):
        x = d.array(min_dims=2, min_side=2, max_side=5)
        axes = d(st.permutations(range(x.ndim)))[: count or d.integer(1, x.ndim)]
        return call(x, d.choice(None, d.shape(len(axes), len(axes))), axes, d.choice(*NORMS))

    return arguments


def spacing(d):
    return call(d.integer(1, 6), d.array((), 0.5, 2).astype(float))


def shift(d):
    return call(x := d.array(min_dims=1), d.choice(None, d.axis(x)))


def row(name, arguments, kinds):
    return Row(getattr(gt.fft, name), getattr(np.fft, name), arguments, kinds)


KINDS = {"fft": "cfi", "ifft": "cfi", "rfft": "fi", "irfft": "cf"}
ROWS = [
    *[row(name, one_axis, kinds) for name, kinds in (KINDS | {"hfft": "cf", "ihfft": "f"}).items()],
    *[row(f"{name}2", several_axes(2), kinds) for name, kinds in KINDS.items()],
    *[row(f"{name}n", several_axes(None), kinds) for name, kinds in KINDS.items()],
    row("fftfreq", spacing, "f"),
    row("rfftfreq", spacing, "f"),
    row("fftshift", shift, "fci"),
    row("ifftshift", shift, "fci"),
]
