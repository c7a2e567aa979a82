"""The dtype rules, which are NumPy 2's with two exceptions; empty arrays; errors."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gradtape as gt
from gradtape.ops.elementwise import surface
from tests.gradients.points import one_program

UFUNCS = sorted(
    {f.__name__ for name in dir(surface) if isinstance(f := getattr(np, name, None), np.ufunc)}
)
ARRAYS = [np.ones(2, code) for code in "?bhiqBHIQefdFD"]
SCALARS = [True, 2, 2.5, 2j]
# NumPy orders complex numbers by their real parts first. We refuse to.
ORDERING = {"less", "less_equal", "greater", "greater_equal", "maximum", "minimum", "fmax", "fmin"}


def dtype_or_none(f, operands):
    try:
        with np.errstate(all="ignore"):
            return f(*operands).dtype
    except TypeError:
        return None


def integers_never_widen(operands):
    """Apply the first exception, by giving integer arrays the dtype of an inexact one."""
    inexact = [x for x in operands if np.ndim(x) and x.dtype.kind in "fc"]
    return [inexact[0] if inexact and np.ndim(x) and x.dtype.kind in "biu" else x for x in operands]


# Whether `positive` takes bools depends on the version of NumPy.
@pytest.mark.parametrize("name", [name for name in UFUNCS if name != "positive"])
def test_dtypes_follow_numpy(name):
    ours, theirs = getattr(gt, name), getattr(np, name)
    wrong = []
    for operands in itertools.product(ARRAYS + SCALARS, repeat=theirs.nin):
        expected = dtype_or_none(theirs, integers_never_widen(operands))
        if name in ORDERING and any(map(np.iscomplexobj, operands)):
            expected = None
        actual = dtype_or_none(ours, operands)
        if str(actual) != str(expected):
            wrong.append(f"{name}{[getattr(x, 'dtype', x) for x in operands]}: {actual} {expected}")
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize(
    ("x", "y", "expected"),
    [
        ("float32", "int64", "float32"),
        ("float16", "uint32", "float16"),
        ("complex64", "int64", "complex64"),
        ("float32", np.sqrt(2), "float32"),
        ("float16", np.complex128(1j), "complex64"),
        ("int8", np.float32(2), "float32"),
        ("int8", np.int64(2), "int64"),
        ("bfloat16", 2.5, "bfloat16"),
        ("bfloat16", "int64", "bfloat16"),
        ("bfloat16", "float16", "float32"),
        ("bfloat16", "float64", "float64"),
        ("bfloat16", 1j, "complex64"),
    ],
)
def test_the_two_exceptions_and_bfloat16(x, y, expected):
    x, y = gt.ones(2, x), gt.ones(2, y) if isinstance(y, str) else y
    for result in (x * y, gt.multiply(y, x), gt.where([True, False], x, y)):
        assert result.numpy().dtype == result.dtype == expected


@pytest.mark.parametrize(("dtype", "eps"), [("float16", 2**-10), ("bfloat16", 2**-7)])
def test_half_precision_keeps_its_dtype_and_nearly_all_of_its_digits(dtype, eps):
    functions = [getattr(gt, name) for name in UFUNCS if name != "nextafter"]
    counts = [getattr(np, name).nin for name in UFUNCS if name != "nextafter"]
    inputs = np.array([[0.25, 0.75, 1.5], [3, 0.5, 1.25]])

    def results(dtype):
        x = [gt.asarray(row, dtype) for row in inputs]
        for f, count in zip([*functions, gt.sinc], [*counts, 1]):
            if dtype_or_none(f, x[:count]) == dtype:
                yield f.__name__, f(*x[:count])
                yield f"gradient of {f.__name__}", gt.grad(lambda *x, f=f: f(*x).sum())(*x[:count])

    with gt.execution("compiled"), one_program():
        halves = dict(results(dtype))
        gt.sync()
    for name, expected in results("float64"):
        if "float_power" not in name:
            assert halves[name].numpy().dtype == dtype, name
            assert_allclose(halves[name].numpy().astype(float), expected, 3 * eps, err_msg=name)


@pytest.mark.parametrize("shape", [(), (0,), (2, 0)])
def test_empty_and_0d_arrays(shape):
    for name in UFUNCS:
        theirs = getattr(np, name)
        for x in (np.ones(shape, np.float32), np.ones(shape, np.int32)):
            operands = [x] * theirs.nin
            if dtype_or_none(theirs, operands) is not None:
                result = getattr(gt, name)(*operands)
                assert (result.numpy().shape, result.numpy().dtype) == (shape, result.dtype), name


def test_clip_takes_either_name_for_a_bound_and_any_python_integer():
    x = np.array([0, 5, 255], np.uint8)
    assert_array_equal(gt.clip(x, -1, 300), x, strict=True)
    assert_array_equal(gt.clip(x, min=3), np.clip(x, min=3), strict=True)
    assert_array_equal(gt.clip(x, max=2.5), np.clip(x, max=2.5), strict=True)
    assert_array_equal(gt.clip([1.0, np.nan], [np.nan, 0], 2), [np.nan, np.nan])
    with pytest.raises(ValueError, match="a bound is given twice"):
        gt.clip(x, 1, min=2)


def test_replacing_and_comparing_values_that_are_not_finite():
    x = np.array([np.nan, np.inf, -np.inf, 1], np.float32)
    assert_array_equal(gt.nan_to_num(x), np.nan_to_num(x), strict=True)
    for equal_nan in (False, True):
        expected = np.isclose(x, x[:, None], equal_nan=equal_nan)
        assert_array_equal(gt.isclose(x, x[:, None], equal_nan=equal_nan), expected)
    assert not gt.isclose(np.array(-128, np.int8), np.array(127, np.int8), atol=2)


def test_errors_name_the_op_the_value_and_the_remedy():
    with pytest.raises(TypeError, match=r"Hypot: .* not complex128; convert"):
        gt.hypot(1j, 1)
    with pytest.raises(TypeError, match=r"deg2rad: .* not complex128; convert"):
        gt.deg2rad(1j)
    with pytest.raises(TypeError, match=r"LeftShift: .* not float64; convert"):
        gt.left_shift(1.0, 1)
    with pytest.raises(ValueError, match=r"Pow: .* power -1; make it a float"):
        gt.power([1, 2], -1)
    with pytest.raises(ValueError, match=r"Atan2: shapes \(2,\) and \(3,\) do not broadcast"):
        gt.arctan2(np.ones(2), np.ones(3))
    with pytest.raises(TypeError, match=r"round: decimals is .*1.5"):
        gt.round(1.0, 1.5)
    with pytest.raises(TypeError, match="out"):
        gt.sin(1.0, out=np.ones(()))
