"""Hard points of `gt.special`. Each case is: function, point, arguments to go by, answer."""

from math import e, inf, log, nan, pi

import numpy as np
import pytest
import scipy.special

import gradtape as gt
from gradtape import special
from tests.gradients.points import LOUD, check

X, Y, XX, XY, YX = [0], [1], [0, 0], [0, 1], [1, 0]


def test_zeros_in_products_with_logarithms(mode):
    check({
        "xlogy by x": (special.xlogy, [0, 2], X, log(2)),
        "xlogy by y": (special.xlogy, [0, [2, 0]], Y, 0),
        "mixed": (special.xlogy, [0, 2], XY, 0.5),
        "mixed, the other way": (special.xlogy, [0, 2], YX, 0.5),
        "mixed at the origin": (special.xlogy, [0, 0], YX, LOUD),
        "entropy": (lambda p: special.xlogy(p, p), [0], X, -inf),
        "narrow integer": (lambda x: special.xlogy(x, np.array(3, np.int8)), [1], X, log(3)),
        "xlog1py": (special.xlog1py, [[0, 0, 3], [-1, 1, 1]], Y, [0, 0, 1.5]),
    })  # fmt: skip


def test_logsumexp(mode):
    def nested(x):
        return special.logsumexp([special.logsumexp(x[:2] - inf), x[2]])

    def weighted(a, b):
        return special.logsumexp(a, b=b)

    def first_share(x):
        return gt.grad(special.logsumexp)(x)[0]

    check({
        "nested masks": (nested, [[1, 2, 3]], X, [0, 0, 1]),
        "only -inf": (special.logsumexp, [[-inf, -inf]], X, 0),
        "large and equal": (special.logsumexp, [[1e300, 1e300]], X, 0.5),
        "curvature at a tie": (first_share, [[0, 0, -inf]], X, [0.25, -0.25, 0]),
        "a weight of 0": (weighted, [[1000, 1, -inf], [0, 2, 0]], X, [0, 1, 0]),
        "its own gradient": (weighted, [[2, 1, 0], [0, 1, 0]], Y, [e, 1, 1 / e]),
        "weighted -inf": (weighted, [[-inf, -inf], [1, 2]], X, 0),
    })  # fmt: skip


def test_smooth_functions_stay_smooth(mode):
    check({
        "i1": (special.i1, [0], X, 0.5),
        "i0, four times": (special.i0, [0], [0] * 4, 3 / 8),
        "log_ndtr": (special.log_ndtr, [[-1e10, 0, 50]], XX, [-1, -2 / pi, 0]),
        "logit": (special.logit, [0.5], XX, 0),
        "digamma": (special.digamma, [-20.5], X, pi**2 - scipy.special.polygamma(1, 21.5)),
    })  # fmt: skip


@pytest.mark.parametrize(
    "name", ["erf", "erfc", "erfinv", "ndtr", "log_ndtr", "logit", "expit", "gammaln", "i0"]
)
def test_no_op_lets_an_unselected_nan_through(name):
    f, point = getattr(special, name), [[nan, inf, -inf, 0]]
    check({str(by): (lambda x: gt.where(False, f(x), 0), point, by, 0) for by in (X, XX)})


def test_scipys_ufuncs_are_recorded():
    def f(x):
        return scipy.special.xlogy(x, scipy.special.ndtr(x)) + scipy.special.gammaln(x + 1)

    assert gt.grad(f)(0.0).item() == pytest.approx(log(0.5) - np.euler_gamma, 1e-14)
