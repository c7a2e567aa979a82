from functools import reduce

import numpy as np

import gradtape as gt
from tests.ops.table import Row, call


def one(low=-2.0, high=2.0):
    return lambda d: call(d.array(low=low, high=high))


def two(low=-2.0, high=2.0):
    return lambda d: call(*d.broadcastable(2, low=low, high=high))


def namesakes(names, arguments, kinds, ours=gt, theirs=np):
    """Make one row of the functions that take the same arguments, so that they compile together."""

    def each_of(module):
        return lambda *args, **options: [
            getattr(module, n)(*args, **options) for n in names.split()
        ]

    covered = tuple(getattr(ours, name) for name in names.split())
    return Row(each_of(ours), each_of(theirs), arguments, kinds, "-".join(names.split()), covered)


def division(d):
    x, y = d.broadcastable(2, low=1, high=4)
    return call(np.array(3 * x * d.choice(-1, 1)), np.array(y * d.choice(1, -1)))


def with_some(d, x, *values):
    """Replace about half of the elements of `x` by these values."""
    return np.where(d.array(x.shape, dtype=bool), x, d.rng.choice(values, x.shape).astype(x.dtype))


def bounds(d):
    x, low, high = d.broadcastable(3)
    return call(x, d.choice(np.array(low - 1), None, -1), d.choice(np.array(high + 1), None, 1))


def nearly_equal(d):
    x = d.array()
    y = np.array(x + d.rng.choice([0, 1e-7, 1e-3], x.shape), x.dtype)
    return call(x, y, **d.choice({}, {"rtol": 0.1}, {"rtol": 0, "atol": 1e-4}))


ARITHMETIC = [
    namesakes("add multiply", two(), "fcib"),
    namesakes("subtract", two(), "fci"),
    namesakes("divide", division, "fci"),
    namesakes("floor_divide remainder fmod", division, "fi"),
    namesakes("negative positive abs sign square", one(), "fci"),
    namesakes("reciprocal sqrt", one(1, 3), "fci"),
    namesakes("fabs cbrt", one(), "fi"),
    namesakes("copysign", two(), "fi"),
    namesakes("power float_power", two(0.5, 3), "fci"),
    Row(gt.power, np.power, lambda d: call(d.array(), d.choice(3, 2, 1, 0, -2)), name="int_power"),
    Row(gt.add_n, lambda terms: reduce(np.add, terms), lambda d: call(d.broadcastable(3)), "fci"),
    Row(gt.divide_no_nan, np.divide, division),
]
TRANSCENDENTAL = [
    namesakes("exp exp2 expm1 sinh cosh tanh arcsinh sin cos arctan sinc", one(), "fci"),
    namesakes("log log2 log10 log1p arccosh", one(1.2, 4), "fci"),
    namesakes("tan arcsin arccos arctanh", one(-0.9, 0.9), "fc"),
    namesakes("logaddexp logaddexp2 arctan2 hypot", two(), "fi"),
    namesakes("deg2rad rad2deg", one(), "fi"),
    namesakes("angle", lambda d: call(d.array(), deg=d.flag()), "cf"),
]
SELECTION = [
    Row(gt.where, np.where, lambda d: call(d.array((1,), dtype=bool), *d.broadcastable(2)), "fcib"),
    namesakes("maximum minimum fmax fmin", two(), "fib"),
    namesakes("clip", bounds, "fi"),
    namesakes(
        "nan_to_num",
        lambda d: call(with_some(d, d.array(), np.nan, np.inf, -np.inf), posinf=3, neginf=-3.5),
        "fc",
    ),
    namesakes("real_if_close", lambda d: call(d.array(), tol=d.choice(100, 1e17)), "cf"),
]
STEPS = [
    namesakes("floor ceil trunc rint", one(-9, 9), "fi"),
    namesakes("round", lambda d: call(d.array(low=-99, high=99), d.choice(1, 0, -1)), "fci"),
    namesakes("heaviside nextafter", two(), "f"),
]
LOGIC = [
    namesakes("equal not_equal", two(), "ifcb"),
    namesakes("less less_equal greater greater_equal", two(), "ifb"),
    namesakes("logical_and logical_or logical_xor", two(), "bif"),
    namesakes("bitwise_and bitwise_or bitwise_xor left_shift right_shift", two(0, 9), "ib"),
    namesakes("logical_not invert", one(), "ib"),
    namesakes(
        "isnan isinf isposinf isneginf isfinite signbit",
        lambda d: call(with_some(d, d.array(), np.nan, np.inf, -np.inf, -0.0)),
        "f",
    ),
    namesakes("isclose allclose", nearly_equal, "fci"),
]
ROWS = [*ARITHMETIC, *TRANSCENDENTAL, *SELECTION, *STEPS, *LOGIC]
