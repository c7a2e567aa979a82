"""First and second derivatives against mpmath, from the tiniest arguments to the hugest.

Errors are relative, element by element, so a derivative that cancels or underflows to 0 fails.
"""

import functools
import itertools

import mpmath
import numpy as np
import pytest

import gradtape as gt
from gradtape import special
from tests.gradients.points import one_program

mp = mpmath.mp.clone()
mp.dps = 90

TOLERANCE = {np.float32: 3e-5, np.float64: 1e-12}
MODERATE = 1e8
"""Second derivatives are checked between this and its reciprocal."""


def positive(info):
    """Magnitudes across the dtype's whole range, and more densely where formulas change over."""
    wide = np.geomspace(16 * float(info.tiny), float(info.max) / 16, 14)
    return [*wide, *np.geomspace(3e-8, 3e7, 7), 0.07, 0.3, 0.6, 1.3, 2.7, 4.6, 5.3, 9.1, 20.3, 83.7]


def real(info):
    return [sign * x for x in positive(info) for sign in (1, -1)]


def between(low, high):
    """Points that approach both ends of an interval as closely as the dtype allows."""

    def points(info):
        steps = [*positive(info), float(info.eps), 37 * float(info.eps)]
        candidates = [*real(info), *(low + x for x in steps), *(high - x for x in steps)]
        return [x for x in candidates if low < info.dtype.type(x) < high]

    return points


def off_the_poles(info):
    near_poles = [-n + step for n in (0, 1, 30) for step in (-1e-3, 1e-3, -0.3)]
    return [*positive(info), *near_poles, -1000.25]


def sinc_slope(x):
    with mp.extradps(700 if abs(x) < 1e-20 else 0):
        return (mp.cospi(x) - mp.sincpi(x)) / x


def log_ndtr_slope(x):
    if abs(x) > 1e20:
        return max(-x, 0)  # to 40 digits; mpmath's `erfc` overflows
    return mp.npdf(x) / mp.ncdf(x)


def betaln_slope(a, b):
    with mp.extradps(int(max(0, mp.log10(a / b)))):
        return mp.digamma(a) - mp.digamma(a + b)


def few(info):
    largest = float(info.max) / 16
    return [1 / largest, 1e-25, 1e-6, 0.4, 1.7, 30.0, 1e6, 1e25, largest]


def signed(info):
    return [*few(info), -1e-25, -0.7, -800.0, -1e25]


def off_the_diagonal(info):
    """On the diagonal a second derivative of `arctan2` crosses 0, and has no relative error."""
    return [1.5 * x for x in signed(info)]


def exponents(info):
    return [-3.5, -1.0, -0.25, 0.0, 1e-6, 0.5, 1.0, 2.0, 7.25]


ABOVE_MINUS_ONE, UNIT = between(-1, np.inf), between(-1, 1)

# name: (function, its derivative by each argument, the points for each argument)
CASES = {
    "reciprocal": (gt.reciprocal, [lambda x: -1 / x**2], [real]),
    "square": (gt.square, [lambda x: 2 * x], [real]),
    "cube": (lambda x: x**3, [lambda x: 3 * x**2], [real]),
    "sqrt": (gt.sqrt, [lambda x: 1 / (2 * mp.sqrt(x))], [positive]),
    "cbrt": (gt.cbrt, [lambda x: 1 / (3 * mp.cbrt(x**2))], [real]),
    "abs": (gt.abs, [mp.sign], [real]),
    "deg2rad": (gt.deg2rad, [lambda x: mp.pi / 180], [real]),
    "rad2deg": (gt.rad2deg, [lambda x: 180 / mp.pi], [real]),
    "exp": (gt.exp, [mp.exp], [real]),
    "exp2": (gt.exp2, [lambda x: mp.exp(x * mp.ln2) * mp.ln2], [real]),
    "expm1": (gt.expm1, [mp.exp], [real]),
    "log": (gt.log, [lambda x: 1 / x], [positive]),
    "log2": (gt.log2, [lambda x: 1 / (x * mp.ln2)], [positive]),
    "log10": (gt.log10, [lambda x: 1 / (x * mp.ln10)], [positive]),
    "log1p": (gt.log1p, [lambda x: 1 / (1 + x)], [ABOVE_MINUS_ONE]),
    "sin": (gt.sin, [mp.cos], [real]),
    "cos": (gt.cos, [lambda x: -mp.sin(x)], [real]),
    "tan": (gt.tan, [lambda x: mp.sec(x) ** 2], [real]),
    "arcsin": (gt.arcsin, [lambda x: 1 / mp.sqrt(1 - x**2)], [UNIT]),
    "arccos": (gt.arccos, [lambda x: -1 / mp.sqrt(1 - x**2)], [UNIT]),
    "arctan": (gt.arctan, [lambda x: 1 / (1 + x**2)], [real]),
    "sinc": (gt.sinc, [sinc_slope], [real]),
    "sinh": (gt.sinh, [mp.cosh], [real]),
    "cosh": (gt.cosh, [mp.sinh], [real]),
    "tanh": (gt.tanh, [lambda x: mp.sech(x) ** 2], [real]),
    "arcsinh": (gt.arcsinh, [lambda x: 1 / mp.sqrt(x**2 + 1)], [real]),
    "arccosh": (gt.arccosh, [lambda x: 1 / mp.sqrt(x**2 - 1)], [between(1, np.inf)]),
    "arctanh": (gt.arctanh, [lambda x: 1 / (1 - x**2)], [UNIT]),
    "divide": (gt.divide, [lambda x, y: 1 / y, lambda x, y: -x / y**2], [signed, signed]),
    "power": (
        gt.power,
        [lambda x, y: y * x ** (y - 1), lambda x, y: x**y * mp.log(x)],
        [few, exponents],
    ),
    "hypot": (
        gt.hypot,
        [lambda x, y: x / mp.hypot(x, y), lambda x, y: y / mp.hypot(x, y)],
        [signed, signed],
    ),
    "arctan2": (
        gt.arctan2,
        [lambda y, x: x / (x**2 + y**2), lambda y, x: -y / (x**2 + y**2)],
        [signed, off_the_diagonal],
    ),
    "logaddexp": (
        gt.logaddexp,
        [lambda x, y: mp.sigmoid(x - y), lambda x, y: mp.sigmoid(y - x)],
        [signed, signed],
    ),
    "logaddexp2": (
        gt.logaddexp2,
        [lambda x, y: mp.sigmoid((x - y) * mp.ln2), lambda x, y: mp.sigmoid((y - x) * mp.ln2)],
        [signed, signed],
    ),
    "expit": (special.expit, [lambda x: mp.sigmoid(x) * mp.sigmoid(-x)], [real]),
    "logit": (special.logit, [lambda x: 1 / (x * (1 - x))], [between(0, 1)]),
    "erf": (special.erf, [lambda x: 2 / mp.sqrt(mp.pi) * mp.exp(-(x**2))], [real]),
    "erfc": (special.erfc, [lambda x: -2 / mp.sqrt(mp.pi) * mp.exp(-(x**2))], [real]),
    "erfinv": (special.erfinv, [lambda x: mp.sqrt(mp.pi) / 2 * mp.exp(mp.erfinv(x) ** 2)], [UNIT]),
    "ndtr": (special.ndtr, [mp.npdf], [real]),
    "log_ndtr": (special.log_ndtr, [log_ndtr_slope], [real]),
    "gammaln": (special.gammaln, [mp.digamma], [off_the_poles]),
    "digamma": (special.digamma, [lambda x: mp.psi(1, x)], [off_the_poles]),
    "polygamma": (lambda x: special.polygamma(3, x), [lambda x: mp.psi(4, x)], [off_the_poles]),
    "betaln": (special.betaln, [betaln_slope, lambda a, b: betaln_slope(b, a)], [few, few]),
    "xlogy": (special.xlogy, [lambda x, y: mp.log(y), lambda x, y: x / y], [signed, few]),
    "xlog1py": (special.xlog1py, [lambda x, y: mp.log1p(y), lambda x, y: x / (1 + y)], [few, few]),
    "i0": (special.i0, [lambda x: mp.besseli(1, x)], [real]),
    "i1": (special.i1, [lambda x: (mp.besseli(0, x) + mp.besseli(2, x)) / 2], [real]),
}


def arguments(name, dtype):
    axes = [points(np.finfo(dtype)) for points in CASES[name][2]]
    return list(np.array(list(itertools.product(*axes)), dtype).T)


def derivatives(function, arrays):
    """Return the derivative by each argument, then that of each of those by each argument."""
    inputs = [gt.asarray(x) for x in arrays]
    with gt.GradientTape(persistent=True) as tape:
        tape.watch(inputs)
        first = tape.gradient(function(*inputs), inputs)
    return [*first, *(h for g in first for h in tape.gradient(g, inputs, None, "zero"))]


@functools.cache
def ours(dtype, mode):
    with gt.execution(mode), one_program():
        return {name: derivatives(CASES[name][0], arguments(name, dtype)) for name in CASES}


def difference(slope, point, index):
    """Differentiate in mpmath, with so many digits and so small a step that the result is exact."""
    step = abs(point[index] or 1) * mp.mpf(10) ** -35
    ends = [[x + side * (i == index) for i, x in enumerate(point)] for side in (step, -step)]
    return (slope(*ends[0]) - slope(*ends[1])) / (2 * step)


def exact(name, dtype):
    """Return what `derivatives` should, with NaN at the points that are left out."""
    slopes = CASES[name][1]
    points = [[mp.mpf(float(x)) for x in point] for point in zip(*arguments(name, dtype))]
    first = [[slope(*point) for point in points] for slope in slopes]
    second = [
        [
            difference(slope, point, index)
            if all(x == 0 or 1 / MODERATE < abs(x) < MODERATE for x in point)
            else mp.nan
            for point in points
        ]
        for slope in slopes
        for index in range(len(slopes))
    ]
    return np.array(first + second, float)


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("name", CASES)
def test_derivatives_match_mpmath(name, dtype):
    expected, info = exact(name, dtype), np.finfo(dtype)
    overflows = np.abs(expected) > info.max
    # XLA flushes denormals, and mpmath's differences resolve nothing below 1e-50 of the slope.
    floor = np.full_like(expected, 4 * info.tiny)
    count = len(CASES[name][1])
    floor[count:] += 1e-45 * np.abs(np.repeat(expected[:count], count, axis=0))
    for mode in ("immediate", "compiled"):
        actual = np.array([x.numpy() for x in ours(dtype, mode)[name]], float)
        with np.errstate(invalid="ignore"):
            close = np.abs(actual - expected) <= TOLERANCE[dtype] * np.abs(expected) + floor
        right = np.isnan(expected) | np.where(overflows, ~np.isfinite(actual), close)
        wrong = [
            f"derivative {k} at {[float(x[i]) for x in arguments(name, dtype)]}, {mode}: "
            f"{actual[k, i]}, not {expected[k, i]}"
            for k, i in np.argwhere(~right)
        ]
        assert not wrong, "\n".join(wrong)
