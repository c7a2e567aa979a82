"""Find the op whose gradient function is at fault.

Two more tapes, a step to either side, give the rate at which every recorded value moves. A right
gradient function conserves `sum(gradient * rate)` from an op's outputs to its inputs.
"""

from __future__ import annotations

import numpy as np

from gradtape.tape import Tensor, default_registry
from gradtape.tape.backward import input_gradients
from gradtape.tape.registry import entered_registry
from gradtape.tape.sections import STOP_GRADIENT, Entry, descendants
from gradtape.testing.probes import Probe, Projection
from gradtape.testing.subject import Vector, as_vector, shaped_like, weights


def culprit(projection: Projection, probe: Probe, rng: np.random.Generator) -> str | None:
    """Return the name of the op that a wrong probe points to, if there is one."""
    subject, recording = projection.run.subject, projection.run.tape._recording
    offset = np.zeros_like(projection.run.vectors[probe.position])
    offset[probe.elements] = probe.direction * probe.estimate.step
    sides = [
        subject.taped(subject.moved(probe.position, s * offset))[0]._recording for s in (1, -1)
    ]
    entries = recording.entries()
    if any([e[1:] for e in side.entries()] != [e[1:] for e in entries] for side in sides):
        return None  # the function took another branch
    registry = entered_registry() or default_registry
    moving = descendants(entries, recording.places_of(subject.point[probe.position]))

    def movement(place: int) -> tuple[Vector, Vector]:
        """Return how far a value moves, and how much of that may be rounding."""
        right, left = (as_vector(side.values[place]._read()) for side in sides)
        return np.nan_to_num(right - left), np.nan_to_num(1e-15 * np.abs(right))

    def is_faulty(entry: Entry) -> bool:
        kernel, inputs, outputs = entry
        tensors = [p for p in inputs if isinstance(recording.values[p], Tensor)]
        operation = recording.operation(
            entry, {p for p in tensors if recording.values[p]._spec.inexact}
        )
        upstream = [
            shaped_like(y, weights(rng, as_vector(y._read()).size)).astype(y.dtype)
            if y._spec.inexact
            else None
            for y in operation.outputs
        ]
        try:
            gradients = input_gradients(kernel, operation, upstream, registry)
        except LookupError:  # an op without a gradient, off the path that the tape took
            return False
        balance = size = rounding = 0.0
        for sign, places, values in ((1, outputs, upstream), (-1, inputs, gradients)):
            for place, gradient in zip(places, values):
                if gradient is not None:
                    g, (moved, noise) = as_vector(gradient._read()), movement(place)
                    g, noise, moved = g[moved != 0], noise[moved != 0], moved[moved != 0]
                    balance += sign * g @ moved
                    size += np.abs(g * moved).sum()
                    rounding += np.abs(g) @ noise
        return not abs(balance) <= 1e-6 * size + 10 * rounding

    def suspicion(entry: Entry) -> int:
        """Users' rules come first, since what is inside a custom gradient does not count."""
        name = entry[0].op.name
        if not registry.is_pure(name):
            return 0
        return 2 if name == STOP_GRADIENT else 1

    for entry in sorted((e for e in entries if not moving.isdisjoint(e[1])), key=suspicion):
        if is_faulty(entry):
            op = entry[0].op
            return f"{op.name} of {op.attrs['function']}" if "function" in op.attrs else op.name
    return None
