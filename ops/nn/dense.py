"""The parts of dense and embedding layers that NumPy has no name for."""

from __future__ import annotations

from typing import Any

from gradtape.ops.arrays.gathering import GATHER
from gradtape.ops.bounds import in_range
from gradtape.ops.conversion import operand
from gradtape.ops.define import NUMERIC, define
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array, Spec
from gradtape.tape.record import record

__all__ = ["bias_add", "embedding"]


def channel_axis(data_format: str, ndim: int) -> int:
    return 1 if data_format == "NCHW" else ndim - 1


def _bias_add(xp: Any, x: Array, bias: Array, data_format: str) -> Array:
    return x + (bias.reshape(-1, *[1] * (x.ndim - 2)) if data_format == "NCHW" else bias)


def _bias_add_spec(x: Spec, bias: Spec, data_format: str) -> Spec:
    axis = channel_axis(data_format, x.ndim)
    if not 0 <= axis < x.ndim or bias.shape != (x.shape[axis],):
        where = "axis 1" if data_format == "NCHW" else "the last axis"
        raise ValueError(
            f"a bias of shape {bias.shape} does not fit shape {x.shape} in {data_format}; give a "
            f"vector with one element per channel, which is {where}"
        )
    return x


BIAS_ADD = define("BiasAdd", _bias_add, _bias_add_spec, NUMERIC)
_BY_FORMAT = {name: BIAS_ADD(data_format=name) for name in ("NHWC", "NCHW")}


def bias_add(x: TensorLike, bias: TensorLike, data_format: str = "NHWC") -> Tensor:
    """Add a vector along the channel axis: the last for "NHWC", and axis 1 for "NCHW"."""
    if data_format not in _BY_FORMAT:
        raise ValueError(f"BiasAdd: data_format is {data_format!r}; use 'NHWC' or 'NCHW'")
    return record(_BY_FORMAT[data_format], x, bias)


def embedding(table: TensorLike, ids: TensorLike) -> Tensor:
    """Look up a row of `table` for each of `ids`. Unlike in `table[ids]`, none may be negative."""
    table = operand(table)
    if not table.ndim:
        raise ValueError("embedding: the table has shape (); give it a row for each id")
    return record(GATHER(pattern="i"), table, in_range("embedding: id", ids, 0, table.shape[0]))
