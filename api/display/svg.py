"""Paint a picture that has been laid out.

It has no background, and cannot know the page's. So text lies on opaque shapes, and lines are of
middling brightness: one file suits light and dark themes.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from gradtape.display import labels
from gradtape.display.graph import Boxes, Edge, Node
from gradtape.display.labels import Line
from gradtape.display.layout import FONT_SIZE, LINE_HEIGHT, Picture, size_of
from gradtape.display.text import escaped

FONT = "Menlo, Consolas, 'DejaVu Sans Mono', monospace"
MID_GREY = "#78818c"
_VIOLET = "#9268e0"
_MARGIN = 4
_DASHED = ' stroke-dasharray="4 3"'

INKS = {
    "title": "#16202c",
    "detail": "#434d5a",
    "value": "#124a96",
    "gradient": "#8a3c00",
    "fault": "#c40f1e",
}
_FILLS_AND_OUTLINES = {
    "op": ("#e3edfb", "#5b8dd6"),
    "scope": ("#cfdff7", "#5b8dd6"),
    "omitted": ("#eceef1", MID_GREY),
    "variable": ("#fdecc8", "#cf9419"),
    "watched": ("#daf2e0", "#48a362"),
    "constant": ("#eceef1", MID_GREY),
}


class Painter:
    """Turns a layout into SVG. Graphviz's y axis points up, and SVG's down."""

    def __init__(self, picture: Picture, layout: Any) -> None:
        self._picture, self._layout = picture, layout
        _, _, self.width, self.height = map(float, layout["bb"].split(","))

    def _points(self, text: str) -> list[tuple[float, float]]:
        numbers = list(map(float, text.replace(" ", ",").split(",")))
        return [
            (round(x, 1), round(self.height - y, 1)) for x, y in zip(numbers[::2], numbers[1::2])
        ]

    def svg(self) -> str:
        picture, objects = self._picture, self._layout.get("objects", [])
        nodes, boxes = list(picture.labels), list(picture.titles)
        frames = [(boxes[int(item["id"])], item["bb"]) for item in objects if "bb" in item]
        edges = self._layout.get("edges", [])
        width, height = (math.ceil(length) + 2 * _MARGIN for length in (self.width, self.height))
        parts = [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="{-_MARGIN} {-_MARGIN} {width} {height}" font-family="{FONT}" '
            f'font-size="{FONT_SIZE}" text-anchor="middle" xml:space="preserve">',
            *(self._frame(*frame) for frame in frames),
            *(self._edge(picture.edges[int(item["id"])], item["pos"]) for item in edges),
            *(self._tab(*frame) for frame in frames),
            *(self._node(nodes[int(item["id"])], item["pos"]) for item in objects if "pos" in item),
            "</svg>\n",
        ]
        return "\n".join(parts)

    def _frame(self, boxes: Boxes, corners: str) -> str:
        (left, bottom), (right, top) = self._points(corners)
        colour = _VIOLET if boxes[-1].rounds > 1 else MID_GREY
        paint = f'fill="{colour}" fill-opacity="0.07" stroke="{colour}"'
        return _rectangle(left, top, right - left, bottom - top, paint)

    def _tab(self, boxes: Boxes, corners: str) -> str:
        (left, _), (_, top) = self._points(corners)
        title = self._picture.titles[boxes]
        width, fill = size_of([title])[0], "#7448c4" if boxes[-1].rounds > 1 else "#5c6570"
        return (
            f'<g class="box">{_rectangle(left, top, width, 19, f"fill={fill!r}")}'
            f'<text x="{left + width / 2:g}" y="{top + 13.5:g}" fill="#fff">'
            f"{escaped(title.text)}</text></g>"
        )

    def _edge(self, edge: Edge, spline: str) -> str:
        """Graphviz gives the tip of the arrow, marked as start or end, then a Bézier curve."""
        tip, *curve = self._points(spline[2:])
        x, y = curve[0] if spline[0] == "s" else curve[-1]
        dx, dy = (tip[0] - x) * 0.42, (tip[1] - y) * 0.42
        colour = _VIOLET if edge.carried else MID_GREY
        path = "M{:g} {:g}C".format(*curve[0]) + " ".join(f"{x:g} {y:g}" for x, y in curve[1:])
        head = f"M{tip[0]:g} {tip[1]:g}L{x - dy:.1f} {y + dx:.1f} {x + dy:.1f} {y - dx:.1f}z"
        return (
            f'<g class="edge"><path d="{path}" fill="none" stroke="{colour}" stroke-width="1.4"'
            f'{_DASHED * edge.skipped}/><path d="{head}" fill="{colour}"/></g>'
        )

    def _node(self, node: Node, centre: str) -> str:
        [(x, y)], lines = self._points(centre), self._picture.labels[node]
        width, height = size_of(lines)
        fill, outline = _FILLS_AND_OUTLINES[node.kind]
        if any(line.role == "fault" for line in lines):
            fill, outline = "#fde3e4", "#e5484d"
        paint = f'fill="{fill}" stroke="{outline}"' + _DASHED * (node.kind == "constant")
        tooltip = escaped(labels.tooltip(node))
        return (
            f'<g class="{node.kind}">'
            + f"<title>{tooltip}</title>" * bool(tooltip)
            + _rectangle(x - width / 2, y - height / 2, width, height, paint)
            + _text(lines, x, y - height / 2 + 1)
            + "</g>"
        )


def _rectangle(x: float, y: float, width: float, height: float, paint: str) -> str:
    return f'<rect x="{x:g}" y="{y:g}" width="{width:g}" height="{height:g}" rx="5" {paint}/>'


def _text(lines: Sequence[Line], x: float, top: float) -> str:
    bold = ' font-weight="bold"'
    return "".join(
        f'<text x="{x:g}" y="{top + LINE_HEIGHT * row + 0.5:g}" fill="{INKS[line.role]}"'
        f"{bold * (line.role == 'title')}>{escaped(line.text)}</text>"
        for row, line in enumerate(lines, 1)
    )
