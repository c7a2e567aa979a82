"""Tensors and variables: NumPy's text in a terminal, and a tinted grid in Jupyter."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gradtape.display.tables import html_panel, html_table
from gradtape.display.text import is_traced, number, widened
from gradtape.tape.engine.displayed import as_html, as_text
from gradtape.tape.tensor import Operand
from gradtape.tape.variable import Variable

_MAX_PRINTED = 10_000
_MAX_SUMMARISED = 1 << 24
_MAX_SIDE = 10


@as_text.register
def _tensor_text(x: Operand) -> str:
    prefix = "Variable(" if isinstance(x, Variable) else "Tensor("
    details = [f"shape={x.shape}"] * bool(x.shape) + [f"dtype={x.dtype}"]
    if isinstance(x, Variable):
        details += [f"name={x.name!r}"] + ["trainable=False"] * (not x.trainable)
    return prefix + ", ".join([_elements(x, prefix), *details]) + ")"


def _elements(x: Operand, prefix: str) -> str:
    if is_traced(x):
        return "<traced>"
    array = x._read()
    # NumPy shortens only long axes, so it would print all of a tensor with many short ones.
    if math.prod(min(length, 6) for length in array.shape) > _MAX_PRINTED:
        ends = np.concatenate([array.flat[:4], array.flat[-3:]])
        return np.array2string(ends, separator=", ", prefix=prefix, threshold=0, edgeitems=3)
    return np.array2string(array, separator=", ", prefix=prefix)


@as_html.register
def _tensor_html(x: Operand) -> str | None:
    if not (x.shape and x.size) or is_traced(x):
        return None
    array = x._read()
    title = f"Tensor {x._spec}"
    if isinstance(x, Variable):
        title = f"Variable {x.name}: {x._spec}" + ", not trainable" * (not x.trainable)
    notes = []
    if array.ndim > 2:
        notes.append(f"The grid shows [{'0, ' * (array.ndim - 2)}:, :].")
    if _MAX_SIDE < array.size <= _MAX_SUMMARISED:
        notes.append(_summary(array))
    return html_panel(title, _grid(array[(0,) * max(array.ndim - 2, 0)]), notes)


@np.errstate(all="ignore")
def _summary(array: NDArray[Any]) -> str:
    reals = widened(array)
    finite = np.isfinite(reals)
    parts = []
    if finite.any():
        kept = reals if finite.all() else reals[finite]
        figures = {"min": kept.min(), "mean": kept.mean(dtype=float), "max": kept.max()}
        parts += [f"{name} {number(figure)}" for name, figure in figures.items()]
    if not finite.all():
        faults = {"NaN": np.isnan(reals).sum(), "infinite": np.isinf(reals).sum()}
        parts += [f"{count:,} {name}" for name, count in faults.items() if count]
    return "magnitudes: " * (array.dtype.kind == "c") + ", ".join(parts)


def _grid(array: NDArray[Any]) -> str:
    """Lay out a vector or a matrix, or the corners of a large one."""
    matrix = np.atleast_2d(array)
    rows, places = map(_ends, matrix.shape)
    corners = matrix[np.ix_(rows, places)]
    reals = widened(corners).astype(float)
    scale = np.abs(reals[np.isfinite(reals)]).max(initial=0) or 1.0

    def line(label: object, cells: list[str], gap: str) -> str:
        if len(places) < matrix.shape[1]:
            cells.insert(len(cells) // 2, gap)
        return f"<th>{label}</th>" * (array.ndim == 2) + "".join(cells)

    lines = [
        line(row, list(map(_cell, values, tints)), "<td>…</td>")
        for row, values, tints in zip(rows, corners, reals / scale)
    ]
    if len(rows) < len(matrix):
        lines.insert(len(lines) // 2, line("⋮", ["<td>⋮</td>"] * len(places), "<td></td>"))
    return html_table(line("", [f"<th>{place}</th>" for place in places], "<th>…</th>"), lines)


def _ends(length: int) -> list[int]:
    return list(range(length)) if length <= _MAX_SIDE else [*range(4), *range(length - 4, length)]


def _cell(value: Any, share: float) -> str:
    """Tint a cell by sign and size. The tints are translucent, to suit either theme."""
    if not math.isfinite(share):
        return f'<td style="background-color:rgba(230,50,60,0.5)"><b>{number(value)}</b></td>'
    colour = "240,140,30" if share > 0 else "50,130,240"
    return (
        f'<td style="background-color:rgba({colour},{0.4 * abs(share):.2f})">{number(value)}</td>'
    )
