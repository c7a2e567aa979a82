"""Which ops of a stretch of the trace a tape keeps, and how they are wired.

This is structure alone, with no tensors, so every tape that meets the same ops shares it. A tape
numbers the values that it keeps. Such a number is called a *place*, to tell it from a slot of the
trace.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeAlias

from gradtape.tape.engine.op import Kernel
from gradtape.tape.engine.program import picker
from gradtape.tape.engine.trace import Step, Value, steps_in

STOP_GRADIENT = "StopGradient"
ADOPTED = -1
"""In the stead of a place: the tensor is tracked from its first use, and gets a place then."""

Entry: TypeAlias = tuple[Kernel, tuple[int, ...], range]
"""A recorded op, with the places of its inputs and of its outputs."""


class Window:
    """The steps of a log from some slot on, and the tensors that they take from elsewhere."""

    def __init__(self, log: list[Any], start: int) -> None:
        self.steps = steps_in(log[start:])
        loaded = [slot for step in self.steps for slot, _ in step.loads]
        earlier = (
            {s for step in self.steps for s in step.operands if s < start} if start > 1 else ()
        )
        self.externals = [slot for slot in (*earlier, *loaded) if isinstance(log[slot], Value)]


class Section:
    """What one window adds to a recording, given which of its externals are tracked."""

    def __init__(self, steps: Iterable[Step], externals: dict[int, int | None], start: int) -> None:
        """`externals` gives each slot's place, or `ADOPTED`, or None if it is not tracked."""
        self.entries: list[Entry] = []
        self.adopted: list[tuple[int, int]] = []
        """The slot and the place of each external that is tracked from here on."""
        self.shared = False
        """Whether a later tape can end in this very section."""
        places = {slot: place for slot, place in externals.items() if place is not None}
        kept: list[int] = []  # the slot of each new place
        untracked = places.keys().isdisjoint
        end = start
        for step in steps:
            if untracked(step.operands):
                continue
            inputs = []
            for slot in step.operands:
                place = places.get(slot)
                if place is None or place == ADOPTED:
                    if place is not None:
                        places[slot] = end
                        self.adopted.append((slot, end))
                    kept.append(slot)
                    place = end
                    end += 1
                inputs.append(place)
            kernel, first, slot = step.kernel, end, step.results.start
            for spec in kernel.outputs:
                if spec.inexact and kernel.op.name != STOP_GRADIENT:
                    places[slot] = end
                kept.append(slot)
                slot += 1
                end += 1
            self.entries.append((kernel, tuple(inputs), range(first, end)))
        self.tracked = [place for place in places.values() if place >= start]
        self.pick_kept = picker(kept)
        self.pick_tracked = picker(self.tracked)


def descendants(entries: Iterable[Entry], places: Iterable[int]) -> set[int]:
    """Return these places, and every place that is computed from one of them."""
    reached = set(places)
    for _, inputs, outputs in entries:
        if not reached.isdisjoint(inputs):
            reached.update(outputs)
    return reached
