"""`Table`: one description of a table, written as text or as HTML.

The HTML sets no colour of text, so it takes that of the page, light or dark.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from gradtape.display.text import columns, escaped, printable, shortened
from gradtape.tape.engine.displayed import as_html, as_text

MAX_ROWS = 40
_MAX_CELL = 120
_MAX_UNBROKEN = 40

Describe = TypeVar("Describe", bound=Callable[[Any], "Table"])


@dataclass
class Table:
    title: str
    headings: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    numeric: Collection[str] = ()
    """The headings of the columns that are aligned to the right."""
    notes: Sequence[str] = ()

    def _cells(self) -> list[list[str]]:
        rows = [self.headings, *self.rows] if self.rows else []
        return [[shortened(printable(cell), _MAX_CELL) for cell in row] for row in rows]

    def text(self) -> str:
        cells = self._cells()
        widths = [max(map(columns, column)) for column in zip(*cells)]

        def padded(cell: str, heading: str, width: int) -> str:
            padding = " " * (width - columns(cell))
            return padding + cell if heading in self.numeric else cell + padding

        lines = ["  ".join(map(padded, row, self.headings, widths)).rstrip() for row in cells]
        return "\n".join([printable(self.title), *lines, *map(printable, self.notes)])

    def html(self) -> str:
        def row(tag: str, cells: Sequence[str]) -> str:
            sides = ("right" if heading in self.numeric else "left" for heading in self.headings)
            wraps = ("normal" if len(cell) > _MAX_UNBROKEN else "nowrap" for cell in cells)
            return "".join(
                f'<{tag} style="text-align:{side};white-space:{wrap}">{escaped(cell)}</{tag}>'
                for cell, side, wrap in zip(cells, sides, wraps)
            )

        table = ""
        if self.rows:
            headings, *rows = self._cells()
            table = html_table(row("th", headings), [row("td", cells) for cells in rows])
        return html_panel(self.title, table, self.notes)


def html_table(head: str, rows: Sequence[str]) -> str:
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return (
        f'<table style="margin:4px 0"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
    )


def html_panel(title: str, body: str, notes: Sequence[str] = ()) -> str:
    """Put a title above some HTML, and notes below it."""
    small = "".join(f'<div style="font-size:90%">{escaped(note)}</div>' for note in notes)
    # These classes keep Jupyter from typesetting what lies between two dollar signs in a name.
    opening = '<div class="tex2jax_ignore mathjax_ignore">'
    return f"{opening}<div><b>{escaped(title)}</b></div>{body}{small}</div>"


def both_ends(count: int, row: Callable[[int], Sequence[str]]) -> list[Sequence[str]]:
    """Return `count` rows; or, of too many, the first and the last few."""
    if count <= MAX_ROWS:
        return list(map(row, range(count)))
    head, tail = (list(map(row, range(s, s + 10))) for s in (0, count - 10))
    return [*head, ["…"] * len(head[0]), *tail]


def table_of(kind: type) -> Callable[[Describe], Describe]:
    """Register a function that gives a table as the display of a class."""

    def register(describe: Describe) -> Describe:
        as_text.register(kind, lambda subject: describe(subject).text())
        as_html.register(kind, lambda subject: describe(subject).html())
        return describe

    return register
