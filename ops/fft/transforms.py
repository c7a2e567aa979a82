"""NumPy's discrete Fourier transforms.

`n` or `s` gives the length of the signal, to which the operand is cut or padded with zeros. `norm`
says which direction is divided by that length: "backward" (the default), "forward", or "ortho" for
both by its square root.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from gradtape.ops.arrays.axes import along
from gradtape.ops.arrays.creation import zeros
from gradtape.ops.arrays.manipulation import concatenate
from gradtape.ops.conversion import asarray, conj, operand
from gradtape.ops.fft.primitives import FFT, IFFT, IRFFT, OPPOSITE_NORM, RFFT
from gradtape.ops.shapes import integers, normalize_axes
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Op
from gradtape.tape.record import record
from gradtape.tape.tensor import Operand

__all__ = [
    "fft", "ifft", "rfft", "irfft", "hfft", "ihfft", "fft2", "ifft2", "rfft2", "irfft2", "fftn",
    "ifftn", "rfftn", "irfftn",
]  # fmt: skip

Norm = Literal["backward", "ortho", "forward"] | None
Integers = Sequence[int] | None


def _checked(name: str, norm: str | None) -> str:
    if norm is not None and norm not in OPPOSITE_NORM:
        raise ValueError(f"{name}: norm is {norm!r}; use 'backward', 'ortho' or 'forward'")
    return norm or "backward"


def _resized(x: Operand, axis: int, length: int) -> Operand:
    missing = length - x.shape[axis]
    if missing <= 0:
        return along(x, axis, 0, length) if missing else x
    return concatenate([x, zeros((*x.shape[:axis], missing, *x.shape[axis + 1 :]), x.dtype)], axis)


def _transform(
    name: str, op: Op, a: TensorLike, s: Integers, axes: Integers, norm: str | None
) -> Tensor:
    x, norm = operand(a), _checked(name, norm)
    s = None if s is None else integers(name, "the length", s)
    axes = normalize_axes(name, tuple(range(-len(s), 0)) if s and axes is None else axes, x.ndim)
    if not axes and op in (FFT, IFFT):
        return asarray(x)
    if not axes or (s is not None and len(s) != len(axes)):
        raise ValueError(
            f"{name}: s is {s} and axes is {axes}; give at least one axis, and one length for each"
        )
    lengths = [x.shape[axis] for axis in axes]
    if s is not None:
        lengths = [length if n == -1 else n for n, length in zip(s, lengths)]
    elif op is IRFFT:
        lengths[-1] = 2 * (lengths[-1] - 1)
    _require_points(name, min(lengths))
    for axis, length in zip(axes, lengths):
        x = _resized(x, axis, length // 2 + 1 if op is IRFFT and axis == axes[-1] else length)
    return record(op(lengths=tuple(lengths), axes=axes, norm=norm), x)


def _require_points(name: str, length: int) -> None:
    if length < 1:
        raise ValueError(f"{name}: the signal would have length {length}; ask for at least 1")


def _transform_one_axis(
    name: str, op: Op, a: TensorLike, n: int | None, axis: int, norm: str | None
) -> Tensor:
    if n == -1:  # which only `s` may use, for the operand's own length
        _require_points(name, n)
    return _transform(name, op, a, None if n is None else (n,), (axis,), norm)


def fft(a: TensorLike, n: int | None = None, axis: int = -1, norm: Norm = None) -> Tensor:
    """Return the discrete Fourier transform along one axis."""
    return _transform_one_axis("fft", FFT, a, n, axis, norm)


def ifft(a: TensorLike, n: int | None = None, axis: int = -1, norm: Norm = None) -> Tensor:
    """Return the inverse of `fft`."""
    return _transform_one_axis("ifft", IFFT, a, n, axis, norm)


def rfft(a: TensorLike, n: int | None = None, axis: int = -1, norm: Norm = None) -> Tensor:
    """Return the transform of a real signal, at its `n // 2 + 1` non-negative frequencies."""
    return _transform_one_axis("rfft", RFFT, a, n, axis, norm)


def irfft(a: TensorLike, n: int | None = None, axis: int = -1, norm: Norm = None) -> Tensor:
    """Return the inverse of `rfft`. Unless `n` is given, the signal's length is taken as even."""
    return _transform_one_axis("irfft", IRFFT, a, n, axis, norm)


def hfft(a: TensorLike, n: int | None = None, axis: int = -1, norm: Norm = None) -> Tensor:
    """Return the real transform of a signal with Hermitian symmetry, given its first half."""
    opposite = OPPOSITE_NORM[_checked("hfft", norm)]
    return _transform_one_axis("hfft", IRFFT, conj(a), n, axis, opposite)


def ihfft(a: TensorLike, n: int | None = None, axis: int = -1, norm: Norm = None) -> Tensor:
    """Return the inverse of `hfft`."""
    opposite = OPPOSITE_NORM[_checked("ihfft", norm)]
    return conj(_transform_one_axis("ihfft", RFFT, a, n, axis, opposite))


def fft2(a: TensorLike, s: Integers = None, axes: Integers = (-2, -1), norm: Norm = None) -> Tensor:
    """Return the discrete Fourier transform over two axes."""
    return _transform("fft2", FFT, a, s, axes, norm)


def ifft2(
    a: TensorLike, s: Integers = None, axes: Integers = (-2, -1), norm: Norm = None
) -> Tensor:
    """Return the inverse of `fft2`."""
    return _transform("ifft2", IFFT, a, s, axes, norm)


def rfft2(
    a: TensorLike, s: Integers = None, axes: Integers = (-2, -1), norm: Norm = None
) -> Tensor:
    """Return `fft2` of a real signal, at the non-negative frequencies of the last of `axes`."""
    return _transform("rfft2", RFFT, a, s, axes, norm)


def irfft2(
    a: TensorLike, s: Integers = None, axes: Integers = (-2, -1), norm: Norm = None
) -> Tensor:
    """Return the inverse of `rfft2`. Unless `s` is given, the last length is taken as even."""
    return _transform("irfft2", IRFFT, a, s, axes, norm)


def fftn(a: TensorLike, s: Integers = None, axes: Integers = None, norm: Norm = None) -> Tensor:
    """Return the discrete Fourier transform over several axes; by default, all."""
    return _transform("fftn", FFT, a, s, axes, norm)


def ifftn(a: TensorLike, s: Integers = None, axes: Integers = None, norm: Norm = None) -> Tensor:
    """Return the inverse of `fftn`."""
    return _transform("ifftn", IFFT, a, s, axes, norm)


def rfftn(a: TensorLike, s: Integers = None, axes: Integers = None, norm: Norm = None) -> Tensor:
    """Return `fftn` of a real signal, at the non-negative frequencies of the last of `axes`."""
    return _transform("rfftn", RFFT, a, s, axes, norm)


def irfftn(a: TensorLike, s: Integers = None, axes: Integers = None, norm: Norm = None) -> Tensor:
    """Return the inverse of `rfftn`. Unless `s` is given, the last length is taken as even."""
    return _transform("irfftn", IRFFT, a, s, axes, norm)
