"""Reductions and scans, over the leading axis, the trailing one, and all."""

import torch

import gradtape as gt
from benchmarks.families import Case, normal


def near_one(shape):
    """Return a maker of factors whose product neither overflows nor underflows."""
    return lambda rng: [1 + x / 1000 for x in normal(shape)(rng)]


def case(name, ours, theirs, axis, inputs=normal, large=(1000, 1000)):
    where = {0: "leading axis", -1: "trailing axis", None: "all"}[axis]
    return Case(
        f"{name}, {where}",
        lambda x: ours(x, axis),
        theirs if axis is None else lambda x: theirs(x, axis),
        inputs((32, 32)),
        inputs(large),
    )


def squared(reduction):
    return lambda x, *axis: reduction(x * x, *axis)


def sample_std(x, axis):
    return gt.std(x, axis, ddof=1)


CASES = [
    # A bare sum would not compare: PyTorch leaves its gradient as a view of one number.
    *[case("sum of squares", squared(gt.sum), squared(torch.sum), axis) for axis in (0, -1, None)],
    *[case("max", gt.max, torch.amax, axis) for axis in (0, -1, None)],
    *[case("prod", gt.prod, torch.prod, axis, near_one) for axis in (0, -1, None)],
    *[case("std", sample_std, torch.std, axis) for axis in (0, -1, None)],
    *[case("cumsum", gt.cumsum, torch.cumsum, axis) for axis in (0, -1)],
    case("cumsum of a vector", gt.cumsum, torch.cumsum, -1, large=(1_000_000,)),
    *[case("cumprod", gt.cumprod, torch.cumprod, axis, near_one) for axis in (0, -1)],
]
