"""`profile`: where the time of some ops goes, by op and by the user's line."""

from __future__ import annotations

import timeit
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import jax
import numpy as np

from gradtape.debugging.notes import UNKNOWN_LINE, Line
from gradtape.debugging.observer import Event, Listener, listening
from gradtape.tape.engine import Array, Kernel, backend
from gradtape.tape.engine.displayed import Displayed

_RUNS = 3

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


class Profile(Listener, Displayed):
    """What `gt.profile` measured. Print it, or show it in a notebook, for the costliest rows."""

    def __init__(self) -> None:
        self._by_op: dict[str, Cost] = defaultdict(Cost)
        self._by_line: dict[Line, Cost] = defaultdict(Cost)

    def ran(self, event: Event) -> None:
        # Further runs have none of the first one's compiling, and none of the engine's bookkeeping.
        run = partial(_run, event.kernel, event.arrays())
        seconds = min(timeit.repeat(run, number=1, repeat=_RUNS))
        root = event.note.root
        for cost in self._by_op[root.name], self._by_line[root.line or UNKNOWN_LINE]:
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


@np.errstate(all="ignore")
def _run(kernel: Kernel, arrays: list[Array]) -> None:
    results = kernel.run(*arrays)
    if not backend.on_cpu():
        jax.block_until_ready(results)


def _ranked(costs: Mapping[Key, Cost]) -> dict[Key, Cost]:
    return dict(sorted(costs.items(), key=lambda item: -item[1].seconds))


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
