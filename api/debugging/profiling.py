"""`profile`: where the time of some ops goes, by op and by the user's line."""

from __future__ import annotations

import html
import timeit
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import jax
import numpy as np

from gradtape.debugging.notes import Line
from gradtape.debugging.observer import Event, Listener, listening
from gradtape.tape.engine import Array, Kernel, backend

_RUNS = 3
_ROWS = 10
_TEXT_WIDTH = 60
_COLUMNS = "calls", "forward ms", "backward ms", "share"
_UNKNOWN = Line("", 0, "")

Key = TypeVar("Key")


@dataclass
class Cost:
    """The calls of some forward ops, the seconds that they took, and those of their gradients."""

    calls: int = 0
    forward: float = 0.0
    backward: float = 0.0

    @property
    def seconds(self) -> float:
        return self.forward + self.backward


class Profile(Listener):
    """What `gt.profile` measured. Print it, or show it in a notebook, for the costliest rows."""

    def __init__(self) -> None:
        self._by_op: dict[str, Cost] = defaultdict(Cost)
        self._by_line: dict[Line, Cost] = defaultdict(Cost)

    def ran(self, event: Event) -> None:
        # Further runs have none of the first one's compiling, and none of the engine's bookkeeping.
        run = partial(_run, event.kernel, event.arrays())
        seconds = min(timeit.repeat(run, number=1, repeat=_RUNS))
        root = event.note.root
        for cost in self._by_op[root.name], self._by_line[next(iter(root.lines), _UNKNOWN)]:
            if event.note.forward:
                cost.backward += seconds
            else:
                cost.calls += 1
                cost.forward += seconds

    @property
    def by_op(self) -> dict[str, Cost]:
        """The cost of each kind of op, highest first."""
        return _ranked(self._by_op)

    @property
    def by_line(self) -> dict[Line, Cost]:
        """The cost of the ops that each of the user's lines recorded, highest first."""
        return _ranked(self._by_line)

    @property
    def seconds(self) -> float:
        """The time of all the ops."""
        return sum(cost.seconds for cost in self._by_op.values())

    def _tables(self) -> Iterator[list[tuple[str, ...]]]:
        """Yield each table as rows of text, headings first."""
        by_line = [(_label(line), cost) for line, cost in self.by_line.items()]
        for heading, costs in ("op", list(self.by_op.items())), ("line", by_line):
            rows = [(*_COLUMNS, heading), *((*self._cells(c), name) for name, c in costs[:_ROWS])]
            if rest := [cost for _, cost in costs[_ROWS:]]:
                calls, forward = sum(c.calls for c in rest), sum(c.forward for c in rest)
                others = Cost(calls, forward, sum(c.backward for c in rest))
                rows.append((*self._cells(others), f"({len(rest)} more)"))
            yield rows

    def _cells(self, cost: Cost) -> tuple[str, ...]:
        times = (f"{1e3 * seconds:.3f}" for seconds in (cost.forward, cost.backward))
        return str(cost.calls), *times, f"{cost.seconds / (self.seconds or 1):.0%}"

    def _title(self) -> str:
        return f"{1e3 * self.seconds:.3f} ms in kernels, run op by op"

    def __repr__(self) -> str:
        def text(row: tuple[str, ...]) -> str:
            return "  ".join([*(x.rjust(len(name)) for x, name in zip(row, _COLUMNS)), row[-1]])

        return "\n\n".join([self._title(), *("\n".join(map(text, t)) for t in self._tables())])

    def _repr_html_(self) -> str:
        def markup(row: tuple[str, ...], tag: str) -> str:
            numbers = "".join(f'<{tag} style="text-align:right">{x}</{tag}>' for x in row[:-1])
            # MathJax would otherwise take a line with dollar signs for a formula.
            name = f"<code>{html.escape(row[-1])}</code>" if tag == "td" else row[-1]
            return f'<tr>{numbers}<{tag} style="text-align:left">{name}</{tag}></tr>'

        return f"<p>{self._title()}</p>" + "".join(
            f"<table><thead>{markup(head, 'th')}</thead>"
            f"<tbody>{''.join(markup(row, 'td') for row in rows)}</tbody></table>"
            for head, *rows in self._tables()
        )


@np.errstate(all="ignore")
def _run(kernel: Kernel, arrays: list[Array]) -> None:
    results = kernel.run(*arrays)
    if not backend.on_cpu():
        jax.block_until_ready(results)


def _ranked(costs: Mapping[Key, Cost]) -> dict[Key, Cost]:
    return dict(sorted(costs.items(), key=lambda item: -item[1].seconds))


def _label(line: Line) -> str:
    if line == _UNKNOWN:
        return "(recorded before the block)"
    text = line.text if len(line.text) <= _TEXT_WIDTH else line.text[: _TEXT_WIDTH - 3] + "..."
    return f"{Path(line.file).name}:{line.number}  {text}"


@contextmanager
def profile() -> Iterator[Profile]:
    """Time each op of this thread, and add the times up by op and by the user's line.

    A gradient's time is put down to its forward op, and to the line that recorded that.

    >>> x = gt.asarray(np.ones((100, 100)))
    >>> with gt.profile() as costs:
    ...     g = gt.grad(lambda x: gt.sum(x @ x @ x))(x)
    >>> costs.by_op["MatMul"].calls
    2

    Each op is timed on its own. A compiled step fuses ops, so it usually takes less than the sum.
    """
    costs = Profile()
    with listening("profile", costs):
        yield costs
