"""The slope of a function of one number at 0, by finite differences that know their own error."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

Verdict: TypeAlias = Literal["right", "wrong", "kink", "edge", "undecided"]

EPSILON = math.ulp(1.0)

_RATIO = 2.625  # of two steps. With a power of 2, their rounding errors would often be alike.
_SAFETY = 4
_SHARP = 1e-7
"""An estimate this accurate, relative to the gradient's scale, ends the search."""


@dataclass(frozen=True)
class Estimate:
    """What two central differences say."""

    step: float
    value: float
    error: float
    bend: float
    """The slope on the right less the slope on the left, with the curvature taken out."""
    curvature: float
    rise: float
    """How far the function moved, over the smaller step."""

    @property
    def is_flat(self) -> bool:
        return abs(self.value) <= _SAFETY * self.error

    def allows(self, slope: float, slack: float = 0.0) -> bool:
        return abs(self.value - slope) <= _SAFETY * self.error + slack


@dataclass
class Line:
    """A function along one direction, as `change(t)`, which is 0 at `t = 0`."""

    change: Callable[[float], float]
    rounding: float
    """The least error that a value of the function has."""
    length: float
    """The size of the coordinates that move."""

    def estimate(self, step: float) -> Estimate:
        slopes, bends = [], []
        for h in (step * _RATIO, step):
            right, left = self.change(h), self.change(-h)
            slopes.append((right - left) / (2 * h))
            bends.append((right + left) / h)
        # Richardson's extrapolation: on a smooth function, these errors go as h**2 and as h.
        value = slopes[1] + (slopes[1] - slopes[0]) / (_RATIO**2 - 1)
        bend = bends[1] + (bends[1] - bends[0]) / (_RATIO - 1)
        error = abs(slopes[1] - slopes[0]) + abs(bend) + self.rounding / step
        curvature = max(0.0, abs(bends[1]) - 8 * self.rounding / step) / step
        return Estimate(step, value, error, bend, curvature, abs(right) + abs(left))

    def confirmed(self, estimate: Estimate) -> Estimate:
        """Repeat an estimate at nearby steps, in case noise made its error look small."""
        others = [self.estimate(estimate.step * factor) for factor in (0.71875, 1.40625)]
        errors = [max(other.error, abs(other.value - estimate.value)) for other in others]
        return replace(estimate, error=max(estimate.error, *errors))

    def small_steps(self) -> list[float]:
        return [_power_of_two(self.length) * 2.0**-k for k in (17, 23, 29, 35, 41)]

    def large_steps(self) -> Iterator[float]:
        """Yield steps for a noisy function, or for one that is far wider than its argument."""
        yield from (_power_of_two(self.length) * 2.0**-k for k in (14, 11, 8, 5))
        if self.length < 0.1:
            yield from (2.0**-k for k in (41, 29, 23, 17, 11, 5) if 2.0**-k > self.length / 32)

    def huge_steps(self) -> Iterator[float]:
        """Yield steps for a nearly linear function whose slope is lost in its value."""
        return (_power_of_two(max(self.length, 1)) * 2.0**k for k in range(2, 120, 10))


def _power_of_two(x: float) -> float:
    return 2.0 ** math.floor(math.log2(x))


@dataclass
class Claim:
    """What the tape says that a slope is."""

    slope: float
    scale: float
    """The size of the terms that add up to it."""
    tolerance: float
    resolution: float
    """Differences must be this accurate to count. Like the tolerance, it is relative to scale."""
    overall: float
    """The scale of the whole gradient."""
    noise: Callable[[], float]
    """Measures the rounding error of `slope`."""

    def size(self, estimate: Estimate) -> float:
        return max(self.scale, abs(estimate.value))

    def fits(self, estimate: Estimate) -> bool:
        slack = self.tolerance * self.size(estimate)
        return estimate.allows(self.slope, slack) or estimate.allows(
            self.slope, slack + _SAFETY * self.noise()
        )

    def is_tested_by(self, estimate: Estimate, accuracy: float) -> bool:
        return estimate.error < accuracy * self.size(estimate)


def judge(line: Line, claim: Claim) -> tuple[Verdict, Estimate]:
    """Say whether a claim is right, and return the estimate that tells most."""
    tried: list[Estimate] = []

    def settles(step: float) -> bool:
        estimate = line.estimate(step)
        if claim.is_tested_by(estimate, claim.resolution) and not claim.fits(estimate):
            estimate = line.confirmed(estimate)
        near = (e for e in tried if e.step <= line.length and math.isfinite(e.error))
        if step > line.length and not (
            claim.fits(estimate) or all(e.allows(estimate.value) for e in near)
        ):
            return False  # from afar, a staircase looks like a slope
        tried.append(estimate)
        # A function can look flat only because the step vanished in one of its intermediates.
        telling = claim.fits(estimate) or not estimate.is_flat
        return telling and claim.is_tested_by(estimate, _SHARP)

    def verdict(estimate: Estimate) -> tuple[Verdict, Estimate]:
        return "right" if claim.fits(estimate) else "wrong", estimate

    if any(map(settles, line.small_steps())):
        return verdict(tried[-1])
    if not any(math.isfinite(estimate.error) for estimate in tried):
        return "edge", tried[-1]
    if _is_kink(line, *tried[1:4]):
        return "kink", tried[2]
    if any(map(settles, line.large_steps())):
        return verdict(tried[-1])

    finite = sorted((e for e in tried if math.isfinite(e.error)), key=lambda e: e.error)
    usable = [e for e in finite if claim.is_tested_by(e, claim.resolution)]
    if usable:
        return verdict(next((e for e in usable if not e.is_flat), usable[0]))
    best = finite[0]
    if not math.isfinite(claim.slope):
        return "wrong" if best.is_flat and _is_still(line, best, claim) else "edge", best
    if not claim.fits(best):
        return "undecided", best
    if claim.scale and any(map(settles, line.huge_steps())) and best.allows(tried[-1].value):
        return verdict(tried[-1])
    # Both say "about zero", and neither can say more. That is enough if it is small change.
    context = max(claim.overall, best.curvature * line.length)
    negligible = claim.scale <= max(_SHARP * context, 100 * claim.noise())
    if (negligible and _is_still(line, best, claim)) or best.error < _SHARP * context:
        return "right", best
    return "undecided", best


def _is_kink(line: Line, *estimates: Estimate) -> bool:
    """Say whether the slope or the value jumps by the same amount, however small the step."""
    bends, rises = [e.bend for e in estimates[:2]], [e.rise for e in estimates]
    bent = abs(bends[1]) > 100 * line.rounding / estimates[1].step and estimates[1].rise > 0
    broken = rises[0] > max(1e-9, 1e6 * line.rounding)
    return (bent and math.isclose(*bends, rel_tol=0.02)) or (
        broken and math.isclose(min(rises), max(rises), rel_tol=0.02)
    )


def _is_still(line: Line, estimate: Estimate, claim: Claim) -> bool:
    """Say whether a flat estimate is that of a flat function, and not merely a poor one."""
    return estimate.error <= max(1e-6 * max(1, claim.overall), 1e4 * line.rounding / estimate.step)


def best_estimate(line: Line) -> Estimate:
    """Return the most accurate estimate, when there is no claim to test."""
    tried = []
    for step in (*line.small_steps(), *line.large_steps()):
        tried.append(line.estimate(step))
        if tried[-1].error < _SHARP * abs(tried[-1].value):
            return tried[-1]
    if _is_kink(line, *tried[1:4]):
        return tried[2]
    finite = [e for e in tried if math.isfinite(e.error)] or tried
    sloping = [e for e in finite if e.error < 1e-3 * abs(e.value)]
    return min(sloping or finite, key=lambda e: e.error)
