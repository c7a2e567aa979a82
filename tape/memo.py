"""The backward pass of a whole tape, and its memo.

The route falls into stretches of built-in ops, and single ops with users' gradient functions.
Those may read Python state, so they run every time. A stretch is linked from its rules into one
program, appended to the trace as one op, and kept for the next tape of the same structure.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np

from gradtape.tape.backward import Adjoints, Route, accumulate, step_back
from gradtape.tape.engine import cold, sharded
from gradtape.tape.engine.cache import Cache
from gradtape.tape.engine.flush import flush, read
from gradtape.tape.engine.op import Kernel
from gradtape.tape.engine.program import Builder, picker
from gradtape.tape.engine.spec import Array, Spec
from gradtape.tape.engine.trace import thread
from gradtape.tape.masks import parts_of, plain, whole
from gradtape.tape.recording import Recording
from gradtape.tape.registry import GradientRegistry
from gradtape.tape.rules import Parts, sweep
from gradtape.tape.sections import Entry
from gradtape.tape.subprogram import call
from gradtape.tape.table import ops
from gradtape.tape.tensor import Operand, Tensor, wrap


class _Linked:
    """A stretch as one program: of the incoming adjoints' parts, then of the tape's values."""

    def __init__(self, stretch: _Stretch, incoming: dict[int, Parts]) -> None:
        builder = Builder([])
        adjoints: dict[int, Parts] = {
            place: [builder.add_input(part._spec) for part in parts]
            for place, parts in incoming.items()
        }
        slots: dict[int, int] = {}

        def slot_at(place: int, spec: Spec) -> int:
            if place not in slots:
                slots[place] = builder.add_input(spec)
            return slots[place]

        def appender(kernel: Kernel) -> Callable[..., Any]:
            append = partial(builder.append, kernel)
            return append if kernel.multiple else lambda *operands: append(*operands)[0]

        sweep(stretch.route, stretch.entries, adjoints, stretch.registry, slot_at, appender)
        self.call = cold.Call(builder.finish(slot for parts in adjoints.values() for slot in parts))
        self.pick_values = picker(list(slots))
        self.outgoing = [(place, len(parts)) for place, parts in adjoints.items()]


class _Stretch:
    """Consecutive entries of a route, all with built-in gradient functions."""

    def __init__(self, route: Route, entries: list[Entry], registry: GradientRegistry) -> None:
        self.route, self.entries, self.registry = route, entries, registry
        whole_route = len(entries) == len(route.entries)
        self._outputs = route.inner if whole_route else {p for e in entries for p in e[2]}
        self._linked: dict[Any, _Linked] = {}

    def step_back(self, values: list[Any], adjoints: Adjoints, at_once: bool) -> None:
        incoming: dict[int, Parts] = {
            place: parts_of(adjoints.pop(place))
            for place in sorted(adjoints.keys() & self._outputs)
        }
        if incoming:
            outgoing = (
                self._compute(values, incoming) if at_once else self._record(values, incoming)
            )
            for place, parts in outgoing.items():
                accumulate(adjoints, place, whole(parts))

    def _record(self, values: list[Any], incoming: dict[int, Parts]) -> dict[int, Parts]:
        key = (*incoming, *map(len, incoming.values()))
        linked = self._linked.get(key) or self._linked.setdefault(key, _Linked(self, incoming))
        operands = [part for parts in incoming.values() for part in parts]
        results = call(linked.call, (*operands, *linked.pick_values(values)))
        outgoing: dict[int, Parts] = {}
        start = 0
        for place, length in linked.outgoing:
            outgoing[place] = results[start : start + length]
            start += length
        return outgoing

    @np.errstate(all="ignore")
    def _compute(self, values: list[Any], incoming: dict[int, Parts]) -> dict[int, Parts]:
        def array_at(place: int, spec: Spec) -> Array:
            value = values[place]
            if type(value) is not Tensor:
                return spec.dtype.type(value)
            return value._source if type(value._source) is np.ndarray else cold.load(read(value))

        flush(thread.trace)
        arrays: dict[int, Parts] = {
            place: [cold.load(read(part)) for part in parts] for place, parts in incoming.items()
        }
        sweep(self.route, self.entries, arrays, self.registry, array_at, attrgetter("run"))
        return {place: list(map(wrap, parts)) for place, parts in arrays.items()}


_routes: Cache[tuple[Route, list[_Stretch | Entry]]] = Cache(budget=131_072)


def backward(
    recording: Recording,
    registry: GradientRegistry,
    targets: Sequence[Operand],
    seeds: Sequence[Tensor | None],
    sources: Sequence[Operand],
    nested: bool = False,
) -> list[Tensor | None]:
    """Return each source's gradient, or None. They keep their masks if the pass is `nested`."""
    adjoints: Adjoints = {}
    for target, seed in zip(targets, seeds):
        place = recording.places.get(id(target._tensor()))
        if place is not None and seed is not None:
            accumulate(adjoints, place, seed)
    places = [list(recording.places_of(source)) for source in sources]
    trace = thread.trace
    trace.depth += 1  # a tape that a gradient function opens does not start a new step
    try:
        _propagate(recording, adjoints, [p for own in places for p in own], registry, nested)
    finally:
        trace.depth -= 1
        trace.step_ended = True
    gradients = [_total(adjoints, own) for own in places]
    return gradients if nested else list(map(plain, gradients))


def _total(adjoints: Adjoints, places: list[int]) -> Tensor | None:
    """Add up the gradients of a source's values: a variable has one for each time it changed."""
    if len(places) == 1:
        return adjoints.get(places[0])
    terms = [adjoints[place] for place in places if place in adjoints]
    return reduce(ops.add, terms) if terms else None


def _propagate(
    recording: Recording,
    adjoints: Adjoints,
    sources: list[int],
    registry: GradientRegistry,
    nested: bool,
) -> None:
    """Carry `adjoints`, which start at the targets, back to the places in `sources`."""
    if not recording.sections:
        return
    if observer := thread.trace.observer:
        route = Route(recording.entries(), adjoints, sources, nested)
        observer.propagate(route, recording, adjoints, registry)
        return
    last, _ = recording.sections[-1]
    key = (last, tuple(adjoints), tuple(sources), registry.version, nested)
    known = _routes.get(key)
    at_once = False
    if known is None:
        route = Route(recording.entries(), adjoints, sources, nested)
        known = route, _split(route, registry)
        _routes.put(key, known, 8 + len(recording.values), last.shared)
        # A tape that is new may never come back, and then linking it would double its cost. Unless
        # something has to see the ops, its gradients are computed here and now.
        trace = thread.trace
        at_once = (
            trace.mode == "auto"
            and trace.depth == 1
            and not route.heavy
            and not (trace.readers or trace.tracing)
        )
        at_once &= not sharded.active  # op by op, it would gather the batch from its devices
    route, parts = known
    for part in parts:
        if isinstance(part, _Stretch):
            part.step_back(recording.values, adjoints, at_once)
        else:
            step_back(part, route, recording, adjoints, registry)


def _split(route: Route, registry: GradientRegistry) -> list[_Stretch | Entry]:
    kernels = {kernel for kernel, _, _ in route.entries}
    impure = {kernel for kernel in kernels if not registry.is_pure(kernel.op.name)}
    if not impure:
        return [_Stretch(route, route.entries, registry)]
    parts: list[_Stretch | Entry] = []
    for by_user, group in groupby(route.entries, lambda entry: entry[0] in impure):
        entries = list(group)
        parts += entries if by_user else [_Stretch(route, entries, registry)]
    return parts
