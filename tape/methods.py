"""NumPy's attributes and methods, for tensors and variables. Each hands over to the op."""

from __future__ import annotations

import importlib
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any, NoReturn

import jax
import numpy as np
from numpy.typing import DTypeLike, NDArray

from gradtape.tape import devices
from gradtape.tape.at import At
from gradtape.tape.calculations import Axes, Calculations
from gradtape.tape.engine.spec import DType, Shape, Spec
from gradtape.tape.operators import Operators
from gradtape.tape.table import ops

if TYPE_CHECKING:
    from gradtape.tape.tensor import Tensor, TensorLike


API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
"""The revisions of the Python array API standard that gradtape follows."""


class ArrayMethods(Operators, Calculations):
    """What makes an object look like a NumPy array, without needing its value."""

    __slots__ = ()

    _spec: Spec

    __pandas_priority__ = 5000
    """Above a frame's, so that pandas leaves `column * tensor` to us and the op is recorded."""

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

    @property
    def itemsize(self) -> int:
        """The bytes in one element."""
        return self._spec.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The bytes in all the elements."""
        return self._spec.nbytes

    @property
    def device(self) -> Any:
        """The JAX device that it is stored on."""
        return devices.device_of(self)

    def to_device(self, device: Any, /, *, stream: None = None) -> Tensor:
        """Return the value, stored on a JAX device or a platform such as "cpu"."""
        if stream is not None:
            raise ValueError(f"to_device: stream is {stream!r}; XLA orders its work, leave it out")
        return devices.moved(self, device)

    def __array_namespace__(self, *, api_version: str | None = None) -> ModuleType:
        if api_version not in (None, *API_VERSIONS):
            raise ValueError(f"api_version is {api_version!r}; use one of {API_VERSIONS}")
        return importlib.import_module("gradtape")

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

    def __eq__(self, other: object) -> Any:
        return ops.equal(self, other) if _comparable(other) else NotImplemented

    def __ne__(self, other: object) -> Any:
        return ops.not_equal(self, other) if _comparable(other) else NotImplemented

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

    conjugate = conj

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> Tensor:
        """See `gt.astype`."""
        return ops.astype(self, dtype, copy=copy)

    def copy(self) -> Tensor:
        """See `gt.copy`."""
        return ops.copy(self)

    def reshape(self, *shape: int | Sequence[int], order: str = "C") -> Tensor:
        """See `gt.reshape`. The shape may be given as one sequence or as several integers."""
        return ops.reshape(self, shape[0] if len(shape) == 1 else shape, order)

    def transpose(self, *axes: Axes) -> Tensor:
        """See `gt.transpose`. The axes may be given as one sequence or as several integers."""
        return ops.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def ravel(self, order: str = "C") -> Tensor:
        """See `gt.ravel`."""
        return ops.ravel(self, order)

    def flatten(self, order: str = "C") -> Tensor:
        """See `gt.ravel`."""
        if order not in ("C", "F"):
            raise ValueError(
                f"flatten: got {order!r}, but as in NumPy the argument is the order, 'C' or 'F', "
                "and all axes are flattened; to keep the first, use x.reshape(len(x), -1)"
            )
        return ops.ravel(self, order)

    def squeeze(self, axis: Axes = None) -> Tensor:
        """See `gt.squeeze`."""
        return ops.squeeze(self, axis)

    def swapaxes(self, axis1: int, axis2: int) -> Tensor:
        """See `gt.swapaxes`."""
        return ops.swapaxes(self, axis1, axis2)

    def repeat(self, repeats: TensorLike, axis: int | None = None) -> Tensor:
        """See `gt.repeat`."""
        return ops.repeat(self, repeats, axis)

    def take(self, indices: TensorLike, axis: int | None = None, *, mode: str = "raise") -> Tensor:
        """See `gt.take`."""
        return ops.take(self, indices, axis, mode=mode)

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
        """See `gt.diagonal`."""
        return ops.diagonal(self, offset, axis1, axis2)

    def argsort(self, axis: int | None = -1, **options: Any) -> Tensor:
        """See `gt.argsort`."""
        return ops.argsort(self, axis, **options)

    def searchsorted(self, v: TensorLike, side: str = "left", **options: Any) -> Tensor:
        """See `gt.searchsorted`."""
        return ops.searchsorted(self, v, side, **options)

    def nonzero(self) -> tuple[Tensor, ...]:
        """See `gt.nonzero`."""
        return tuple(ops.nonzero(self))

    def sort(self, *args: Any, **options: Any) -> NoReturn:
        """Raise: NumPy's method sorts in place, so returning a copy would go unnoticed."""
        raise TypeError("tensors are immutable, and cannot be sorted in place; use gt.sort(x)")


_COMPARABLE = (ArrayMethods, int, float, complex, np.generic, np.ndarray, jax.Array, list, tuple)


def _comparable(other: object) -> bool:
    return isinstance(other, _COMPARABLE) or hasattr(other, "__pandas_priority__")
