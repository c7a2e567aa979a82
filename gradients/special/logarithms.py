"""Gradients of logarithms of sums, of odds and of probabilities that may be 0."""

from __future__ import annotations

from gradtape import ops
from gradtape.gradients.define import formulas, holomorphic
from gradtape.ops.elementwise.arithmetic import xdivy

# Not `exp(x - out)`, which gives each of two equal, large elements a share of 1.
formulas("LogSumExp", lambda g, x, out, axis: g * ops.nn.softmax(x, axis))
formulas("Logit", lambda g, x, out: g / (x * (1 - x)))
holomorphic(
    "Xlogy",
    lambda g, x, y, out: g * ops.log(y.astype(out.dtype)),
    lambda g, x, y, out: g * xdivy(x, y),
)
holomorphic(
    "Xlog1py",
    lambda g, x, y, out: g * ops.log1p(y.astype(out.dtype)),
    lambda g, x, y, out: g * xdivy(x, 1 + y.astype(out.dtype)),
)
