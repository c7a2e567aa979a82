"""The expressions that random programs are made of.

Each is `f(xp, a, b, c)`, where `xp` is gradtape, `numpy` or `jax.numpy`, and takes operands of any
shapes, so that any wiring is a valid program. Results stay of order one, which lets one tolerance
serve every program. NumPy gets complex numbers, whose imaginary parts carry a derivative.
"""

import functools
import math
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

import gradtape as gt

MAX_ELEMENTS = 48


@dataclass
class Context:
    """What an expression has besides its operands."""

    k: int
    """Chooses among its attrs."""
    s: Any
    """A number that changes from step to step."""
    row: Any
    """An index that changes from step to step."""
    table: Any
    dtypes: tuple[str, ...]
    gaps: list[float]
    """Collects how near NumPy came to a kink or a tie."""

    def pick(self, *options):
        return options[self.k % len(options)]

    def axis(self, x):
        return self.pick(*range(-x.ndim, x.ndim)) if x.ndim else None

    def apart(self, xp, x):
        """Move the elements away from each other and from zero."""
        x = x + pattern(x)
        if xp is np:
            self.gaps.append(np.diff(np.sort(np.append(x.real, np.zeros(1)))).min())
        return x


def pattern(x):
    """Return irregular constants of the shape and precision of `x`."""
    return _pattern(x.shape, np.finfo(x.dtype).dtype)


@functools.cache
def _pattern(shape, dtype):
    return np.sin(np.arange(1, math.prod(shape) + 1) ** 2).reshape(shape).astype(dtype)


def fitted(xp, x, shape):
    """Repeat or drop elements to reach a shape."""
    if x.size == math.prod(shape):
        return xp.reshape(x, shape)
    return xp.ravel(x)[np.arange(math.prod(shape)).reshape(shape) % x.size]


def stopped(xp, x):
    if xp is np:
        return x.real
    return gt.stop_gradient(x) if xp is gt else jax.lax.stop_gradient(x)


def cast(xp, x, dtype):
    return x.astype(np.result_type(dtype, 1j) if xp is np and np.iscomplexobj(x) else dtype)


def broadcasting(f):
    """Fit `b` to `a` only where the two do not broadcast."""

    def expression(xp, a, b, c):
        fits = all(m == n or 1 in (m, n) for m, n in zip(a.shape[::-1], b.shape[::-1]))
        if not fits or math.prod(np.broadcast_shapes(a.shape, b.shape)) > MAX_ELEMENTS:
            b = fitted(xp, b, a.shape)
        return f(xp, a, b, c)

    return expression


def either(ours, formula):
    """Pair what only gradtape has, as `ours(a, b, c)`, with a formula for it."""
    return lambda xp, a, b, c: ours(a, b, c) if xp is gt else formula(xp, a, b, c)


def product(xp, a, b, c):
    a = xp.atleast_1d(a)
    return xp.tanh(a @ fitted(xp, b, (a.shape[-1], *c.pick((), (1,), (2,), (3,)))) / a.shape[-1])


def joined(xp, a, b, c):
    pair = [fitted(xp, a, (2, 3)), fitted(xp, b, (2, 3))]
    return c.pick(xp.stack, xp.concatenate, xp.stack)(pair, axis=c.k % 2)


def sliced(xp, a, b, c):
    key = c.pick(np.s_[::-1], np.s_[-2:], np.s_[..., ::2], np.s_[None, :1], -1, [0, -1, 0])
    return fitted(xp, a, (3, 4))[np.array(key) if type(key) is list else key]


def updated(xp, a, b, c):
    x, key = fitted(xp, a, (4, 3)), c.pick(c.row, np.s_[1:3], np.array([2, 0]))
    values = fitted(xp, b, (3,))
    x = x + 0 * values  # both get one dtype
    values = values + 0 * x[0]
    if xp is not np:
        return x.at[key].add(values) / 2 if c.k % 2 else x.at[key].set(values)
    x[key] = x[key] + values if c.k % 2 else values
    return x / 2 if c.k % 2 else x


def lookup(xp, a, b, c):
    return c.table[c.pick(c.row, c.row + np.array([0, 5, 0, -9]), np.s_[2:8:2], np.s_[3:5])]


def counted(xp, a, b, c):
    """Multiply by integers, which widen a float in NumPy alone."""
    count = xp.sum(c.apart(xp, b) > 0)
    return a * (count.astype(pattern(a).dtype) if xp is np else count) / b.size


def pooled(xp, a, b, c):
    image = c.apart(xp, fitted(xp, a, (1, 4, 4, 2)) + fitted(xp, b, (2,)))
    if xp is gt:
        return gt.nn.max_pool2d(gt.nn.relu(image) if c.k % 2 else image, 2) / 3
    image = xp.where(image > 0, image, 0) if c.k % 2 else image
    return xp.max(image.reshape(1, 2, 2, 2, 2, 2), axis=(2, 4)) / 3


def cross_entropy(xp, a, b, c):
    logits, labels = fitted(xp, a, (3, 4)), xp.argmax(c.apart(xp, fitted(xp, b, (3, 4))), axis=1)
    if xp is gt:
        return gt.nn.sparse_softmax_cross_entropy(logits, labels) / 2
    return (xp.log(xp.sum(xp.exp(logits), axis=1)) - logits[np.arange(3), labels]) / 2


def recurrence(xp, h, x):
    return xp.tanh(0.5 * h * xp.cos(x) + x)


def unrolled(xp, a, b, c):
    xs, h = fitted(xp, b, (3, 2)), fitted(xp, a, (2,))
    total = 0.0
    for t in range(c.pick(2, 20, 21)):
        h = recurrence(xp, h, xs[t % 3])
        total = 0.5 * total + h
    return total / 2 if c.k % 2 else h


def network(xp, a, b, c):
    w, bias, h = fitted(xp, a, (2, 2)) / 4, fitted(xp, b, (2,)), fitted(xp, a, (3, 2))
    for _ in range(c.pick(9, 34, 3)):
        h = xp.tanh(h @ w + bias)
    return h


def weighed_rows(xp, a, b, c):
    """Sum a product down enough rows, at times, for XLA to need help with it."""
    rows = pattern(np.empty((c.pick(3, 2051, 5, 4), 64))).astype(pattern(a).dtype)
    return xp.sum(rows * fitted(xp, a, (64,)), axis=0)[:3] / len(rows)


def scanned(xp, a, b, c):
    xs = fitted(xp, b, (4, 2))
    h, states = fitted(xp, a, (2,)) + xs[0], []
    if xp is gt:
        return gt.scan(lambda h, x: (recurrence(gt, h, x), h), h, xs, reverse=c.k % 2)[1] / 2
    for x in xs[::-1] if c.k % 2 else xs:
        states.append(h)
        h = recurrence(xp, h, x)
    return xp.stack(states[::-1] if c.k % 2 else states) / 2


def mapped(xp, a, b, c):
    x, axis = fitted(xp, a, (2, 3)), c.k % 2
    if xp is gt:
        return gt.vmap(lambda row: gt.mean(gt.sin(row)) * gt.mean(b), in_axes=axis)(x)
    return xp.mean(xp.sin(x), axis=1 - axis) * xp.mean(b)


@gt.custom_gradient
def sine(x):
    return gt.sin(x), lambda g: g * gt.cos(x)


def taped_slope(a, b, c):
    x = gt.identity(a)
    with gt.GradientTape(persistent=bool(c.k % 2)) as tape:
        tape.watch(x)
        y = gt.sin(x) * gt.mean(b)
    return tape.gradient(y, x)


def wave(b):
    return lambda x: gt.sum(gt.sin(x)) * gt.mean(b)


def slope(xp, a, b, c):
    return cast(xp, xp.cos(a) * xp.mean(b), pattern(a).dtype)


OP_BY_OP = {
    "add": broadcasting(lambda xp, a, b, c: (a + b) / 2),
    "subtract": broadcasting(lambda xp, a, b, c: 0.5 * (a - b)),
    "multiply": broadcasting(lambda xp, a, b, c: xp.tanh(a * b)),
    "divide": broadcasting(lambda xp, a, b, c: a / (1 + b * b) / (2 + xp.sin(a))),
    "maximum": broadcasting(lambda xp, a, b, c: xp.maximum(c.apart(xp, a - b), 0) / 2),
    "where": broadcasting(lambda xp, a, b, c: xp.where(c.apart(xp, a) > 0, a, b)),
    "stop": broadcasting(lambda xp, a, b, c: stopped(xp, a) * xp.cos(b)),
    "scalar": lambda xp, a, b, c: c.pick(xp.sin, xp.cos, xp.tanh)(c.s - a * c.s),
    "power": lambda xp, a, b, c: xp.sin(a) ** c.pick(2, 3, 1, 0),
    "logarithm": lambda xp, a, b, c: xp.log(1 + xp.sqrt(1 + xp.exp(-a * a))),
    "cast": lambda xp, a, b, c: cast(xp, a, c.pick(*c.dtypes)),
    "count": counted,
    "sum": lambda xp, a, b, c: xp.sum(a, axis=c.axis(a), keepdims=c.k > 2) / math.sqrt(a.size),
    "mean": lambda xp, a, b, c: xp.mean(a, axis=c.axis(a)),
    "max": lambda xp, a, b, c: xp.max(c.apart(xp, a), axis=c.axis(a)) / 2,
    "sort": lambda xp, a, b, c: xp.sort(c.apart(xp, fitted(xp, a, (2, 3))), axis=c.k % 2) / 2,
    "cumsum": lambda xp, a, b, c: xp.cumsum(a, axis=c.axis(a)) / a.size,
    "transpose": lambda xp, a, b, c: xp.transpose(a),
    "reshape": lambda xp, a, b, c: xp.reshape(a, c.pick((-1,), (-1, 1), (1, -1), a.shape)),
    "roll": lambda xp, a, b, c: xp.roll(a, c.k, axis=c.axis(a)),
    "matmul": product,
    "join": joined,
    "slice": sliced,
    "row": lambda xp, a, b, c: fitted(xp, a, (4, 3))[c.row],
    "computed index": lambda xp, a, b, c: fitted(xp, a, (b.size,))[xp.argmax(c.apart(xp, b))],
    "update": updated,
    "lookup": lookup,
    "pool": pooled,
    "cross entropy": cross_entropy,
    "loop": unrolled,
    "network": network,
    "rows": weighed_rows,
    "custom gradient": either(lambda a, b, c: sine(a), lambda xp, a, b, c: xp.sin(a)),
    "nested tape": either(taped_slope, slope),
    "grad": either(lambda a, b, c: gt.grad(wave(b))(a), slope),
    "jvp": either(
        lambda a, b, c: gt.jvp(gt.sin, (a,), (gt.tanh(a),))[1],
        lambda xp, a, b, c: xp.cos(a) * xp.tanh(a),
    ),
    "recompute": either(
        lambda a, b, c: gt.recompute_grad(wave(b))(a) / a.size,
        lambda xp, a, b, c: xp.mean(xp.sin(a)) * xp.mean(b),
    ),
}

# These are compiled even in a cold program.
NEEDING_XLA = {"scan": scanned, "vmap": mapped}

EXPRESSIONS = OP_BY_OP | NEEDING_XLA
