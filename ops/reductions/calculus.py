"""Differences, derivatives and integrals of sampled functions."""

from __future__ import annotations

from gradtape.ops.arrays.axes import along, laid_along
from gradtape.ops.arrays.manipulation import broadcast_to, concatenate
from gradtape.ops.conversion import asarray, astype, operand
from gradtape.ops.define import float64_if_exact
from gradtape.ops.reductions import basic
from gradtape.ops.shapes import Axes, integer, normalize_axes, normalize_axis, reduced_shape
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.tensor import Operand

__all__ = ["diff", "gradient", "trapezoid"]


def _neighbours(x: Operand, axis: int) -> tuple[Tensor, Tensor]:
    """Return all but the last element along an axis, and all but the first."""
    return along(x, axis, None, -1), along(x, axis, 1, None)


def diff(
    a: TensorLike,
    n: int = 1,
    axis: int = -1,
    prepend: TensorLike | None = None,
    append: TensorLike | None = None,
) -> Tensor:
    """Subtract from each element the one before it, `n` times over.

    `prepend` and `append` are first joined to the ends of the axis.
    """
    a = asarray(a)
    if integer("diff", "n", n) < 0:
        raise ValueError(f"diff: n is {n}; give an order of 0 or more")
    if not n:
        return a
    axis = normalize_axis("diff", axis, a.ndim)
    if prepend is not None or append is not None:
        a = concatenate([*_extension(prepend, a, axis), a, *_extension(append, a, axis)], axis)
    for _ in range(n):
        before, after = _neighbours(a, axis)
        a = after != before if a.dtype == bool else after - before
    return a


def _extension(end: TensorLike | None, a: Tensor, axis: int) -> list[Operand]:
    if end is None:
        return []
    end = operand(end)
    return [end if end.ndim else broadcast_to(end, reduced_shape(a.shape, (axis,), True))]


def gradient(
    f: TensorLike, *varargs: TensorLike, axis: Axes = None, edge_order: int = 1
) -> Tensor | tuple[Tensor, ...]:
    """Estimate the derivative of samples along each axis, by central differences.

    This is NumPy's `gradient`; to differentiate a function, use `grad`. `varargs` gives one spacing
    for all the axes, or for each a spacing or a vector of coordinates. At the ends, differences are
    one-sided, and accurate to `edge_order`. Several axes give a tuple.
    """
    f = operand(f)
    f = astype(f, float64_if_exact(f.dtype))
    axes = normalize_axes("gradient", axis, f.ndim)
    spacings = [operand(spacing) for spacing in varargs or (1.0,)]
    if len(spacings) == 1 and not spacings[0].ndim:
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise TypeError(
            f"gradient: {len(spacings)} spacing(s) for {len(axes)} axes; give one number for them "
            "all, or one spacing per axis"
        )
    if edge_order not in (1, 2):
        raise ValueError(f"gradient: edge_order is {edge_order!r}; use 1 or 2")
    results = tuple(_derivative(f, *pair, edge_order) for pair in zip(spacings, axes))
    return results[0] if len(results) == 1 else results


def _derivative(f: Tensor, spacing: Operand, axis: int, edge_order: int) -> Tensor:
    length = f.shape[axis]
    if length <= edge_order:
        raise ValueError(
            f"gradient: axis {axis} of shape {f.shape} is too short for edge_order={edge_order}; "
            f"give at least {edge_order + 1} samples"
        )
    if spacing.shape not in ((), (length,)):
        raise ValueError(
            f"gradient: a spacing of shape {spacing.shape} does not fit axis {axis} of shape "
            f"{f.shape}; give a number, or {length} coordinates"
        )
    if spacing._spec.kind == "c" and f._spec.kind != "c":
        raise TypeError(
            f"gradient: a spacing is {spacing.dtype}, but the samples are {f.dtype}; convert them "
            "with .astype(complex)"
        )
    spacing = astype(spacing, float64_if_exact(spacing.dtype))
    widths = diff(spacing) if spacing.ndim else broadcast_to(spacing, length - 1)
    widths = laid_along(astype(widths, f.dtype), axis, f.ndim)
    slopes = diff(f, axis=axis) / widths

    # The parabola through three samples has the slope of each interval at that interval's middle.
    left, right = _neighbours(slopes, axis)
    left_width, right_width = _neighbours(widths, axis)
    span = left_width + right_width
    if spacing.ndim:
        centre = (right_width * left + left_width * right) / span
    else:  # the middle sample cancels, so it must not pass on a NaN
        centre = (along(f, axis, 2, None) - along(f, axis, None, -2)) / span
    first, last = along(slopes, axis, None, 1), along(slopes, axis, -1, None)
    if edge_order == 2:
        first = 2 * first - along(centre, axis, None, 1)
        last = 2 * last - along(centre, axis, -1, None)
    return concatenate([first, centre, last], axis)


def trapezoid(
    y: TensorLike, x: TensorLike | None = None, dx: TensorLike = 1.0, axis: int = -1
) -> Tensor:
    """Integrate samples by the trapezoidal rule. They are taken at `x`, or else `dx` apart."""
    y = operand(y)
    axis = normalize_axis("trapezoid", axis, y.ndim)
    if x is not None:
        x = operand(x)
        dx = laid_along(diff(x), axis, y.ndim) if x.ndim == 1 else diff(x, axis=axis - y.ndim)
    before, after = _neighbours(y, axis)
    return basic.sum((before + after) * dx / 2.0, axis - y.ndim)
