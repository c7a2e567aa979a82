"""The checker's report, with a plot of error against step size.

A right gradient gives a V: the error falls as the square of the step, until rounding takes over. A
wrong one gives a flat line, at the size of the mistake.
"""

from __future__ import annotations

import base64
import math

from gradtape.display.svg import FONT, MID_GREY
from gradtape.display.tables import html_panel
from gradtape.display.text import escaped
from gradtape.tape.engine.displayed import as_html, as_text
from gradtape.testing.report import Report

_CAPTION = "relative gap between the tape and a central difference"
_FLOOR = -16  # a gap of exactly zero is drawn at float64's precision
_WIDTH, _HEIGHT = 520, 240
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 496, 30, 198
_TEXT_ROWS, _TEXT_COLUMNS = 9, 49


class _Plot:
    """A curve in logarithmic axes, with its points and ticks as shares of each axis."""

    def __init__(self, report: Report) -> None:
        finite = [(step, gap) for step, gap in report.curve if step > 0 and math.isfinite(gap)]
        xs = [math.log10(step) for step, _ in finite]
        ys = [math.log10(max(gap, 10.0**_FLOOR)) for _, gap in finite]
        left, right = math.floor(min(xs, default=0)), math.ceil(max(xs, default=0))
        low, high = _FLOOR, 4 * math.ceil(max([0, *ys]) / 4)
        width = max(right - left, 1)
        self.points = [((x - left) / width, (y - low) / (high - low)) for x, y in zip(xs, ys)]
        self.x_ticks = {(x - left) / width: _power(x) for x in range(left, right + 1, 3)}
        self.y_ticks = {i / 4: _power(low + (high - low) * i // 4) for i in range(5)}


def _power(exponent: int) -> str:
    return f"1e{exponent}" if exponent else "1"


@as_text.register
def _report_text(report: Report) -> str:
    plot = _Plot(report)
    if not plot.points:
        return str(report)
    rows = [[" "] * _TEXT_COLUMNS for _ in range(_TEXT_ROWS)]
    for x, y in plot.points:
        rows[round(y * (_TEXT_ROWS - 1))][round(x * (_TEXT_COLUMNS - 1))] = "*"
    ticks = {round(y * (_TEXT_ROWS - 1)): label for y, label in plot.y_ticks.items()}
    lines = [f"{ticks.get(i, ''):>7} |{''.join(row)}".rstrip() for i, row in enumerate(rows)]
    axis = ""
    for x, label in plot.x_ticks.items():
        axis = axis.ljust(round(x * (_TEXT_COLUMNS - 1))) + label
    rule = f"{'':>7} +{'-' * _TEXT_COLUMNS}"
    return "\n".join([str(report), "", f"{_CAPTION}:", *lines[::-1], rule, f"   step  {axis}"])


@as_html.register
def _report_html(report: Report) -> str:
    headline, *details = str(report).split("\n")
    lines = "\n".join(map(escaped, details))
    body = f'<pre style="font-family:monospace;font-size:13px">{lines}</pre>' if details else ""
    plot = _Plot(report)
    if plot.points:
        colour = "#2f9e5b" if report.verdict == "right" else "#e5484d"
        # As an image, it is shown even in a notebook that is not trusted.
        data = base64.b64encode(_svg(plot, colour).encode()).decode()
        body += f'<img alt="{_CAPTION}, by step size" src="data:image/svg+xml;base64,{data}">'
    return html_panel(headline, body)


def _svg(plot: _Plot, colour: str) -> str:
    def across(x: float) -> float:
        return round(_LEFT + x * (_RIGHT - _LEFT), 1)

    def down(y: float) -> float:
        return round(_BOTTOM - y * (_BOTTOM - _TOP), 1)

    def text(x: float, y: float, anchor: str, content: str) -> str:
        return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{content}</text>'

    grid = [f"M{across(x)} {_TOP}V{_BOTTOM}" for x in plot.x_ticks]
    grid += [f"M{_LEFT} {down(y)}H{_RIGHT}" for y in plot.y_ticks]
    points = [(across(x), down(y)) for x, y in plot.points]
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{_HEIGHT}" '
        f'font-family="{FONT}" font-size="12" fill="{MID_GREY}">',
        f'<path d="{"".join(grid)}" stroke="{MID_GREY}" opacity="0.3"/>',
        text(_LEFT, _TOP - 12, "start", _CAPTION),
        text(across(0.5), _HEIGHT - 6, "middle", "step size"),
        *(text(across(x), _BOTTOM + 17, "middle", label) for x, label in plot.x_ticks.items()),
        *(text(_LEFT - 8, down(y) + 4, "end", label) for y, label in plot.y_ticks.items()),
        f'<polyline points="{" ".join(f"{x},{y}" for x, y in points)}" fill="none" '
        f'stroke="{colour}" stroke-width="2"/><g fill="{colour}">',
        *(f'<circle cx="{x}" cy="{y}" r="3"/>' for x, y in points),
        "</g></svg>",
    ]
    return "".join(parts)
