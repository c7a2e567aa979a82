"""The memo of backward passes.

Built-in gradient functions record the same ops whenever a tape has the same structure. So from
the second such tape on, they do not run: what they recorded is appended as one sub-program. Users'
gradient functions may read Python state, so they run every time, between memoised stretches.
"""

from __future__ import annotations

from collections.abc import Hashable
from itertools import groupby
from typing import Any

from gradtape.tape import masks
from gradtape.tape.backward import Adjoints, Route
from gradtape.tape.engine.cache import Cache
from gradtape.tape.engine.program import picker
from gradtape.tape.engine.trace import thread
from gradtape.tape.recording import Entry, Recording
from gradtape.tape.registry import GradientRegistry, PureFactory
from gradtape.tape.subprogram import Subprogram
from gradtape.tape.tensor import Tensor

Pattern = tuple[tuple[int, bool], ...]
"""The places that have an adjoint, each with whether it is masked."""


class _Stretch:
    """Consecutive entries of a route, all with built-in gradient functions."""

    def __init__(self, route: Route, entries: list[Entry]) -> None:
        self.route = route
        self.entries = entries
        self.specs = {
            place: spec
            for kernel, inputs, outputs in entries
            for place, spec in zip((*inputs, *outputs), kernel.operands + kernel.outputs)
        }
        self._pick_values = picker(list(self.specs))
        self._traced: dict[Pattern, tuple[Subprogram, Pattern]] = {}

    def run(self, values: list[Any], adjoints: Adjoints, registry: GradientRegistry) -> None:
        incoming = {place: adjoints.pop(place) for place in adjoints.keys() & self.specs.keys()}
        if not incoming:
            return
        pattern, tensors = _flatten(incoming)
        if pattern not in self._traced:
            self._traced[pattern] = self._trace(pattern, tensors, registry)
        subprogram, outgoing = self._traced[pattern]
        adjoints.update(_unflatten(outgoing, subprogram((*tensors, *self._pick_values(values)))))

    def _trace(
        self, pattern: Pattern, tensors: list[Tensor], registry: GradientRegistry
    ) -> tuple[Subprogram, Pattern]:
        outgoing: Pattern = ()

        def propagate(*stand_ins: Tensor) -> list[Tensor]:
            nonlocal outgoing
            adjoints = _unflatten(pattern, list(stand_ins[: len(tensors)]))
            values = dict(zip(self.specs, stand_ins[len(tensors) :]))
            self.route.propagate(self.entries, values, adjoints, registry, {})
            for entry in self.entries:  # these are final: sources that were intermediates
                for place in adjoints.keys() & entry.outputs:
                    adjoints[place] = masks.plain(adjoints[place])
            outgoing, results = _flatten(adjoints)
            return results

        specs = [tensor._spec for tensor in tensors] + list(self.specs.values())
        return Subprogram("the backward pass", propagate, specs), outgoing


def _flatten(adjoints: Adjoints) -> tuple[Pattern, list[Tensor]]:
    pattern, tensors = [], []
    for place, gradient in sorted(adjoints.items()):
        pattern.append((place, type(gradient) is masks.Masked))
        tensors += [gradient.plain, gradient.live] if type(gradient) is masks.Masked else [gradient]
    return tuple(pattern), tensors


def _unflatten(pattern: Pattern, tensors: list[Tensor]) -> Adjoints:
    remaining = iter(tensors)
    return {
        place: masks.Masked(next(remaining), next(remaining)) if masked else next(remaining)
        for place, masked in pattern
    }


class _Memo:
    """A route, and its stretches once it has been taken twice."""

    def __init__(self, route: Route) -> None:
        self.route = route
        self.taken = False
        self.parts: list[_Stretch | list[Entry]] | None = None

    def split(self, registry: GradientRegistry) -> list[_Stretch | list[Entry]]:
        def pure(entry: Entry) -> bool:
            return type(registry.factories.get(entry.kernel.op.name)) is PureFactory

        if self.parts is None:
            self.parts = [
                _Stretch(self.route, list(entries)) if is_pure else list(entries)
                for is_pure, entries in groupby(self.route.entries, pure)
            ]
        return self.parts


_memos: Cache[_Memo] = Cache(budget=65_536)


def _memo_for(
    recording: Recording, adjoints: Adjoints, sources: list[int], version: Hashable
) -> _Memo:
    question = (tuple(adjoints), tuple(sources), version)
    # The last section identifies the tape at once, but also depends on where flushes fell.
    quick_key = (recording.sections[-1][0], question)
    memo = _memos.get(quick_key)
    if memo is None:
        entries = recording.entries()
        key = (tuple(entries), question)
        memo = _memos.get(key) or _memos.put(
            key, _Memo(Route(entries, adjoints, sources)), 2 * len(entries)
        )
        _memos.put(quick_key, memo, len(recording.sections[-1][0].entries))
    return memo


def backpropagate(
    recording: Recording, adjoints: Adjoints, sources: list[int], registry: GradientRegistry
) -> None:
    """Carry `adjoints`, which start at the targets, back to the places in `sources`."""
    if not recording.sections:
        return
    memo = _memo_for(recording, adjoints, sources, registry.version)
    route, values, custom = memo.route, recording.values, recording.custom_gradients
    # Tracing costs more than it saves on a tape that never comes back.
    if not memo.taken and thread.trace.mode != "compiled":
        memo.taken = True
        route.propagate(route.entries, values, adjoints, registry, custom)
        return
    for part in memo.split(registry):
        if isinstance(part, _Stretch):
            part.run(values, adjoints, registry)
        else:
            route.propagate(part, values, adjoints, registry, custom)
