import scipy.special

import gradtape as gt
from tests.ops.rows.elementwise import namesakes, one, two
from tests.ops.table import Row, call


def like_scipy(names, arguments, kinds="f"):
    return namesakes(names, arguments, kinds, gt.special, scipy.special)


def reduction(d):
    return call(x := d.array(min_dims=1), axis=d.axes(x), keepdims=d.flag())


def weighted(d):
    a, signed = d.array(min_dims=1), d.flag()
    b = d.array(a.shape[-1:], low=-2 if signed else 0.5)
    return call(a, d.axes(a), b, keepdims=d.flag(), return_sign=signed)


def orders(d):
    x = d.array(low=0.5, high=9)
    return call(d.choice(1, 0, 3, d.array(x.shape, 0, 2, int)), x)


def polygamma(n, x):
    return scipy.special.polygamma(n, x).astype(x.dtype)  # SciPy's is float64 for any input


ROWS = [
    like_scipy("erf erfc ndtr expit", one()),
    like_scipy("log_ndtr i0 i1", one(-8, 4)),
    like_scipy("erfinv", one(-0.9, 0.9)),
    like_scipy("logit", one(0.1, 0.9)),
    like_scipy("gammaln digamma", one(0.3, 12)),
    like_scipy("betaln", two(0.3, 12)),
    like_scipy("xlogy xlog1py", two(0.3, 3), "fc"),
    like_scipy("logsumexp", reduction, "fci"),
    Row(gt.special.logsumexp, scipy.special.logsumexp, weighted, "f", "weighted_logsumexp"),
    Row(gt.special.polygamma, polygamma, orders, "f"),
]
