"""The geometry of a window that slides over the middle axes of a (batch, ..., channels) array."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from gradtape.ops.shapes import integers
from gradtape.tape.engine import Array, Shape

Sizes = int | Sequence[int]
"""One number for all the spatial axes, or one for each."""
Padding = str | int | Sequence[int | Sequence[int]]
""""SAME", "VALID", or lengths: one for all sides, or for each axis one or a (before, after)."""


class Slide(NamedTuple):
    """How a window slides along one axis."""

    length: int
    size: int
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0

    @property
    def span(self) -> int:
        return (self.size - 1) * self.dilation + 1

    @property
    def padded(self) -> int:
        return self.before + self.length + self.after

    @property
    def stops(self) -> int:
        """How many positions the window takes, which is the length of the result."""
        return (self.padded - self.span) // self.stride + 1

    def tap(self, index: int) -> slice:
        """Return what one element of the window meets of the padded axis, over all its stops."""
        start = index * self.dilation
        return slice(start, start + (self.stops - 1) * self.stride + 1, self.stride)


Window = tuple[Slide, ...]


def per_axis(name: str, what: str, value: Sizes, rank: int) -> tuple[int, ...]:
    """Return one positive integer for each spatial axis."""
    values = integers(name, what, value)
    if len(values) not in (1, rank) or min(values) < 1:
        raise ValueError(
            f"{name}: {what} is {value!r}; give a positive integer, or one for each of the "
            f"{rank} spatial axes"
        )
    return values * (rank // len(values))


def explicit_padding(name: str, padding: Padding, rank: int) -> list[tuple[int, int]] | None:
    """Return the (before, after) of each axis, or None for "SAME", which depends on lengths."""
    if isinstance(padding, str):
        if padding.upper() in ("SAME", "VALID"):
            return None if padding.upper() == "SAME" else [(0, 0)] * rank
    else:
        axes = padding if isinstance(padding, list | tuple) else [padding] * rank
        sides = [integers(name, "padding", axis) for axis in axes]
        if len(sides) == rank and all(len(pair) in (1, 2) and min(pair) >= 0 for pair in sides):
            return [(pair[0], pair[-1]) for pair in sides]
    raise ValueError(
        f"{name}: padding is {padding!r}; use 'SAME', 'VALID', a length of 0 or more, or for each "
        f"of the {rank} spatial axes a length or a (before, after) pair"
    )


def window_over(
    name: str, lengths: Shape, size: Sizes, strides: Sizes, padding: Padding, dilations: Sizes = 1
) -> Window:
    """Check a user's description of a window, and work out its padding."""
    rank = len(lengths)
    sides = explicit_padding(name, padding, rank)
    options = {"the window's size": size, "strides": strides, "dilations": dilations}
    window = []
    for axis, slide in enumerate(
        map(Slide, lengths, *[per_axis(name, *option, rank) for option in options.items()])
    ):
        # As in TensorFlow, "SAME" gives ceil(length / stride) stops, and pads more at the end.
        total = max(slide.span - 1 - (slide.length - 1) % slide.stride, 0)
        before, after = (total // 2, total - total // 2) if sides is None else sides[axis]
        slide = slide._replace(before=before, after=after)
        if slide.stops < 1 or not slide.length:
            raise ValueError(
                f"{name}: a window that spans {slide.span} does not fit in axis {axis + 1}, of "
                f"length {slide.length}; use a larger input, a smaller window or more padding"
            )
        window.append(slide)
    return tuple(window)


def require_layout(name: str, shape: Shape, rank: int) -> None:
    if len(shape) != rank + 2:
        axes = "length" if rank == 1 else "height, width"
        raise ValueError(f"{name}: x has shape {shape}; give it the axes (batch, {axes}, channels)")


def input_shape(batch: int, window: Window, channels: int) -> Shape:
    return (batch, *[slide.length for slide in window], channels)


def output_shape(batch: int, window: Window, channels: int) -> Shape:
    return (batch, *[slide.stops for slide in window], channels)


def _keys(window: Window) -> list[tuple[slice, ...]]:
    slices = [[slide.tap(index) for index in range(slide.size)] for slide in window]
    return list(itertools.product([slice(None)], *slices))


def taps(xp: Any, x: Array, window: Window, fill: Any = 0) -> list[Array]:
    """Return what each element of the window meets, in row-major order."""
    sides = [(slide.before, slide.after) for slide in window]
    if any(map(any, sides)):
        x = xp.pad(x, [(0, 0), *sides, (0, 0)], constant_values=fill)
    if xp is np:
        return [x[key] for key in _keys(window)]
    # Indexing with a step would become a gather.
    limits = [
        zip(*[s.indices(n) for s, n in zip((*k, slice(None)), x.shape)]) for k in _keys(window)
    ]
    return [jax.lax.slice(x, *limit) for limit in limits]


def spread(xp: Any, parts: Sequence[Array], window: Window) -> Array:
    """Add each part to the elements that its tap meets. This is the adjoint of `taps`."""
    batch, *_, channels = parts[0].shape
    zero = xp.zeros((), parts[0].dtype)
    if xp is np:
        total = np.full((batch, *[slide.padded for slide in window], channels), zero)
        for key, part in zip(_keys(window), parts):
            total[key] += part
        return total[:, *[slice(s.before, s.before + s.length) for s in window]]
    total = zero
    for key, part in zip(_keys(window), parts):
        gaps = [
            (tap.start - slide.before, slide.before + slide.length - tap.stop, slide.stride - 1)
            for tap, slide in zip(key[1:], window)
        ]
        total = total + jax.lax.pad(part, zero, [(0, 0, 0), *gaps, (0, 0, 0)])
    return total
