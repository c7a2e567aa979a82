"""The four transforms that every function of `gt.fft` comes down to.

Each has the attrs `axes`, `lengths` (of the signal along those axes) and `norm`. Its operand has
already been padded or cut to fit. A real transform keeps half the spectrum of its last axis.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from gradtape.ops.define import common, define, real_dtype
from gradtape.tape.engine import Array, DType, Shape, Spec, backend, spec_of
from gradtape.tape.engine.spec import KINDS

OPPOSITE_NORM = {"backward": "forward", "ortho": "ortho", "forward": "backward"}
"""The `norm` under which the inverse transform is scaled as the forward one was."""


def _complex(dtype: DType) -> DType:
    if KINDS[dtype] not in "fc":
        return np.dtype(np.complex128)
    return np.dtype(np.complex64 if real_dtype(dtype).itemsize <= 4 else np.complex128)


def _with_last(shape: Shape, axes: Shape, length: int) -> Shape:
    return (*shape[: axes[-1]], length, *shape[axes[-1] + 1 :])


def _fft(xp: Any, x: Array, lengths: Shape, axes: Shape, norm: str) -> Array:
    return xp.fft.fftn(x, lengths, axes, norm)


def _ifft(xp: Any, x: Array, lengths: Shape, axes: Shape, norm: str) -> Array:
    return xp.fft.ifftn(x, lengths, axes, norm)


def _rfft(xp: Any, x: Array, lengths: Shape, axes: Shape, norm: str) -> Array:
    return xp.fft.rfftn(x, lengths, axes, norm)


def _irfft(xp: Any, x: Array, lengths: Shape, axes: Shape, norm: str) -> Array:
    if not backend.on_cpu():
        # NumPy ignores whatever no real signal's spectrum has. cuFFT's result is then undefined.
        x = xp.fft.ifftn(x, lengths[:-1], axes[:-1], norm) if len(axes) > 1 else x
        lengths, axes = lengths[-1:], axes[-1:]
        bins = xp.arange(x.shape[axes[0]]).reshape(_with_last((1,) * x.ndim, axes, -1))
        x = xp.where(2 * bins % lengths[0] == 0, x.real, x)
    return xp.fft.irfftn(x, lengths, axes, norm)


def _half_spectrum(x: Spec, lengths: Shape, axes: Shape, norm: str) -> Spec:
    return spec_of(_with_last(x.shape, axes, lengths[-1] // 2 + 1), _complex(x.dtype))


def _real_signal(x: Spec, lengths: Shape, axes: Shape, norm: str) -> Spec:
    return spec_of(_with_last(x.shape, axes, lengths[-1]), real_dtype(x.dtype))


_COMPLEX = common(then=_complex)
_REAL = common("biuf", then=lambda dtype: real_dtype(_complex(dtype)))

FFT = define("FFTND", _fft, lambda x, **attrs: x, _COMPLEX)
IFFT = define("IFFTND", _ifft, lambda x, **attrs: x, _COMPLEX)
RFFT = define("RFFTND", _rfft, _half_spectrum, _REAL)
IRFFT = define("IRFFTND", _irfft, _real_signal, _COMPLEX)
