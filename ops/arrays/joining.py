"""NumPy's other ways to join and to split, composed of `concatenate` and `split`."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from gradtape.ops.arrays.axes import atleast_3d, with_ndim
from gradtape.ops.arrays.dtypes import in_common_dtype
from gradtape.ops.arrays.manipulation import concatenate, split
from gradtape.ops.arrays.ranges import arange, linspace
from gradtape.ops.conversion import asarray, operand
from gradtape.ops.shapes import ShapeLike, integer, is_one, normalize_axis
from gradtape.tape import Tensor, TensorLike

__all__ = [
    "hstack", "vstack", "dstack", "column_stack", "block", "append", "array_split", "hsplit",
    "vsplit", "dsplit", "r_", "c_",
]  # fmt: skip


def _joined(parts: Sequence[TensorLike], ndim: int, axis: int) -> Tensor:
    """Join parts that may lack leading axes."""
    return concatenate([with_ndim(x, ndim) for x in in_common_dtype(parts)], axis)


def hstack(tup: Sequence[TensorLike]) -> Tensor:
    """Join side by side: along axis 1, or end to end for vectors."""
    return _joined(tup, 1, 1 if len(tup) and operand(tup[0]).ndim > 1 else 0)


def vstack(tup: Sequence[TensorLike]) -> Tensor:
    """Join along axis 0, taking vectors as rows."""
    return _joined(tup, 2, 0)


def dstack(tup: Sequence[TensorLike]) -> Tensor:
    """Join along axis 2, after `atleast_3d`."""
    return concatenate([atleast_3d(x) for x in tup], 2)


def _as_columns(x: TensorLike) -> TensorLike:
    x = operand(x)
    return x.reshape(x.size, 1) if x.ndim < 2 else x


def column_stack(tup: Sequence[TensorLike]) -> Tensor:
    """Join along axis 1, taking vectors as columns."""
    return concatenate(list(map(_as_columns, tup)), 1)


def block(arrays: TensorLike) -> Tensor:
    """Assemble nested lists of blocks. The innermost lists run along the last axis."""

    def assembled(item: TensorLike) -> tuple[TensorLike, int]:
        """Return the block that an item stands for, and how deep its lists are."""
        if isinstance(item, tuple):
            raise TypeError("block: got a tuple; arrange the blocks in lists")
        if not isinstance(item, list):
            return item, 0
        inner = list(map(assembled, item))
        depths = {depth + 1 for _, depth in inner}
        if len(depths) != 1:
            raise ValueError("block: a list is empty or uneven; nest every block equally deep")
        parts, depth = [part for part, _ in inner], depths.pop()
        return _joined(parts, max(depth, *[operand(x).ndim for x in parts]), -depth), depth

    return asarray(assembled(arrays)[0])


def append(arr: TensorLike, values: TensorLike, axis: int | None = None) -> Tensor:
    """Join `values` to the end of `arr` along an axis, or in flat order."""
    return concatenate([arr, values], axis)


@dataclass(frozen=True)
class Joiner:
    """Joins whatever it is indexed with. A slice stands for a range; `0:1:5j` for `linspace`."""

    _name: str
    _join: Callable[[list[TensorLike]], Tensor]

    def __getitem__(self, key: Any) -> Tensor:
        return self._join([self._part(item) for item in (key if isinstance(key, tuple) else [key])])

    def _part(self, item: Any) -> Any:
        if isinstance(item, str):
            raise ValueError(
                f"{self._name}: directives such as {item!r} are not supported; use concatenate"
            )
        if not isinstance(item, slice):
            return item
        start = 0 if item.start is None else item.start
        if isinstance(item.step, complex):
            return linspace(start, item.stop, int(abs(item.step)))
        return arange(start, item.stop, 1 if item.step is None else item.step)


r_ = Joiner("r_", lambda parts: _joined(parts, 1, 0))
"""`r_[a, 0, b]` joins along the first axis."""
c_ = Joiner("c_", lambda parts: concatenate(list(map(_as_columns, in_common_dtype(parts))), -1))
"""`c_[a, b]` joins along the last axis, taking vectors as columns."""


def array_split(ary: TensorLike, indices_or_sections: ShapeLike, axis: int = 0) -> list[Tensor]:
    """Like `split`, but the parts need not be equal: the first ones get an element more."""
    if not is_one(indices_or_sections):
        return split(ary, indices_or_sections, axis)
    ary, count = operand(ary), integer("array_split", "sections", indices_or_sections)
    if count <= 0:
        raise ValueError(f"array_split: cannot make {count} parts; ask for at least one")
    size, longer = divmod(ary.shape[normalize_axis("array_split", axis, ary.ndim)], count)
    return split(
        ary, list(itertools.accumulate(size + (i < longer) for i in range(count - 1))), axis
    )


def hsplit(ary: TensorLike, indices_or_sections: ShapeLike) -> list[Tensor]:
    """`split` along axis 1, or along the only axis."""
    ary = operand(ary)
    return split(ary, indices_or_sections, 1 if ary.ndim > 1 else 0)


def vsplit(ary: TensorLike, indices_or_sections: ShapeLike) -> list[Tensor]:
    """`split` along axis 0, which must not be the only one."""
    ary = operand(ary)
    if ary.ndim < 2:
        raise ValueError(f"vsplit: shape {ary.shape} has no rows; use split")
    return split(ary, indices_or_sections, 0)


def dsplit(ary: TensorLike, indices_or_sections: ShapeLike) -> list[Tensor]:
    """`split` along axis 2."""
    return split(ary, indices_or_sections, 2)
