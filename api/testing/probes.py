"""Probes: move some elements of one input in a random direction, and compare the two slopes.

One probe tests any number of elements at once, for one backward pass and four calls. Only when it
fails is the set halved, and halved again, down to the element at fault.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gradtape.tape import Tensor
from gradtape.tape.masks import Masked
from gradtape.tape.tensor import wrap
from gradtape.testing.differences import EPSILON, Claim, Estimate, Line, Verdict, judge
from gradtape.testing.subject import Subject, Vector, as_vector, shaped_like, weights

Indices = NDArray[np.intp]

_DECADES_PER_GROUP = 4
_MAX_PROBES = 150


@dataclass
class Probe:
    position: int
    elements: Indices
    direction: Vector
    line: Line
    claim: Claim
    verdict: Verdict
    estimate: Estimate


class Projection:
    """A weighted sum of the elements of one result, as a function of the subject's inputs."""

    def __init__(self, run: Run, name: str, seed: Vector) -> None:
        self.run, self.name = run, name
        self.value = as_vector(run.results[name]._read())
        # An infinite result, such as a masked logit, has no slope to check.
        self.live = np.flatnonzero(np.isfinite(self.value) & (seed != 0))
        self.seed = seed

    def gradients(self, factor: float = 1.0) -> list[Vector]:
        """Return the tape's answer, reached by way of a multiple of the seed."""
        y, seed = self.run.results[self.name], np.zeros_like(self.seed)
        seed[self.live] = factor * self.seed[self.live]
        upstream: Tensor = shaped_like(y, seed)
        if len(self.live) < len(seed):
            upstream = Masked(upstream, wrap(upstream._read() != 0))
        gradients = self.run.tape.gradient(y, self.run.subject.point, upstream, "zero")
        return [as_vector(gradient._read()) / factor for gradient in gradients]

    @functools.cached_property
    def claimed(self) -> list[Vector]:
        return self.gradients()

    @functools.cached_property
    def _rounded_otherwise(self) -> list[list[Vector]]:
        # Doubling is exact. A rule that it changes is not noisy, but not linear, and so wrong.
        if not all(map(np.array_equal, self.gradients(2.0), self.claimed)):
            return []
        return [self.gradients(factor) for factor in (0.7312, 1.1937, 1.6553)]

    def line(self, position: int, elements: Indices, direction: Vector) -> Line:
        x = self.run.vectors[position]
        offset = np.zeros_like(x)
        offset[elements] = direction
        seed, value = self.seed[self.live], self.value[self.live]

        def change(t: float) -> float:
            moved = self.run.subject.function(*self.run.subject.moved(position, t * offset))
            return float(seed @ (as_vector(moved[self.name]._read())[self.live] - value))

        length = float(np.abs(x[elements]).max()) or 1.0
        return Line(functools.cache(change), EPSILON * _norm(seed * value), length)

    def probe(self, position: int, elements: Indices, direction: Vector) -> Probe:
        terms = self.claimed[position][elements] * direction
        slope = float(terms.sum())

        def noise() -> float:
            others = (g[position][elements] * direction - terms for g in self._rounded_otherwise)
            return max(map(_norm, others), default=0.0)

        claim = Claim(
            slope,
            _norm(terms),
            tolerance=1e-7 if len(elements) > 1 else 1e-6,
            resolution=1e-3 / math.sqrt(len(elements)),
            overall=max(map(_norm, self.claimed)),
            noise=noise,
        )
        line = self.line(position, elements, direction)
        return Probe(position, elements, direction, line, claim, *judge(line, claim))


def _norm(x: Vector) -> float:
    """Return the length of the finite elements, without overflow or underflow."""
    x = np.abs(x[np.isfinite(x)])
    top = x.max(initial=0)
    return float(top and top * np.linalg.norm(x / top))


class Run:
    """A subject, called once under a tape."""

    def __init__(self, subject: Subject, rng: np.random.Generator) -> None:
        self.subject, self._rng = subject, rng
        self.vectors = [as_vector(x._read()) for x in subject.point]
        self.tape, self.results = subject.taped(subject.point)

    def is_repeatable(self) -> bool:
        again = self.subject.function(*self.subject.point)
        pairs = ((y._read(), again[name]._read()) for name, y in self.results.items())
        return all(
            np.allclose(a, b, rtol=1e-11, atol=1e-14 * _norm(as_vector(a)), equal_nan=True)
            for a, b in pairs
        )

    def failures(self) -> Iterator[tuple[Projection, Probe]]:
        """Yield a probe for each element that is not found right, as far as the budget goes."""
        for projection, position, elements in self._groups():
            probe = functools.partial(self._probe, projection, position)
            yield from ((projection, found) for found in _search(probe, elements))

    def probes(self) -> Iterator[Probe]:
        """Yield one probe for each result and each group of elements."""
        return (self._probe(*group) for group in self._groups())

    def _groups(self) -> Iterator[tuple[Projection, int, Indices]]:
        for name, y in self.results.items():
            count = as_vector(y._read()).size
            if not count:
                continue
            projection = Projection(self, name, weights(self._rng, count))
            for position, x in enumerate(self.vectors):
                for elements in _by_magnitude(x):
                    yield projection, position, elements

    def _probe(self, projection: Projection, position: int, elements: Indices) -> Probe:
        direction = weights(self._rng, len(elements)) if len(elements) > 1 else np.ones(1)
        return projection.probe(position, elements, direction)


def _by_magnitude(x: Vector) -> list[Indices]:
    """Group the finite elements of `x`, so that one step suits all of a group."""
    finite = np.flatnonzero(np.isfinite(x))
    sizes = np.abs(x[finite])
    top = sizes.max(initial=0) or 1.0
    groups = (np.log10(top) - np.log10(np.where(sizes > 0, sizes, top))) // _DECADES_PER_GROUP
    groups[sizes == 0] = -1
    return [finite[groups == group] for group in np.unique(groups)]


def _search(probe: Callable[[Indices], Probe], elements: Indices) -> Iterator[Probe]:
    todo, spent = [probe(elements)], 1
    while todo:
        current = todo.pop()
        if current.verdict == "right":
            continue
        if len(current.elements) == 1 or spent > _MAX_PROBES:
            yield current
            continue
        halves = list(map(probe, np.array_split(current.elements, 2)))
        spent += 2
        todo += sorted(halves, key=lambda half: half.verdict != "wrong")[::-1]


def narrowed(projection: Projection, probe: Probe) -> tuple[Projection, Probe]:
    """Narrow a failed probe down to one element of the result, if one fails in the same way."""
    best = projection, probe
    live = projection.live
    while len(live) > 1:
        for half in np.array_split(live, 2):
            seed = np.zeros_like(projection.seed)
            seed[half] = projection.seed[half]
            part = Projection(projection.run, projection.name, seed)
            found = part.probe(probe.position, probe.elements, probe.direction)
            if found.verdict == probe.verdict:
                best, live = (part, found), half
                break
        else:
            break
    return best
