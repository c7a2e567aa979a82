"""Which frequency each element of a spectrum stands for, and putting them in order."""

from __future__ import annotations

import numpy as np
from numpy.typing import DTypeLike

from gradtape.ops.arrays.rearranging import roll
from gradtape.ops.conversion import Device, asarray, astype, check_device, operand
from gradtape.ops.shapes import Axes, normalize_axes
from gradtape.tape import Tensor, TensorLike

__all__ = ["fftfreq", "rfftfreq", "fftshift", "ifftshift"]


def _frequencies(name: str, n: int, d: TensorLike, dtype: DTypeLike | None) -> Tensor:
    if not isinstance(n, int | np.integer) or n < 1:
        raise ValueError(f"{name}: n is {n!r}; give the signal's length, an integer of at least 1")
    frequencies = asarray(getattr(np.fft, name)(n)) / d
    return frequencies if dtype is None else astype(frequencies, dtype)


def fftfreq(
    n: int, d: TensorLike = 1.0, *, dtype: DTypeLike | None = None, device: Device = None
) -> Tensor:
    """Return the frequencies of `fft`'s result for `n` samples `d` apart. `d` may be tracked."""
    check_device("fftfreq", device)
    return _frequencies("fftfreq", n, d, dtype)


def rfftfreq(
    n: int, d: TensorLike = 1.0, *, dtype: DTypeLike | None = None, device: Device = None
) -> Tensor:
    """Return the frequencies of `rfft`'s result for `n` samples `d` apart. `d` may be tracked."""
    check_device("rfftfreq", device)
    return _frequencies("rfftfreq", n, d, dtype)


def _shift(name: str, x: TensorLike, axes: Axes, direction: int) -> Tensor:
    x = operand(x)
    axes = normalize_axes(name, axes, x.ndim)
    shifts = [direction * (x.shape[axis] // 2) for axis in axes]
    return roll(x, shifts, axes) if axes else asarray(x)


def fftshift(x: TensorLike, axes: Axes = None) -> Tensor:
    """Move the zero frequency to the middle of these axes, or of all."""
    return _shift("fftshift", x, axes, 1)


def ifftshift(x: TensorLike, axes: Axes = None) -> Tensor:
    """Undo `fftshift`, from which this differs along axes of odd length."""
    return _shift("ifftshift", x, axes, -1)
