"""NumPy's methods that calculate, such as `x.sum()`, for tensors and variables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import DTypeLike

from gradtape.tape.table import ops

if TYPE_CHECKING:
    from gradtape.tape.tensor import Tensor, TensorLike

Axes = int | Sequence[int] | None


class Calculations:
    """Each method hands over to the op, which refuses any option that it does not know."""

    __slots__ = ()

    def sum(self, axis: Axes = None, dtype: DTypeLike | None = None, **options: Any) -> Tensor:
        """See `gt.sum`."""
        return ops.sum(self, axis, dtype, **options)

    def mean(self, axis: Axes = None, dtype: DTypeLike | None = None, **options: Any) -> Tensor:
        """See `gt.mean`."""
        return ops.mean(self, axis, dtype, **options)

    def max(self, axis: Axes = None, **options: Any) -> Tensor:
        """See `gt.max`."""
        return ops.max(self, axis, **options)

    def min(self, axis: Axes = None, **options: Any) -> Tensor:
        """See `gt.min`."""
        return ops.min(self, axis, **options)

    def argmax(self, axis: int | None = None, **options: Any) -> Tensor:
        """See `gt.argmax`."""
        return ops.argmax(self, axis, **options)

    def argmin(self, axis: int | None = None, **options: Any) -> Tensor:
        """See `gt.argmin`."""
        return ops.argmin(self, axis, **options)

    def any(self, axis: Axes = None, **options: Any) -> Tensor:
        """See `gt.any`."""
        return ops.any(self, axis, **options)

    def all(self, axis: Axes = None, **options: Any) -> Tensor:
        """See `gt.all`."""
        return ops.all(self, axis, **options)

    def prod(self, axis: Axes = None, dtype: DTypeLike | None = None, **options: Any) -> Tensor:
        """See `gt.prod`."""
        return ops.prod(self, axis, dtype, **options)

    def var(self, axis: Axes = None, dtype: DTypeLike | None = None, **options: Any) -> Tensor:
        """See `gt.var`."""
        return ops.var(self, axis, dtype, **options)

    def std(self, axis: Axes = None, dtype: DTypeLike | None = None, **options: Any) -> Tensor:
        """See `gt.std`."""
        return ops.std(self, axis, dtype, **options)

    def cumsum(self, axis: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
        """See `gt.cumsum`."""
        return ops.cumsum(self, axis, dtype)

    def cumprod(self, axis: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
        """See `gt.cumprod`."""
        return ops.cumprod(self, axis, dtype)

    def trace(self, offset: int = 0, axis1: int = 0, axis2: int = 1, **options: Any) -> Tensor:
        """See `gt.trace`."""
        return ops.trace(self, offset, axis1, axis2, **options)

    def dot(self, b: TensorLike) -> Tensor:
        """See `gt.dot`."""
        return ops.dot(self, b)

    def clip(self, min: TensorLike | None = None, max: TensorLike | None = None) -> Tensor:
        """See `gt.clip`."""
        return ops.clip(self, min, max)

    def round(self, decimals: int = 0) -> Tensor:
        """See `gt.round`."""
        return ops.round(self, decimals)
