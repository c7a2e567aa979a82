"""Gradients of exponentials, logarithms and trigonometry."""

from __future__ import annotations

from gradtape import ops
from gradtape.gradients import masks
from gradtape.gradients.define import holomorphic
from gradtape.ops.elementwise.transcendental import tanh_grad

holomorphic("Exp", lambda g, x, out: g * out)
holomorphic("Log", lambda g, x, out: g / x)
holomorphic("Log1p", lambda g, x, out: g / (1 + x))
holomorphic("Sin", lambda g, x, out: g * ops.cos(x))
holomorphic("Cos", lambda g, x, out: -g * ops.sin(x))
holomorphic("Tanh", lambda g, x, out: tanh_grad(g, x))
holomorphic(
    "TanhGrad",
    lambda g, factor, x, out: tanh_grad(g, x),
    lambda g, factor, x, out: g * (-2 * out * ops.tanh(x)),
)

masks.scales("TanhGrad")
