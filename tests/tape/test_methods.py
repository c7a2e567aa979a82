"""A tensor's operators and methods do what an array's do."""

import operator

import numpy as np
import pytest

import gradtape as gt

X = np.array([[0.5, -1.25, 2.0], [3.0, 0.0, -0.75]])
A, B = np.array([5, 2, 7]), np.array([1, 3, 2])

METHODS = [
    ("all", 0), ("any", 1), ("argmax", 1), ("argmin",), ("argsort", 0), ("astype", np.float32),
    ("clip", 0, 1), ("conj",), ("conjugate",), ("copy",), ("cumprod", 1), ("cumsum",),
    ("diagonal", 1), ("dot", X.T), ("flatten", "F"), ("max", 0), ("mean", 1), ("min",),
    ("nonzero",), ("prod", 0), ("ravel",), ("repeat", 2, 0), ("reshape", 3, 2), ("reshape", [-1]),
    ("round", 1), ("squeeze",), ("std", 0), ("sum", (0, 1)), ("swapaxes", 0, 1), ("take", [2], 1),
    ("trace", 1), ("transpose",), ("transpose", 1, 0), ("var", 1),
]  # fmt: skip
BINARY = "add sub mul truediv floordiv mod pow matmul and_ or_ xor lshift rshift lt le gt ge eq ne"


def assert_same(ours, theirs):
    np.testing.assert_allclose(np.asarray(ours), np.asarray(theirs), 1e-14, strict=True)


@pytest.mark.parametrize("make", [gt.asarray, gt.Variable])
def test_methods_and_attributes(make):
    x = make(X)
    for name, *args in METHODS:
        assert_same(getattr(x, name)(*args), getattr(X, name)(*args))
    for name in ("T", "mT", "real", "imag", "shape", "ndim", "size", "itemsize", "nbytes"):
        assert_same(getattr(x, name), getattr(X, name))
    assert_same(x.std(1, ddof=1, keepdims=True), X.std(1, ddof=1, keepdims=True))
    assert_same(make([1, 3]).searchsorted(3, "right"), 2)
    assert_same(round(x, 1), X.round(1))
    assert list(range(round(x[0, 2]))) == [0, 1]
    assert_same(list(x), X)


@pytest.mark.parametrize("apply", [divmod, *[getattr(operator, name) for name in BINARY.split()]])
def test_operators_work_from_either_side(apply):
    assert_same(apply(gt.asarray(A), B.tolist()), apply(A, B))
    assert_same(apply(A.tolist(), gt.asarray(B)), apply(A, B))


def test_shifting_a_variable_in_place_assigns():
    v = same = gt.Variable(A)
    v <<= 2
    v >>= 1
    assert v is same and v.tolist() == [10, 4, 14]


def test_sorting_in_place_is_refused():
    with pytest.raises(TypeError, match=r"use gt\.sort"):
        gt.asarray(A).sort()
