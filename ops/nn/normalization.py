"""Layer, RMS and batch normalisation. They share one op, and differ in its axes."""

from __future__ import annotations

import math
from typing import Any

from gradtape.ops.bounds import require_within
from gradtape.ops.conversion import operand, stop_gradient
from gradtape.ops.define import REAL_INEXACT, define
from gradtape.ops.elementwise.powers import sqrt
from gradtape.ops.nn.precision import rounded, widened
from gradtape.ops.reductions.basic import summed
from gradtape.ops.shapes import Axes, normalize_axes, reduced_shape
from gradtape.tape import Tensor, TensorLike, Variable
from gradtape.tape.engine import Array, Spec, spec_of
from gradtape.tape.engine.spec import broadcasts_to
from gradtape.tape.record import record_many
from gradtape.tape.tensor import Operand

__all__ = ["layer_norm", "rms_norm", "batch_norm"]


def _normalize(
    xp: Any, x: Array, eps: Array, axis: tuple[int, ...], centred: bool
) -> tuple[Array, Array, Array]:
    def average(y: Array) -> Array:
        return summed(xp, y, axis, True) / math.prod([x.shape[i] for i in axis])

    mean = average(x) if centred else xp.zeros(reduced_shape(x.shape, axis, True), x.dtype)
    x = x - mean if centred else x
    variance = average(x * x)
    # If the squares overflow, dividing by infinity would give zeros that look like an answer.
    scale = xp.where(variance == xp.inf, xp.nan, 1 / xp.sqrt(variance + eps))
    return x * scale, mean, variance


def _normalize_specs(x: Spec, eps: Spec, axis: tuple[int, ...], centred: bool) -> tuple[Spec, ...]:
    moment = spec_of(reduced_shape(x.shape, axis, keepdims=True), x.dtype)
    return x, moment, moment


NORMALIZE = define("Normalize", _normalize, _normalize_specs, REAL_INEXACT, size=4)
"""Its outputs are the normalised input, and the mean and variance that were taken out."""


def _standardize(name: str, x: Operand, eps: float, axis: Axes, centred: bool) -> list[Tensor]:
    require_within(name, "eps", eps := float(eps), 0)
    axis = tuple(sorted(normalize_axes(name, axis, x.ndim)))
    return record_many(NORMALIZE(axis=axis, centred=centred), x, eps)


def _parameter(name: str, what: str, value: TensorLike, x: Operand) -> TensorLike:
    if isinstance(value, int | float):
        return value
    value = operand(value)
    if not broadcasts_to(value.shape, x.shape):
        raise ValueError(
            f"{name}: {what} has shape {value.shape}, which does not broadcast to {x.shape}; give "
            "it one element per channel, which is the last axis"
        )
    return value


def _affine(name: str, y: Tensor, scale: TensorLike | None, bias: TensorLike | None) -> Tensor:
    y = y if scale is None else y * _parameter(name, "scale", scale, y)
    return y if bias is None else y + _parameter(name, "bias", bias, y)


def layer_norm(
    x: TensorLike,
    scale: TensorLike | None = None,
    bias: TensorLike | None = None,
    eps: float = 1e-5,
    axis: Axes = -1,
) -> Tensor:
    """Return `(x - mean) / sqrt(variance + eps) * scale + bias`, with moments along `axis`."""
    x, dtype = widened("layer_norm", x)
    y = _standardize("layer_norm", x, eps, axis, centred=True)[0]
    return rounded(_affine("layer_norm", y, scale, bias), dtype)


def rms_norm(
    x: TensorLike, scale: TensorLike | None = None, eps: float = 1e-5, axis: Axes = -1
) -> Tensor:
    """Return `x / sqrt(mean(x**2) + eps) * scale`, with the mean along `axis`."""
    x, dtype = widened("rms_norm", x)
    y = _standardize("rms_norm", x, eps, axis, centred=False)[0]
    return rounded(_affine("rms_norm", y, scale, None), dtype)


def batch_norm(
    x: TensorLike,
    scale: TensorLike | None = None,
    bias: TensorLike | None = None,
    running_mean: TensorLike | None = None,
    running_variance: TensorLike | None = None,
    training: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Normalise each channel, which is the last axis, over all the other axes.

    In training that uses the batch's moments, and moves the running ones, if those variables are
    given, a fraction `momentum` of the way to them. As in PyTorch, the running variance follows
    the unbiased estimate. Outside of training, it uses the running moments.
    """
    name = "batch_norm"
    x, dtype = widened(name, x)
    if x.ndim < 2:
        raise ValueError(f"{name}: x has shape {x.shape}; give it the axes (batch, ..., channels)")
    if training:
        y = _by_batch(x, [running_mean, running_variance], momentum, eps)
    elif running_mean is None or running_variance is None:
        raise ValueError(f"{name}: training=False needs running_mean and running_variance")
    else:
        variance = operand(_parameter(name, "running_variance", running_variance, x))
        y = (x - _parameter(name, "running_mean", running_mean, x)) / sqrt(variance + eps)
    return rounded(_affine(name, y, scale, bias), dtype)


def _by_batch(x: Operand, running: list[TensorLike | None], momentum: float, eps: float) -> Tensor:
    count, channels = math.prod(x.shape[:-1]), x.shape[-1:]
    if count < 2:
        raise ValueError(
            f"batch_norm: shape {x.shape} has {count} value per channel, which has no variance; "
            "use a larger batch, or training=False"
        )
    require_within("batch_norm", "momentum", momentum, 0, 1)
    y, *moments = _standardize("batch_norm", x, eps, range(x.ndim - 1), centred=True)
    if all(value is None for value in running):
        return y
    variables = [v for v in running if isinstance(v, Variable) and v.shape == channels]
    if len(variables) < 2:
        raise TypeError(
            "batch_norm: in training, running_mean and running_variance are updated; give both as "
            f"gt.Variable(..., trainable=False) of shape {channels}, or give neither"
        )
    for variable, moment, unbias in zip(variables, moments, (1.0, count / (count - 1))):
        step = momentum * (stop_gradient(moment).reshape(channels) * unbias - variable)
        variable.assign_add(step)
    return y
