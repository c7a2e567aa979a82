"""Write a picture in Graphviz's language, and have Graphviz place its parts.

Graphviz is given the size of each label, and not its text. So the layout does not depend on the
fonts of the machine, and is the same wherever the picture is drawn.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from gradtape.display.graph import Boxes, Edge, Node
from gradtape.display.labels import Line
from gradtape.display.text import columns

FONT_SIZE = 12
LINE_HEIGHT = 15
_COLUMN_WIDTH = 0.61 * FONT_SIZE  # that of the widest common monospaced fonts
_POINTS_PER_INCH = 72


def size_of(lines: Sequence[Line]) -> tuple[int, int]:
    """Return the width and the height of a label, with its padding."""
    width = max(columns(line.text) for line in lines) * _COLUMN_WIDTH
    return round(width) + 16, LINE_HEIGHT * len(lines) + 10


@dataclass
class Picture:
    labels: dict[Node, list[Line]]
    titles: dict[Boxes, Line]
    edges: list[Edge]

    def dot(self, direction: str, with_text: bool) -> str:
        """Return DOT, in which nodes, boxes and edges have their positions here as ids."""
        numbers = {node: number for number, node in enumerate(self.labels)}
        lines = [
            f"graph [rankdir={direction}, nodesep=0.2, ranksep=0.35, labeljust=l, newrank=true]",
            f"graph [fontname=monospace, fontsize={FONT_SIZE}]",
            f"node [shape=box, fontname=monospace, fontsize={FONT_SIZE}]",
            "edge [arrowsize=0.7]",
            *self._contents((), numbers, with_text),
        ]
        for number, edge in enumerate(self.edges):
            ends = [numbers[edge.source], numbers[edge.target]]
            style = ", style=dashed" * edge.skipped
            if edge.carried and not edge.source.leaves and ends[0] > ends[1]:
                ends, style = ends[::-1], style + ", dir=back, weight=0"  # keeps the order of ops
            elif edge.source.operations:
                style += ", weight=4"  # so that the chain of ops runs straight
                if edge.target.boxes != edge.source.boxes[: len(edge.target.boxes)]:
                    style += ", minlen=2"  # so that a box starts below what feeds it, not beside
            lines.append(f"n{ends[0]} -> n{ends[1]} [id={number}{style}]")
        return "digraph tape {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"

    def _contents(self, boxes: Boxes, numbers: dict[Node, int], with_text: bool) -> Iterator[str]:
        for node, lines in self.labels.items():
            if node.boxes == boxes:
                width, height = (length / _POINTS_PER_INCH for length in size_of(lines))
                size = f"width={width:.3f}, height={height:.3f}"
                label = _quoted(lines if with_text else [])
                yield f"n{numbers[node]} [id={numbers[node]}, label={label}, {size}]"
        for number, (inner, title) in enumerate(self.titles.items()):
            if inner[:-1] == boxes:
                room = f'border="0" fixedsize="true" width="{size_of([title])[0]}" height="14"'
                label = (
                    _quoted([title]) if with_text else f"<<table {room}><tr><td></td></tr></table>>"
                )
                yield f"subgraph cluster{number} {{"
                yield f"  graph [id={number}, label={label}, margin=10]"
                yield from (f"  {line}" for line in self._contents(inner, numbers, with_text))
                yield "}"

    def layout(self, direction: str) -> Any:
        """Return Graphviz's JSON, with a position for everything."""
        graph = graphviz().AGraph(string=self.dot(direction, with_text=False))
        return json.loads(graph.draw(format="json0", prog="dot"))


def _quoted(lines: Sequence[Line]) -> str:
    """Quote a label. Graphviz expands both backslash escapes and HTML's entities in it."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(line.text.translate(escapes) for line in lines) + '"'


def graphviz() -> Any:
    try:
        import pygraphviz
    except ImportError as error:
        raise ImportError(
            "draw: Graphviz lays out the picture, and pygraphviz is not installed. Install "
            "gradtape's `notebook` extra, or run: pip install 'pygraphviz>=2'"
        ) from error
    return pygraphviz
