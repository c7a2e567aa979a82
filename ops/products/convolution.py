"""Sliding one vector along another."""

from __future__ import annotations

from typing import Any

import numpy as np

from gradtape.ops.arrays.padding import pad
from gradtape.ops.conversion import conj, operand
from gradtape.ops.define import ANY, define
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array, spec_of
from gradtape.tape.engine.spec import KINDS
from gradtape.tape.record import record
from gradtape.tape.tensor import Operand

__all__ = ["convolve", "correlate"]


def _slide(xp: Any, x: Array, window: Array) -> Array:
    if xp is not np and KINDS[x.dtype] not in "fc":  # which JAX's `correlate` would make floats
        positions = xp.arange(x.size - window.size + 1)[:, None] + xp.arange(window.size)
        return x[positions] @ window
    return xp.correlate(x, window.conj(), "valid")


SLIDING_DOT = define(
    "SlidingDot", _slide, lambda x, window: spec_of((x.size - window.size + 1,), x.dtype), ANY
)
"""The dot product of a window with each stretch of a vector that is at least as long."""


def _vectors(name: str, a: TensorLike, v: TensorLike, mode: str) -> tuple[Operand, Operand]:
    a, v = operand(a), operand(v)
    if mode not in ("full", "same", "valid"):
        raise ValueError(f"{name}: mode is {mode!r}; use 'full', 'same' or 'valid'")
    if max(a.ndim, v.ndim) > 1 or not (a.size and v.size):
        raise ValueError(
            f"{name}: the shapes are {a.shape} and {v.shape}; give two vectors that are not "
            "empty, or use gt.nn's convolutions for batches and images"
        )
    return a if a.ndim else a[None], v if v.ndim else v[None]


def _overlaps(x: Operand, window: Operand, mode: str) -> Tensor:
    overhang = window.size - 1
    if mode != "valid":
        x = pad(x, overhang if mode == "full" else (window.size // 2, overhang // 2))
    return record(SLIDING_DOT, x, window)


def convolve(a: TensorLike, v: TensorLike, mode: str = "full") -> Tensor:
    """Return the discrete convolution of two vectors.

    "full" gives every overlap, "same" as many as the longer vector has elements, and "valid" only
    the complete ones.
    """
    a, v = _vectors("convolve", a, v, mode)
    longer, shorter = (a, v) if a.size >= v.size else (v, a)
    return _overlaps(longer, shorter[::-1], mode)


def correlate(a: TensorLike, v: TensorLike, mode: str = "valid") -> Tensor:
    """Return the sum of `a[n + k] * conj(v[n])` for each shift `k`. The modes are `convolve`'s."""
    a, v = _vectors("correlate", a, v, mode)
    return _overlaps(a, conj(v), mode) if a.size >= v.size else _overlaps(conj(v), a, mode)[::-1]
