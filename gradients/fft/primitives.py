"""Gradients of Fourier transforms. The adjoint of each is its inverse, under the opposite norm."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gradtape import ops
from gradtape.gradients import masks
from gradtape.gradients.define import formulas
from gradtape.ops.define import real_dtype
from gradtape.ops.fft.primitives import FFT, IFFT, IRFFT, OPPOSITE_NORM, RFFT
from gradtape.tape import Tensor
from gradtape.tape.engine import Op, Shape
from gradtape.tape.masks import rules
from gradtape.tape.record import record


def _adjoint(inverse: Op, g: Tensor, lengths: Shape, axes: Shape, norm: str) -> Tensor:
    return record(inverse(lengths=lengths, axes=axes, norm=OPPOSITE_NORM[norm]), g)


def _multiplicity(half: Tensor, lengths: Shape, axes: Shape, norm: str) -> Tensor:
    """Return how many bins of the full spectrum each bin of a half spectrum stands for.

    That is two, itself and its mirror image, except at frequency zero and the Nyquist frequency.
    """
    bins = np.arange(half.shape[axes[-1]]).reshape(-1, *[1] * (half.ndim - 1 - axes[-1]))
    return ops.asarray(np.where(2 * bins % lengths[-1] == 0, 1, 2), real_dtype(half.dtype))


def _rfft(g: Tensor, x: Tensor, out: Tensor, **attrs: Any) -> Tensor:
    return _adjoint(IRFFT, g * (1 / _multiplicity(out, **attrs)), **attrs)


def _irfft(g: Tensor, x: Tensor, out: Tensor, **attrs: Any) -> Tensor:
    return _adjoint(RFFT, g, **attrs) * _multiplicity(x, **attrs)


formulas(FFT.name, lambda g, x, out, **attrs: _adjoint(IFFT, g, **attrs))
formulas(IFFT.name, lambda g, x, out, **attrs: _adjoint(FFT, g, **attrs))
formulas(RFFT.name, _rfft)
formulas(IRFFT.name, _irfft)


def _transform_on_masks(op: Op, operands: Sequence[Any]) -> Tensor:
    """Every element of a transform depends on all of its signal, and on no other in the batch."""
    signals = ops.any(masks.live(operands[0]), op.attrs["axes"], keepdims=True)
    return masks.select(signals, masks.unmasked(op, operands))


rules.update({op.name: _transform_on_masks for op in (FFT, IFFT, RFFT, IRFFT)})
