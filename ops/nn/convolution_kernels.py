"""A 2-D convolution and its two adjoints, for XLA. Images are NHWC and filters HWIO."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from gradtape.ops.nn.fusion import unfused
from gradtape.ops.nn.windows import Slide, Window, input_shape, taps
from gradtape.tape.engine import Array, backend

_LAYOUTS = ("NHWC", "HWIO", "NHWC")

# On the CPU, XLA's own convolution is up to 15 times slower than shifted products if few channels
# meet in a sum. Each product is unrolled, so their number is limited.
_FEW_CHANNELS = 3
_MAX_PRODUCTS = 49
# It takes as long over a few filters as over this many, so narrow groups are merged.
_EFFICIENT_FILTERS = 32


def _native(x: Array, w: Array, window: Window, groups: int, gaps: Sequence[int] = (1, 1)) -> Array:
    """Call XLA's convolution, on an `x` whose elements are put `gaps` apart."""
    sides = [(slide.before, slide.after) for slide in window]
    if min(map(min, sides)) < 0:
        # Given negative padding, the CPU's float32 library reads out of bounds (JAX 0.10).
        x, gaps = _padded(x, [(0, 0)] * 2, gaps), (1, 1)
        x = x[:, *[slice(max(-a, 0), n + min(b, 0)) for n, (a, b) in zip(x.shape[1:], sides)]]
        sides = [(max(a, 0), max(b, 0)) for a, b in sides]
    strides, dilations = zip(*[(slide.stride, slide.dilation) for slide in window])
    return jax.lax.conv_general_dilated(x, w, strides, sides, gaps, dilations, _LAYOUTS, groups)


def _padded(x: Array, sides: Sequence[tuple[int, int]], gaps: Sequence[int]) -> Array:
    widths = [(*pair, gap - 1) for pair, gap in zip(sides, gaps)]
    return jax.lax.pad(x, np.zeros((), x.dtype), [(0, 0, 0), *widths, (0, 0, 0)])


def _by_products(x: Array, window: Window, per_group: int) -> bool:
    """Say whether to unroll. Half precision does not, since it has to add up in single."""
    products = window[0].size * window[1].size * per_group
    few = 0 < per_group <= _FEW_CHANNELS and products <= _MAX_PRODUCTS
    return backend.on_cpu() and few and x.dtype.itemsize > 2


def convolve(xp: Any, x: Array, w: Array, window: Window, groups: int) -> Array:
    if _by_products(x, window, w.shape[2]):
        return _add_products(xp, x, w, window=window, groups=groups)
    w, groups = _widened(xp, w, groups)
    return _native(x, w, window, groups)


def _members(groups: int, filters: int) -> list[Array]:
    """Choose how many groups merge into one. For each place in it, say which filters are there."""
    most = _EFFICIENT_FILTERS * groups // filters if backend.on_cpu() else 1
    count = max((n for n in range(1, most + 1) if groups % n == 0), default=1)
    place = np.arange(filters) // (filters // groups) % count
    return [place == n for n in range(count)]


def _widened(xp: Any, w: Array, groups: int) -> tuple[Array, int]:
    """Merge narrow groups, with zeros for the weights between them."""
    members = _members(groups, w.shape[3])
    if len(members) > 1:
        w = xp.concatenate([xp.where(member, w, 0) for member in members], 2)
    return w, groups // len(members)


@unfused
def _add_products(xp: Any, x: Array, w: Array, window: Window, groups: int) -> Array:
    per_group, filters = w.shape[2:]
    weights = w.reshape(window[0].size * window[1].size, per_group, filters)
    total = 0
    for tap, weight in zip(taps(xp, x, window), weights):
        for channel in range(per_group):
            column = jax.lax.slice_in_dim(tap, channel, None, per_group, axis=3)
            if groups > 1:
                column = xp.repeat(column, filters // groups, axis=3)
            total = total + column * weight[channel]
    return total


def input_gradient(xp: Any, g: Array, w: Array, window: Window, groups: int) -> Array:
    """Put gaps in `g` where the window strode, and convolve it with the mirrored filters."""
    height, width, per_group, filters = w.shape
    w = w[::-1, ::-1].reshape(height, width, per_group, groups, filters // groups)
    w = w.transpose(0, 1, 4, 3, 2).reshape(height, width, filters // groups, groups * per_group)
    back = tuple(map(_backward, window))
    strides = [slide.stride for slide in window]
    if not _by_products(g, window, filters // groups):
        w, groups = _widened(xp, w, groups)
        return _native(g, w, back, groups, strides)
    g = _padded(g, [(slide.before, slide.after) for slide in back], strides)
    unpadded = tuple(Slide(slide.padded, slide.size, 1, slide.dilation) for slide in back)
    return convolve(xp, g, w, unpadded, groups)


def _backward(slide: Slide) -> Slide:
    covered = (slide.stops - 1) * slide.stride + 1
    before, after = slide.span - 1 - slide.before, slide.before + slide.length - covered
    return Slide(covered, slide.size, 1, slide.dilation, before, after)


def filter_gradient(xp: Any, x: Array, g: Array, window: Window, groups: int) -> Array:
    """Convolve `x` with `g`, the batch serving as channels and the strides as dilations."""
    channels, filters = x.shape[3], g.shape[3]
    if groups > 1 and channels == groups and _by_products(x, window, 1):
        products = [xp.repeat(tap, filters // groups, 3) * g for tap in taps(xp, x, window)]
        # XLA sums one axis at a time ten times faster than three, but would merge the sums.
        rows = jax.lax.optimization_barrier(xp.stack([product.sum(2) for product in products]))
        sums = rows.reshape(len(rows), -1, filters).sum(1)
        return sums.reshape(window[0].size, window[1].size, 1, filters)
    if groups == 1 and window[0].size == window[1].size == 1:
        rows = taps(xp, x, window)[0].reshape(-1, channels)
        return (rows.T @ g.reshape(-1, filters))[None, None]
    if len(members := _members(groups, filters)) > 1:
        merged = filter_gradient(xp, x, g, window, groups // len(members))
        return xp.select(members, xp.split(merged, len(members), 2))
    swapped = tuple(
        Slide(s.length, s.stops, s.dilation, s.stride, s.before, s.after - _unused(s))
        for s in window
    )
    # Each group of channels becomes a group of the batch's copies. Transposing by hand matters:
    # given other layouts, XLA is 100 times slower inside a loop.
    grouped = x.reshape(*input_shape(len(x), window, groups), channels // groups)
    x = grouped.transpose(4, 1, 2, 3, 0).reshape(
        input_shape(channels // groups, window, groups * len(x))
    )
    result = _native(x, g.transpose(1, 2, 0, 3), swapped, groups)
    return result.transpose(1, 2, 0, 3)


def _unused(slide: Slide) -> int:
    """Return how much of the padded axis lies beyond the window's last stop."""
    return (slide.padded - slide.span) % slide.stride
