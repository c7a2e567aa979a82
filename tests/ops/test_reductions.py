"""Reductions on empty, 0-d, narrow and large operands, and their errors."""

import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gradtape as gt
from gradtape.ops.reductions import scans
from tests.ops.agreement import assert_like_numpy

INF, NAN = np.inf, np.nan
X = np.random.default_rng(0).normal(size=(3, 4, 5))
SCANS = ["cumsum", "cumprod", "cumulative_sum", "cumulative_prod"]
STATISTICS = ["mean", "var", "std", "median", "ptp"]


@pytest.mark.parametrize(
    "name", ["sum", "prod", "max", "count_nonzero", "average", *STATISTICS, *SCANS]
)
def test_0d_operands_and_narrow_integers(name):
    assert_like_numpy(name, 3.0)
    assert_like_numpy(name, np.array([100, 90, 3], np.int8))
    assert_like_numpy(name, np.array([200, 90, 3], np.uint8))


def test_empty_operands(mode):
    for name in ["sum", "prod", "count_nonzero", "diff", "trapezoid", *SCANS]:
        assert_like_numpy(name, np.ones((2, 0)), axis=1)
    for name in STATISTICS:
        assert_like_numpy(name, np.ones((0, 2)), axis=1, keepdims=True)
    assert np.isnan([f(np.ones(0)).item() for f in (gt.mean, gt.var, gt.std, gt.median)]).all()
    total = gt.grad(lambda x: gt.sum(gt.prod(x, 0)) + gt.prod(x) + gt.sum(gt.cumprod(x, 0)))
    assert total(np.ones((0, 2))).numpy().shape == (0, 2)


@pytest.mark.parametrize(
    ("name", "args", "kwargs"),
    [
        ("prod", [X], {"axis": (), "dtype": np.float32}),
        ("cumsum", [np.int8([100, 100])], {"dtype": np.int8}),
        ("cumulative_prod", [np.ones(0)], {"include_initial": True}),
        ("var", [X], {"axis": (2, 0), "correction": 1.5}),
        ("std", [X.astype(np.float32)], {"dtype": np.float64}),
        ("median", [X], {"axis": (2, 0), "keepdims": True}),
        ("average", [[1, 2, 3]], {"weights": [3, 1, 0], "returned": True}),
        ("diff", [[1, 4, 9]], {"n": 5}),
        ("diff", [X], {"n": 0, "prepend": 0}),
        ("gradient", [X, 0.5], {"axis": (2, 0)}),
        ("gradient", [np.uint8([9, 4, 1]), np.uint8([7, 3, 2])], {}),
        ("gradient", [[1, NAN, 3, 5]], {}),
        ("trapezoid", [X, X[0]], {}),
        ("interp", [[-1, 0, 0.5, 1, 1.5, 2, 2.5, 3, NAN], [0, 1, 2, 3], [-INF, 1, INF, INF]], {}),
        ("interp", [[0, 1, 2], [1], [5]], {"left": -1, "right": 9}),
        ("interp", [np.float32(-7), [5, 1, 3], np.float32([1, 2, 4])], {"period": -6}),
        ("interp", [np.ones((0, 2)), [0, 1], [1, 2]], {}),
    ],
)
def test_other_forms_of_arguments(name, args, kwargs):
    assert_like_numpy(name, *args, **kwargs)


@pytest.mark.parametrize("dtype", [np.float16, jnp.bfloat16])
def test_half_precision_accumulates_in_single(dtype):
    x = np.tile(np.array([0, 128], dtype), 1 << 16)
    with gt.execution("compiled"):
        ones = gt.ones(4096, dtype)
        results = [gt.mean(x), gt.std(x), gt.var(x), gt.average(x, 0, x), gt.cumsum(ones)[-1]]
    assert [y.dtype for y in results] == [np.dtype(dtype)] * 5
    assert [y.item() for y in results] == [64, 64, 4096, 128, 4096]


def test_large_reductions_are_lowered_to_the_same_results():
    x = np.random.default_rng(0).integers(-9, 9, (7, 5, 3, 331)).cumsum(-1).astype(np.float32)
    calls = [("sum", (0, 2, 3)), ("sum", (0, 1)), ("max", 3), ("min", (1, 3)), ("max", ())]
    with gt.execution("compiled"):
        results = [getattr(gt, name)(x, axis, keepdims=True) for name, axis in calls]
    for y, (name, axis) in zip(results, calls):
        assert_array_equal(y, getattr(np, name)(x, axis, keepdims=True), strict=True)


@pytest.mark.parametrize("rows", [(3,), (3, 7)])
def test_long_rows_are_scanned_to_the_same_results(rows):
    x = np.random.default_rng(0).choice([-1.0, 1.0], (*rows, 11_000))
    with gt.execution("compiled"):
        slopes = gt.grad(lambda x: gt.sum(gt.cumsum(x, -1) + gt.cumprod(x, -1)))(x)
    later_products = np.cumprod(x, -1)[..., ::-1].cumsum(-1)[..., ::-1]
    assert_array_equal(slopes, np.arange(11_000, 0, -1) + later_products / x)


@pytest.mark.parametrize("reverse", [False, True])
def test_the_recurrence_off_the_cpu_is_the_same(reverse, monkeypatch):
    terms, links = np.float32([[1, 2, 3, 4]]), np.float32([[2, 0, -1]])
    monkeypatch.setattr(scans.backend, "on_cpu", lambda: False)
    y = scans.RECURRENCE.compute(jnp, terms, links, axis=1, reverse=reverse)
    assert_array_equal(y, [[5, 2, -1, 4] if reverse else [1, 4, 3, 1]])


def test_long_float32_sums_stay_accurate(mode):
    x = np.full((1 << 20, 2), 0.1, np.float32)
    assert_allclose([*gt.mean(x, 0), gt.mean(x)], 0.1, rtol=1e-5)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: gt.max(np.ones((2, 0)), 1), ValueError, r"Max: shape \(2, 0\) has no elements"),
        (lambda: gt.prod(X, 3), ValueError, "Prod: axis 3 is out of range"),
        (lambda: gt.sum(X, out=X), TypeError, "'out'"),
        (lambda: gt.var(X, where=True), TypeError, "'where'"),
        (lambda: gt.var(X, ddof=1, correction=1), ValueError, "var: .* only one"),
        (lambda: gt.std(X * 1j, dtype=float), TypeError, "std: complex128 .* float64"),
        (lambda: gt.average(X, 0, [1, 2]), ValueError, r"average: weights of shape \(2,\)"),
        (lambda: gt.cumulative_sum(X), ValueError, "cumulative_sum: .* axis="),
        (lambda: gt.diff(X, -1), ValueError, "diff: n is -1"),
        (lambda: gt.diff(1.0), ValueError, "diff: .* 0-d"),
        (lambda: gt.gradient(X, 1, 2), TypeError, r"gradient: 2 spacing\(s\) for 3 axes"),
        (lambda: gt.gradient([1, 2], edge_order=2), ValueError, "at least 3 samples"),
        (lambda: gt.gradient([1, 2], edge_order=3), ValueError, "edge_order is 3"),
        (lambda: gt.gradient([1, 2], [1, 2, 3]), ValueError, "2 coordinates"),
        (lambda: gt.gradient([1, 2], 1j), TypeError, "a spacing is complex128"),
        (lambda: gt.interp(0, [0, 1], [0]), ValueError, r"interp: xp has shape \(2,\)"),
        (lambda: gt.interp(1j, [0], [0]), TypeError, "only fp may be complex"),
        (lambda: gt.interp(0, [0], [0], period=0), ValueError, "interp: period is 0"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()
