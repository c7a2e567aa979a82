"""What each node and box of a picture says."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gradtape.display import tapes
from gradtape.display.folding import Block, scopes_of
from gradtape.display.graph import Boxes, Graph, Node
from gradtape.display.text import constant, counted, listed, number, printable, shortened, widened
from gradtape.tape import ForwardOperation, Variable
from gradtape.tape.tensor import Operand

_MAX_LINE = 44


@dataclass
class Line:
    text: str
    role: str = "detail"
    """One of the keys of `svg.INKS`."""

    def __post_init__(self) -> None:
        self.text = shortened(printable(self.text), _MAX_LINE)


def ends_of(node: Node) -> list[Operand]:
    """Return the tensor whose figures a node shows. In a repeat: the first, and the last."""
    if node.kind == "op":
        tensors: Sequence[Operand] = [operation.outputs[0] for operation in node.operations]
    elif node.block is not None:
        size = node.block.stop - node.block.start
        tensors = [operation.outputs[0] for operation in node.operations[size - 1 :: size]]
    else:
        tensors = node.leaves if _are_alike(node.leaves) else []
    return [tensors[0], tensors[-1]] if len(tensors) > 1 else list(tensors)


def _are_alike(leaves: Sequence[Operand]) -> bool:
    return len({(x.shape, x.dtype) for x in leaves}) == 1


def _span(texts: Sequence[str]) -> str:
    return " → ".join(dict.fromkeys(texts))


def description(node: Node) -> list[Line]:
    """Return the lines that say what a node is."""
    if node.leaves:
        return _leaf_lines(node)
    first, last = node.operations[0], node.operations[-1]
    if node.kind == "op":
        unscoped = first.name[first.name.rindex(first.op_name) :]
        return [Line(unscoped if first is last else first.op_name, "title"), *_outputs(first)]
    if node.block is None:
        common = Counter(operation.op_name for operation in node.operations).most_common(3)
        lines = [Line(f"{count:,} {name}") for name, count in common]
        return [Line(f"{len(node.operations):,} more ops", "title"), *lines]
    names = [scopes_of(operation)[node.block.level or 0] for operation in (first, last)]
    size = counted(node.block.stop - node.block.start, "op")
    return [Line(_span(names), "title"), Line(size), *_outputs(last)]


def _outputs(operation: ForwardOperation) -> list[Line]:
    first, *others = operation.outputs
    return [Line(str(first._spec) + f" and {len(others):,} more" * bool(others))]


def _leaf_lines(node: Node) -> list[Line]:
    leaves = node.leaves
    count, ends = len(leaves), [leaves[0], leaves[-1]]
    shape = str(leaves[0]._spec) if _are_alike(leaves) else "various shapes"
    shapes = Line(f"{count:,} of {shape}" if count > 1 else shape)
    if node.kind == "variable":
        names = [x.name for x in ends if isinstance(x, Variable)]
        more = [Line(f"… {names[1]}", "title")] * (names[0] != names[1])
        return [Line(names[0], "title"), *more, shapes]
    if node.kind == "watched":
        return [Line("watched", "title"), shapes]
    numbers = [constant(x) for x in leaves]
    if None in numbers:
        return [shapes]
    return [Line(str(numbers[0]) if len(set(numbers)) == 1 else f"{numbers[0]} … {numbers[-1]}")]


def tooltip(node: Node) -> str:
    """Return the full names and the attrs, which a label has no room for."""
    names = [x.name for x in node.leaves if isinstance(x, Variable)]
    names += [operation.name for operation in node.operations]
    details = tapes.attrs(node.operations[0]) if node.kind == "op" else ""
    return f"{listed(names, 3)} {details}".strip()


def title(graph: Graph, boxes: Boxes) -> Line:
    """Return the heading of the innermost of these boxes."""
    box: Block = boxes[-1]
    if box.level is None:
        return Line(f"{box.rounds:,} times")
    last = box.start + sum(around.period * (around.rounds - 1) for around in boxes)
    return Line(_span([scopes_of(graph.operations[i])[box.level] for i in (box.start, last)]))


def value_line(arrays: Sequence[NDArray[Any]]) -> Line:
    return _figures("= ", "value", _value, arrays)


def gradient_line(arrays: Sequence[NDArray[Any] | None]) -> Line:
    if all(array is None for array in arrays):
        return Line("no gradient")
    return _figures("|grad| ", "gradient", lambda g: "none" if g is None else _norm(g), arrays)


def _figures(prefix: str, role: str, write: Callable[[Any], str], arrays: Sequence[Any]) -> Line:
    finite = all(array is None or np.isfinite(array).all() for array in arrays)
    return Line(prefix + _span(list(map(write, arrays))), role if finite else "fault")


def _value(array: NDArray[Any]) -> str:
    if array.ndim == 0:
        return number(array)
    if array.size <= 3:
        return f"[{', '.join(number(x, 3) for x in array.flat)}]"
    reals = widened(array)
    if np.isnan(reals).any():
        return f"{np.isnan(reals).sum():,} NaN"
    low, high = number(reals.min(), 3), number(reals.max(), 3)
    span = f"all {low}" if low == high else f"{low} to {high}"
    return f"{span} in size" if np.iscomplexobj(array) else span


@np.errstate(all="ignore")
def _norm(array: NDArray[Any]) -> str:
    sizes = np.abs(widened(array)).astype(float)
    top = sizes.max(initial=0)
    # Scaled first, or a gradient that is vanishing or exploding would be shown as 0 or inf.
    return number(top * np.linalg.norm(sizes / top) if top and math.isfinite(top) else top, 3)
