"""NumPy's operators and methods, for tensors and variables. Each hands over to the op."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
from numpy.typing import DTypeLike, NDArray

from gradtape.tape.at import At
from gradtape.tape.engine.spec import DType, Shape, Spec
from gradtape.tape.table import ops

if TYPE_CHECKING:
    from gradtape.tape.tensor import Tensor, TensorLike

Axes = int | Sequence[int] | None


class ArrayMethods:
    """What makes an object look like a NumPy array, without needing its value."""

    __slots__ = ()

    _spec: Spec

    def _tracked(self) -> bool:
        raise NotImplementedError

    def _read_untracked(self, how: str) -> NDArray[Any]:
        raise NotImplementedError

    @property
    def shape(self) -> Shape:
        """The length of each axis."""
        return self._spec.shape

    @property
    def dtype(self) -> DType:
        """The NumPy dtype of the elements."""
        return self._spec.dtype

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._spec.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._spec.size

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a 0-d tensor has no length and cannot be iterated; use .item()")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, key: Any) -> Tensor:
        return ops.getitem(self, key)

    def __setitem__(self, key: Any, value: TensorLike) -> None:
        raise TypeError(
            "tensors are immutable; write `x = x.at[key].set(value)`, or for a variable, "
            "`v.assign(v.at[key].set(value))`"
        )

    @property
    def at(self) -> At:
        """Makes changed copies: `x.at[key].set(values)` and `x.at[key].add(values)`."""
        return At(self)

    def __add__(self, other: TensorLike) -> Tensor:
        return ops.add(self, other)

    def __radd__(self, other: TensorLike) -> Tensor:
        return ops.add(other, self)

    def __sub__(self, other: TensorLike) -> Tensor:
        return ops.subtract(self, other)

    def __rsub__(self, other: TensorLike) -> Tensor:
        return ops.subtract(other, self)

    def __mul__(self, other: TensorLike) -> Tensor:
        return ops.multiply(self, other)

    def __rmul__(self, other: TensorLike) -> Tensor:
        return ops.multiply(other, self)

    def __truediv__(self, other: TensorLike) -> Tensor:
        return ops.divide(self, other)

    def __rtruediv__(self, other: TensorLike) -> Tensor:
        return ops.divide(other, self)

    def __floordiv__(self, other: TensorLike) -> Tensor:
        return ops.floor_divide(self, other)

    def __rfloordiv__(self, other: TensorLike) -> Tensor:
        return ops.floor_divide(other, self)

    def __mod__(self, other: TensorLike) -> Tensor:
        return ops.remainder(self, other)

    def __rmod__(self, other: TensorLike) -> Tensor:
        return ops.remainder(other, self)

    def __pow__(self, other: TensorLike) -> Tensor:
        return ops.power(self, other)

    def __rpow__(self, other: TensorLike) -> Tensor:
        return ops.power(other, self)

    def __matmul__(self, other: TensorLike) -> Tensor:
        return ops.matmul(self, other)

    def __rmatmul__(self, other: TensorLike) -> Tensor:
        return ops.matmul(other, self)

    def __neg__(self) -> Tensor:
        return ops.negative(self)

    def __pos__(self) -> Tensor:
        return ops.identity(self)

    def __abs__(self) -> Tensor:
        return ops.abs(self)

    def __invert__(self) -> Tensor:
        return ops.invert(self)

    def __and__(self, other: TensorLike) -> Tensor:
        return ops.bitwise_and(self, other)

    def __or__(self, other: TensorLike) -> Tensor:
        return ops.bitwise_or(self, other)

    def __xor__(self, other: TensorLike) -> Tensor:
        return ops.bitwise_xor(self, other)

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__

    def __lt__(self, other: TensorLike) -> Tensor:
        return ops.less(self, other)

    def __le__(self, other: TensorLike) -> Tensor:
        return ops.less_equal(self, other)

    def __gt__(self, other: TensorLike) -> Tensor:
        return ops.greater(self, other)

    def __ge__(self, other: TensorLike) -> Tensor:
        return ops.greater_equal(self, other)

    def __eq__(self, other: object) -> Any:
        return ops.equal(self, other) if isinstance(other, _COMPARABLE) else NotImplemented

    def __ne__(self, other: object) -> Any:
        return ops.not_equal(self, other) if isinstance(other, _COMPARABLE) else NotImplemented

    @property
    def T(self) -> Tensor:
        """The tensor with its axes reversed."""
        return ops.transpose(self)

    @property
    def mT(self) -> Tensor:
        """The tensor with its last two axes swapped."""
        return ops.matrix_transpose(self)

    @property
    def real(self) -> Tensor:
        """The real part."""
        return ops.real(self)

    @property
    def imag(self) -> Tensor:
        """The imaginary part."""
        return ops.imag(self)

    def conj(self) -> Tensor:
        """See `gt.conj`."""
        return ops.conj(self)

    def astype(self, dtype: DTypeLike) -> Tensor:
        """See `gt.astype`."""
        return ops.astype(self, dtype)

    def reshape(self, *shape: int | Sequence[int]) -> Tensor:
        """See `gt.reshape`. The shape may be given as one sequence or as several integers."""
        return ops.reshape(self, shape[0] if len(shape) == 1 else shape)

    def transpose(self, *axes: Axes) -> Tensor:
        """See `gt.transpose`. The axes may be given as one sequence or as several integers."""
        return ops.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def ravel(self) -> Tensor:
        """Return the elements along one axis."""
        return ops.reshape(self, -1)

    flatten = ravel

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


_COMPARABLE = (ArrayMethods, int, float, complex, np.generic, np.ndarray, jax.Array, list, tuple)
