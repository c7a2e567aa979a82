"""Follow a NaN back to the op that made it, and say what happened there."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from gradtape.debugging.bodies import inside
from gradtape.debugging.lineage import Node, Value, nans, source_of
from gradtape.debugging.notes import Line, Note
from gradtape.tape.engine import Array, Shape, spec_of

_SHOWN_IN_FULL = 9  # elements
_MAX_INPUTS = 6


@dataclass(frozen=True)
class Origin:
    """An element of an op's result, which is the first NaN of a chain that ops have seen."""

    node: Node
    position: int
    element: int
    given: Value | None = None
    """The operand that already held the NaN, if the op did not make it."""


def origin_of(value: Value) -> Origin:
    """Follow the first NaN of a value, which some op gave, as far back as it goes."""
    assert value.node is not None
    origin = Origin(value.node, value.position, int(nans(value.array)[0]))
    while True:
        node, position, element = origin.node, origin.position, origin.element
        if found := inside(node, position, element):
            value, element = found
        elif source := source_of(node, position, element):
            value, element = node.operands[source[0]], source[1]
        else:
            return origin
        if value.node is None:
            return Origin(node, position, origin.element, given=value)
        origin = Origin(value.node, value.position, (value.row or 0) * value.array.size + element)


def explain(origin: Origin, reached: str) -> str:
    """Return the message of the error."""
    node, note = origin.node, origin.node.note
    shape = node.kernel.outputs[origin.position].shape
    index = tuple(map(int, np.unravel_index(origin.element, shape)))
    subject, verb = _subject(note), "was given" if origin.given else "made"
    within = "".join(f" in {part}" for part in node.within)
    lines = [f"{subject[0].upper()}{subject[1:]} {verb} a NaN{within}, and it reached {reached}."]
    lines += _stack(note.root.lines) or [f"  {note.root.name} was recorded before this block."]
    if note.forward:
        if node.forward_inputs:
            lines.append(f"The inputs of {note.forward.name}:")
            lines += _inputs(list(map(Value, node.forward_inputs)), shape, index)
        lines.append(f"In the backward pass, the NaN first shows in {note.name}, called from:")
        lines += _stack(note.lines[:1])
    lines.append(f"The inputs of {note.name}" + (f", for element {list(index)}:" if shape else ":"))
    lines += _inputs(node.operands, shape, index)
    return "\n".join([*lines, _remedy(origin)])


def _remedy(origin: Origin) -> str:
    if origin.given:
        return "No op in this block made that NaN: check the data and the variables."
    if any(x.infinite_since for x in origin.node.operands):
        return "Avoid the infinity: rescale, or use a stable function such as logsumexp or norm."
    if origin.node.note.forward:
        return "Keep the inputs away from this point, or leave those elements out with gt.where."
    return "Keep the inputs inside the op's domain, or leave those elements out with gt.where."


def _subject(note: Note) -> str:
    return f"the gradient of {_subject(note.forward)}" if note.forward else note.name


def _stack(lines: Sequence[Line]) -> list[str]:
    """Write lines as a traceback does, so that editors link to them."""
    return [
        f"  {_source(line)}, line {line.number}, in {line.function}\n    {line.text}".rstrip()
        for line, _ in groupby(reversed(lines))
    ]


def _source(line: Line) -> str:
    return line.cell or f'File "{line.file}"'


def _inputs(operands: Sequence[Value], shape: Shape, index: Shape) -> Iterator[str]:
    for position, x in enumerate(operands[:_MAX_INPUTS]):
        array = np.asarray(x.array)
        text = f"  {position}: {spec_of(array.shape, array.dtype)}"
        if x.variable:
            text += f", variable {x.variable!r}"
        text += f", {_summary(array)}"
        if array.size > _SHOWN_IN_FULL and array.shape == shape:
            text += f", with {array[index]!s} at {list(index)}"
        if x.infinite_since:
            text += f"; infinite since {_subject(x.infinite_since)}"
            if line := x.infinite_since.root.line:
                text += f" at {line.cell or line.file}:{line.number}"
        yield text
    if len(operands) > _MAX_INPUTS:
        yield f"  and {len(operands) - _MAX_INPUTS} more"


def _summary(array: Array) -> str:
    if array.size <= _SHOWN_IN_FULL:
        return np.array2string(array, separator=", ", formatter={"all": str}).replace("\n", "")
    numbers = array[~np.isnan(array)]
    parts = [f"{array.size - numbers.size} NaN"] if numbers.size < array.size else []
    if numbers.size:
        parts.append(f"from {numbers.min()!s} to {numbers.max()!s}")
    return ", ".join(parts)
