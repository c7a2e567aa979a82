"""Zeros, ties, infinities and kinks. Each case is: function, point, arguments to go by, answer."""

from math import inf, log, nan, pi, sqrt

import numpy as np
import pytest

import gradtape as gt
from tests.gradients.points import LOUD, check

X, Y, XX, XY, YX, YY = [0], [1], [0, 0], [0, 1], [1, 0], [1, 1]


def test_what_is_not_selected_contributes_nothing(mode):
    def guarded_root(x):
        return gt.where(x > 0, gt.sqrt(x), 0)

    check({
        "where": (guarded_root, [[-1, 0, 4]], X, [0, 0, 0.25]),
        "where, twice": (guarded_root, [[-1, 0, 4]], XX, [0, 0, -1 / 32]),
        "overflow": (lambda x: gt.where(x <= 10, gt.exp(x), 1), [1000], X, 0),
        "index": (lambda x: (x / np.array([0, 1]))[1], [[1, 1]], X, [0, 1]),
        "maximum": (lambda x: gt.maximum(gt.sqrt(gt.sum(x * x)), 1e-10), [[0, 0]], X, [0, 0]),
        "clip": (lambda x: gt.clip(gt.log(x), -5, None), [0], X, 0),
        "fmax": (lambda x: gt.fmax(gt.sqrt(x), 1), [[-1, 4]], X, [0, 0.25]),
        "nan_to_num": (lambda x: gt.nan_to_num(1 / x), [[0, 2]], X, [0, -0.25]),
        "divide_no_nan": (gt.divide_no_nan, [3, [0, 2]], Y, [0, -0.75]),
        "floor": (lambda x: gt.floor(gt.sqrt(x)), [0], X, 0),
        "a computed zero": (lambda x: (gt.sqrt(x) - 1) ** 2, [1], XX, 0.5),
    })  # fmt: skip


UNARY = """sqrt cbrt square reciprocal abs exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin
    arccos arctan sinh cosh tanh arcsinh arccosh arctanh sinc deg2rad angle"""
BINARY = "multiply divide power remainder fmod copysign hypot arctan2 logaddexp logaddexp2"


@pytest.mark.parametrize("name", UNARY.split() + BINARY.split())
def test_no_op_lets_an_unselected_nan_through(name):
    f, count = getattr(gt, name), 1 + (name in BINARY.split())
    point = [[nan, inf, -inf, 0]] * count
    orders = [X, XX] if count == 1 else [X, Y, XX, XY, YY]
    check({str(by): (lambda *xs: gt.where(False, f(*xs), 0), point, by, 0) for by in orders})


def test_zeros_in_powers(mode):
    def polynomial(x):
        return x ** np.array([0.0, 1, 2])

    check({
        "slope": (polynomial, [0], X, 1),
        "curvature": (polynomial, [0], XX, 2),
        "third": (polynomial, [0], [0, 0, 0], 0),
        "Python int": (lambda x: x**0 + x**1 + x**2, [0], XX, 2),
        "exponent": (gt.power, [0, 1], Y, 0),
        "exponent, twice": (gt.power, [0, 1], YY, 0),
        "mixed": (gt.power, [[0, 0, 0], [1, 2, 3]], XY, [-inf, 0, 0]),
        "mixed, the other way": (gt.power, [[0, 0, 0], [1, 2, 3]], YX, [-inf, 0, 0]),
        "mixed at exponent 0": (gt.power, [4, 0], XY, 0.25),
        "mixed at the origin": (gt.power, [0, 0], XY, LOUD),
        "narrow integer base": (lambda y: np.array(3, np.int8) ** y, [2], X, 9 * log(3)),
        "unsigned exponent": (lambda x: x ** np.array([0, 2], np.uint8), [3], X, 6),
    })  # fmt: skip


def test_smooth_functions_stay_smooth(mode):
    check({
        "logaddexp": (gt.logaddexp, [[1, 1e300], [1, 1e300]], X, 0.5),
        "its other side": (gt.logaddexp, [1, 1], Y, 0.5),
        "its curvature": (gt.logaddexp, [[0, -800, -inf], 0], XX, [0.25, 0, 0]),
        "logaddexp2": (gt.logaddexp2, [0, 0], XX, log(2) / 4),
        "softplus": (lambda x: gt.maximum(x, 0) + gt.log1p(gt.exp(-abs(x))), [0], X, 0.5),
        "sinc": (gt.sinc, [0], X, 0),
        "its curvature, too": (gt.sinc, [[0, 1e-9]], XX, -(pi**2) / 3),
        "its fourth derivative": (gt.sinc, [0], [0] * 4, pi**4 / 5),
        "tanh": (gt.tanh, [20], X, 1.6993417021166355e-17),
        "hypot on an axis": (gt.hypot, [0, 2], XX, 0.5),
        "arctan2 on an axis": (gt.arctan2, [2, 0], XY, 0.25),
    })  # fmt: skip


def test_no_intermediate_leaves_the_range_of_float32(mode):
    cases = {
        "numerator": (gt.divide, [1e-30, 1e-30], X, 1e30),
        "denominator": (gt.divide, [1e-30, 1e-30], Y, -1e30),
        "arctan2 by y": (gt.arctan2, [1e-25, 1e-25], X, 5e24),
        "arctan2 by x": (gt.arctan2, [1e-25, 1e-25], Y, -5e24),
        "hypot": (gt.hypot, [[3e38, 1e-30], [3e38, 1e-30]], X, sqrt(0.5)),
        "arcsinh": (gt.arcsinh, [1e30], X, 1e-30),
        "arctan, twice": (gt.arctan, [1e12], XX, -2e-36),
    }
    check(cases, np.float32)


def test_conventions_where_no_derivative_exists(mode):
    check({
        "abs": (gt.abs, [0], X, 0),
        "copysign": (gt.copysign, [[0, 2, -2], -0.0], X, [0, -1, 1]),
        "hypot": (gt.hypot, [0, 0], X, 0),
        "arctan2 by y": (gt.arctan2, [0, 0], X, 0),
        "arctan2 by x": (gt.arctan2, [0, 0], Y, 0),
        "maximum": (gt.maximum, [1, 1], X, 0.5),
        "fmin": (gt.fmin, [[1, 1, nan], [1, nan, 1]], X, [0.5, 1, 0]),
        "clip": (gt.clip, [[-2, -1, 1, 2], -1, 1], X, [0, 1, 1, 0]),
        "one bound": (lambda x: gt.clip(x, max=1), [[1, 2, -inf]], X, [1, 0, 1]),
        "the bound's own": (gt.clip, [[-3, -2, -1, 0], -1, 1], Y, 2),
        "crossed bounds": (gt.clip, [[-2, 0, 2], 1, -1], [2], 3),
        "roots": (lambda x: gt.sqrt(x) + gt.cbrt(x), [0], X, inf),
        "arcsin": (gt.arcsin, [[-1, 1]], X, inf),
        "logaddexp": (gt.logaddexp, [-inf, [-inf, 0]], Y, [0, 1]),
        "round": (gt.round, [0.5], X, 0),
        "heaviside": (gt.heaviside, [[-1, 0, 1], [0.5] * 3], Y, [0, 1, 0]),
        "fmod": (gt.fmod, [[1, -1], [0.1, 0.1]], Y, [-9, 9]),
        "remainder": (gt.remainder, [[1, -1], [0.1, 0.1]], Y, [-9, 10]),
    })  # fmt: skip


def test_the_gradient_of_a_choice_goes_to_the_nan_that_it_returns(mode):
    pairs = [[nan, 1, nan, inf], [1, nan, nan, inf]]
    # Each operand in turn; then with crossed bounds; then several NaNs.
    triples = [[nan, 0, 0, nan, nan, 0], [-1, nan, -1, 1, nan, nan], [1, 1, nan, -1, nan, nan]]
    check({
        "maximum by x": (gt.maximum, pairs, X, [1, 0, 0.5, 0.5]),
        "maximum by y": (gt.maximum, pairs, Y, [0, 1, 0.5, 0.5]),
        "minimum by x": (gt.minimum, pairs, X, [1, 0, 0.5, 0.5]),
        "minimum by y": (gt.minimum, pairs, Y, [0, 1, 0.5, 0.5]),
        "clip": (gt.clip, triples, X, [1, 0, 0, 1, 1, 0]),
        "its lower bound": (gt.clip, triples, Y, [0, 1, 0, 0, 0, 1]),
        "its upper bound": (gt.clip, triples, [2], [0, 0, 1, 0, 0, 0]),
    })  # fmt: skip


def test_a_guard_does_not_make_the_next_derivative_finite_and_wrong(mode):
    check({
        "sqrt": (lambda x: gt.sqrt(x) ** 2, [0], X, LOUD),
        "hypot": (lambda x, y: gt.hypot(x, y) ** 2, [0, 0], XX, LOUD),
        "complex abs": (lambda x: abs(x + 0j) ** 2, [0], XX, LOUD),
        "arctan2": (gt.arctan2, [0, 0], XY, LOUD),
        "logaddexp": (lambda p: gt.logaddexp(gt.log(p), 0), [0], X, LOUD),
    })  # fmt: skip


@pytest.mark.parametrize("name", ["arcsin", "arccos", "arccosh", "arcsinh", "sqrt"])
def test_on_a_branch_cut_the_gradient_is_that_of_the_value_returned(name, mode):
    f = getattr(gt, name)
    along = 1j if name == "arcsinh" else 1
    z = np.array([2, -2, 0.5], complex) * along + 0  # with no -0.0, which a step would undo
    gradient = gt.grad(lambda z: gt.sum(gt.real(f(z) * (1 + 2j))))(z).numpy()
    slope = ((f(z + 1e-6 * along) - f(z - 1e-6 * along)).numpy() * (1 + 2j)).real / 2e-6
    np.testing.assert_allclose((gradient.conj() * along).real, slope, rtol=1e-7)
