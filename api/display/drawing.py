"""`tape.draw()`, and the `Drawing` that it returns."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from gradtape.display import labels
from gradtape.display.graph import Node, graph_of
from gradtape.display.labels import Line
from gradtape.display.layout import Picture, graphviz
from gradtape.display.svg import Painter
from gradtape.display.text import constant, counted
from gradtape.tape import GradientTape, no_grad, table
from gradtape.tape.engine.backend import to_host
from gradtape.tape.engine.flush import read
from gradtape.tape.memo import backward
from gradtape.tape.nests import operands
from gradtape.tape.overlay import Overlay
from gradtape.tape.tensor import Operand

_PAGE_WIDTH = 960
"""A picture runs from left to right if it then fits in so many pixels, and otherwise downwards."""


@dataclass(frozen=True, repr=False)
class Drawing:
    """A picture of a tape. Jupyter shows it, and `save` writes it to a file."""

    svg: str
    dot: str
    """The same graph in Graphviz's language, without colours."""
    summary: str

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a `.svg` file, or a `.dot` file."""
        path = Path(path)
        text = {".svg": self.svg, ".dot": self.dot}.get(path.suffix.lower())
        if text is None:
            raise ValueError(f"save: cannot write {path.name!r}; end the name in .svg or .dot")
        path.write_text(text, encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return f"<Drawing of {self.summary}; write it to a file with .save('tape.svg')>"


def draw(tape: GradientTape, values: bool, target: Any, fold: bool, max_ops: int) -> Drawing:
    graphviz()  # if it is missing, say so before doing any work
    if type(max_ops) is not int or max_ops < 1:
        raise ValueError(f"draw: max_ops is {max_ops!r}; give an integer, 1 or more")
    if tape._recording.consumed:
        raise RuntimeError(
            "draw: this tape dropped its operations when it gave its gradient; draw it before "
            "that, or create it with persistent=True"
        )
    graph = graph_of(tape.operations, fold, max_ops)
    lines = _labels(tape, graph.nodes, values, target)
    boxes = [node.boxes[: i + 1] for node in lines for i in range(len(node.boxes))]
    titles = {around: labels.title(graph, around) for around in dict.fromkeys(boxes)}
    empty = {Node("omitted", ()): [Line("nothing was recorded")]}
    picture = Picture(lines or empty, titles, graph.edges)
    for direction in ("LR", "TB"):
        painter = Painter(picture, picture.layout(direction))
        if painter.width <= _PAGE_WIDTH:
            break
    summary = counted(len(graph.operations), "operation")
    return Drawing(painter.svg(), picture.dot(direction, with_text=True), summary)


def _labels(
    tape: GradientTape, nodes: Sequence[Node], values: bool, target: Any
) -> dict[Node, list[Line]]:
    """Return what each node says, with its value and its gradient if those were asked for."""
    lines = {node: labels.description(node) for node in nodes}
    ends = {node: tensors for node in nodes if (tensors := labels.ends_of(node))}
    if values:
        for node, tensors in ends.items():
            if node.kind != "constant" or None in map(constant, tensors):
                lines[node].append(labels.value_line(list(map(_array, tensors))))
    if target is not None:
        tracked = {node: tensors for node, tensors in ends.items() if node.kind != "constant"}
        gradients = iter(_gradients(tape, target, [x for xs in tracked.values() for x in xs]))
        for node, tensors in tracked.items():
            lines[node].append(labels.gradient_line([next(gradients) for _ in tensors]))
    return lines


def _gradients(
    tape: GradientTape, target: Any, sources: Sequence[Operand]
) -> list[NDArray[Any] | None]:
    """Run a backward pass that no tape sees, and that changes no variable or random state."""
    targets = operands("draw: the target given as `gradients`", target)
    with no_grad(), Overlay():
        seeds = [table.ops.ones_like(y) for y in targets]
        gradients = backward(tape._recording, tape._current_registry(), targets, seeds, sources)
    return [None if gradient is None else _array(gradient) for gradient in gradients]


def _array(x: Operand) -> NDArray[Any]:
    """Read a value unseen by `detect_anomaly`: a NaN does not matter just because it is drawn."""
    array: NDArray[Any] = to_host(read(x._tensor()))
    return array


table.drawing.draw = draw
