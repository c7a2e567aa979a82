"""A profile as two tables of its costliest rows: by op, and by the user's line."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from gradtape.debugging.notes import UNKNOWN_LINE, Line
from gradtape.debugging.profiling import Cost, Profile
from gradtape.display.tables import Table, html_panel
from gradtape.display.text import shortened
from gradtape.tape.engine.displayed import as_html, as_text

_ROWS = 10
_TEXT_WIDTH = 60
_FIGURES = "calls", "forward ms", "backward ms", "share"


@as_text.register
def _profile_text(profile: Profile) -> str:
    return "\n\n".join([_title(profile), *(table.text() for table in _tables(profile))])


@as_html.register
def _profile_html(profile: Profile) -> str:
    return html_panel(_title(profile), "".join(table.html() for table in _tables(profile)))


def _title(profile: Profile) -> str:
    return f"{_milliseconds(profile.seconds)} ms in kernels, run op by op"


def _tables(profile: Profile) -> list[Table]:
    by_op = list(profile.by_op.items())
    by_line = [(_label(line), cost) for line, cost in profile.by_line.items()]
    return [_table("op", by_op, profile.seconds), _table("line", by_line, profile.seconds)]


def _table(heading: str, costs: Sequence[tuple[str, Cost]], total: float) -> Table:
    rows = [[*_figures([cost], total), name] for name, cost in costs[:_ROWS]]
    if rest := [cost for _, cost in costs[_ROWS:]]:
        rows.append([*_figures(rest, total), f"({len(rest)} more)"])
    return Table(f"by {heading}", [*_FIGURES, heading], rows, numeric=_FIGURES)


def _figures(costs: Sequence[Cost], total: float) -> list[str]:
    """Add some costs up, for one row."""
    calls = sum(cost.calls for cost in costs)
    forward, backward = sum(cost.forward for cost in costs), sum(cost.backward for cost in costs)
    share = (forward + backward) / (total or 1)
    return [str(calls), _milliseconds(forward), _milliseconds(backward), f"{share:.0%}"]


def _milliseconds(seconds: float) -> str:
    return f"{1e3 * seconds:.3f}"


def _label(line: Line) -> str:
    if line == UNKNOWN_LINE:
        return "(recorded before the block)"
    return f"{line.cell or Path(line.file).name}:{line.number}  {shortened(line.text, _TEXT_WIDTH)}"
