"""`Tensor`, and the ways in which a value leaves gradtape: to Python, NumPy and DLPack."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from gradtape.tape import dispatch, dlpack
from gradtape.tape.engine.backend import to_host
from gradtape.tape.engine.displayed import Displayed
from gradtape.tape.engine.flush import read
from gradtape.tape.engine.spec import Array, spec_of
from gradtape.tape.engine.trace import Trace, Value, thread
from gradtape.tape.methods import ArrayMethods
from gradtape.tape.table import ops

_WAYS_OUT = (
    "To take the value out on purpose, use .item(), .numpy() or gt.stop_gradient(x); to keep the "
    "gradient, use gradtape's own function"
)


class Operand(ArrayMethods, Displayed):
    """A tensor or a variable: something with a value, which a tape may be tracking."""

    __slots__ = ()

    def _tensor(self) -> Tensor:
        """Return the plain tensor that holds the value."""
        raise NotImplementedError

    def _tracked(self) -> bool:
        """Say whether a gradient would be lost if the value were taken out now."""
        source = self._tensor()._source
        # Whatever a traced function computes with, a tape outside it may be tracking.
        traced = self._spec.inexact and thread.trace.tracing
        return bool(traced or (type(source) is Trace and source.tracing) or self._taped())

    def _taped(self) -> bool:
        recordings = thread.trace.readers
        return bool(recordings) and any(recording.tracks(self) for recording in recordings)

    def _read(self) -> NDArray[Any]:
        if observer := thread.trace.observer:
            observer.reading(self)
        array: NDArray[Any] = to_host(read(self._tensor()))
        return array

    def _read_on_purpose(self) -> NDArray[Any]:
        for recording in thread.trace.readers:
            recording.escaped |= recording.tracks(self)
        return self._read()

    def _refuse_cut(self, how: str) -> None:
        if self._tracked():
            if thread.trace.tracing:
                self._read()  # a stand-in has a better reason to give
            raise TypeError(f"{how} would cut the gradient of a tracked tensor. {_WAYS_OUT}")

    def _read_untracked(self, how: str) -> NDArray[Any]:
        self._refuse_cut(how)
        return self._read()

    def numpy(self) -> NDArray[Any]:
        """Return a copy of the value as a NumPy array. No gradient flows through it."""
        return self._read_on_purpose().copy()

    def item(self) -> Any:
        """Return the only element as a Python scalar. No gradient flows through it."""
        if self._spec.size != 1:
            raise ValueError(f"item: a {self._spec} tensor is not one number; use .numpy()")
        return self._read_on_purpose().item()

    def tolist(self) -> Any:
        """Return the value as nested Python lists. No gradient flows through them."""
        return self._read_on_purpose().tolist()

    def __bool__(self) -> bool:
        return bool(self._read())

    def __int__(self) -> int:
        return int(self._read())

    def __index__(self) -> int:
        if self._spec.kind not in "iu" or self.shape:
            raise TypeError(f"a {self._spec} tensor is not an index; use a 0-d integer tensor")
        return operator.index(self._read())

    def __float__(self) -> float:
        return float(self._read_untracked("float(x), or a function from `math`,"))

    def __complex__(self) -> complex:
        return complex(self._read_untracked("complex(x)"))

    def __contains__(self, value: TensorLike) -> bool:
        return bool(ops.any(ops.equal(self, value)))

    def __format__(self, format_spec: str) -> str:
        return format(self._read(), format_spec) if format_spec else str(self)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a tensor shares no memory with NumPy; leave out copy=False")
        return np.array(self._read_untracked("converting it to a NumPy array"), dtype)

    def __dlpack__(self, *, copy: bool | None = None, **options: Any) -> Any:
        """Export a copy. With `copy=False`, share memory, which the consumer must not write to."""
        self._refuse_cut("exporting it through DLPack")
        return dlpack.export(self._tensor(), copy, **options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack.device()

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return dispatch.array_ufunc(ufunc, method, *inputs, **options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return dispatch.array_function(function, args, options)


class Tensor(Operand, Value):
    """An immutable array that ops take and return. Make one with `gt.asarray`.

    Its shape and dtype are known at once. Its value may be computed later, together with other
    pending ops, and at the latest when it is read.
    """

    __slots__ = ()

    def _tensor(self) -> Tensor:
        return self

    def __copy__(self) -> Tensor:
        return self

    def __deepcopy__(self, memo: Any) -> Tensor:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return ops.asarray, (self._read_untracked("pickling it"),)


TensorLike: TypeAlias = "ArrayMethods | ArrayLike | Sequence[TensorLike]"


def wrap(array: Array) -> Tensor:
    """Make a tensor of an array that nobody else can write to."""
    tensor = Tensor()
    tensor._source = array
    tensor._spec = spec_of(array.shape, array.dtype)
    return tensor
