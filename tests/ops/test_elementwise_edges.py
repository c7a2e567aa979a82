"""Values at zeros, infinities and extremes, where XLA and NumPy are most apt to part ways."""

import functools
import itertools

import numpy as np
import pytest
import scipy.special

import gradtape as gt
from gradtape.ops.elementwise import surface

UFUNCS = {
    theirs.__name__: (getattr(ours, name), theirs)
    for ours, module in ((surface, np), (gt.special, scipy.special))
    for name in dir(ours)
    if isinstance(theirs := getattr(module, name, None), np.ufunc)
}


def edges(dtype):
    if np.issubdtype(dtype, np.integer):
        info = np.iinfo(dtype)
        return [x for x in (0, 1, 2, 7, 70, -1, -7, info.min, info.max) if x >= info.min]
    info = np.finfo(dtype)
    sizes = [0, 1e6 * info.tiny, 1e-9, 0.1, 0.5, 1, 2.5, 3, 40.25, 1e9, info.max / 1e6, np.inf]
    return [np.nan, *sizes, *(-float(x) for x in sizes)]


def arguments(name, dtype):
    grid = itertools.product(edges(dtype), repeat=UFUNCS[name][1].nin)
    arrays = list(np.array(list(grid), dtype).T)
    if name == "power" and np.issubdtype(dtype, np.integer):
        arrays[1] = np.maximum(arrays[1], 0)  # NumPy refuses the rest
    return arrays


def has_loop(name, dtype):
    theirs = UFUNCS[name][1]
    return any(np.dtype(types[0]) == dtype for types in theirs.types)


@functools.cache
def results(dtype, mode):
    with gt.execution(mode):
        return {n: UFUNCS[n][0](*arguments(n, dtype)) for n in UFUNCS if has_loop(n, dtype)}


@pytest.mark.parametrize("mode", ["immediate", "compiled"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int8, np.uint64])
def test_ufuncs_match_their_namesakes_at_the_edges(dtype, mode):
    wrong = []
    for name, result in results(dtype, mode).items():
        inputs, actual = arguments(name, dtype), result.numpy()
        with np.errstate(all="ignore"):
            expected = UFUNCS[name][1](*inputs)
            assert actual.dtype == expected.dtype, name
            if expected.dtype.kind == "f":
                info = np.finfo(expected.dtype)
                right = np.isclose(actual, expected, 50 * info.eps, info.tiny, equal_nan=True)
            else:
                right = actual == expected
        wrong += [
            f"{name}{[x[i].item() for x in inputs]} is {actual[i]}, not {expected[i]}"
            for i in np.flatnonzero(~right)
        ]
    assert not wrong, "\n".join(wrong)
