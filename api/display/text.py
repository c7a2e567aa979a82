"""Names, numbers and shapes as short text."""

from __future__ import annotations

import html
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gradtape.tape.engine.trace import Trace
from gradtape.tape.tensor import Operand


def printable(text: str) -> str:
    """Spell out control characters, which would break a line, a terminal or an XML parser."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def escaped(text: str) -> str:
    """Return `text` in a form that stays text in HTML and SVG."""
    return html.escape(printable(text))


def shortened(text: str, limit: int) -> str:
    """Cut the middle out of a long text. Both ends of a name matter."""
    if len(text) <= limit:
        return text
    return text[: limit // 2] + "…" + text[len(text) - (limit - 1) // 2 :]


def columns(text: str) -> int:
    """Return the width of `text` in a monospaced font."""
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(items: Sequence[str], limit: int) -> str:
    """Join the first few items, and count the others."""
    rest = [f"and {len(items) - limit:,} more"] if len(items) > limit else []
    return ", ".join([*items[:limit], *rest])


def number(x: Any, digits: int = 4) -> str:
    x = np.asarray(x).item()
    return str(x) if isinstance(x, int) else f"{x:.{digits}g}"


def widened(array: NDArray[Any]) -> NDArray[Any]:
    """Return real numbers that NumPy can reduce accurately: magnitudes, for complex ones."""
    array = np.abs(array) if array.dtype.kind == "c" else array
    return array if array.dtype.kind in "iu" else array.astype(np.result_type(array, np.float32))


def constant(x: Operand) -> str | None:
    """Return a 0-d tensor's value, if that is known without running anything."""
    source = x._tensor()._source
    known = not x.shape and isinstance(source, np.ndarray | np.generic)
    return number(source) if known else None


def is_traced(x: Operand) -> bool:
    """Say whether `x` is a stand-in, which has no value to show."""
    source = x._tensor()._source
    return type(source) is Trace and bool(source.tracing)
