"""`check_gradients`: probe a function, and describe the first fault."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from gradtape.testing.blame import culprit
from gradtape.testing.probes import Probe, Projection, Run, narrowed
from gradtape.testing.report import Curve, GradientCheckError, Report
from gradtape.testing.subject import Subject, checking, subject_of


def check_gradients(f: Callable[..., Any], *args: Any, order: int = 1) -> Report:
    """Check the derivatives of `f(*args)`, up to `order`, against finite differences.

    >>> print(gt.testing.check_gradients(lambda x: gt.sum(x * x), np.ones(3, np.float32)))
    right gradients, to order 1, for all 3 elements

    Every float or complex leaf of `args` is checked, and every trainable variable that `f` uses,
    for every leaf of the result. `f` runs in float64, with the same random draws each time, and
    no variable changes. Raises `GradientCheckError` unless the gradients are shown to be right.
    """
    if type(order) is not int or order < 1:
        raise ValueError(f"check_gradients: order is {order!r}; give an integer, 1 or more")
    rng = np.random.default_rng(0)
    with checking():
        subject, _ = subject_of(f, args)
        elements = sum(x.size for x in subject.point)
        measure_curve = partial(_curve_of_any_probe, subject)
        for current in range(1, order + 1):
            subject = subject.gradient(rng) if current > 1 else subject
            report = _first_fault(subject, current, rng)
            if report is not None:
                raise GradientCheckError(report)
    return Report("right", order, elements, measure_curve=measure_curve)


def _first_fault(subject: Subject, order: int, rng: np.random.Generator) -> Report | None:
    run = Run(subject, rng)
    if not (subject.point and run.results):
        lacking = "result" if subject.point else "argument or trainable variable"
        raise TypeError(
            f"check_gradients: the function has no float or complex {lacking}, so there is "
            "nothing to check; write 3.0 for 3, or use .astype(float)"
        )
    if not run.is_repeatable():
        note = "the function gives different results for the same arguments; draw with gt.random"
        return Report("undecided", order, note=note)
    found = None
    for projection, probe in run.failures():
        if probe.verdict == "wrong":  # which matters more than any kink that came before
            return _describe(*narrowed(projection, probe), order, rng)
        found = found or (projection, probe)
    for name, y in run.results.items():
        if nans := np.argwhere(np.isnan(y._read()))[:1].tolist():
            return Report("edge", order, note=f"{name}{nans[0] or ''} is NaN")
    return _describe(*narrowed(*found), order, rng) if found else None


def _describe(projection: Projection, probe: Probe, order: int, rng: np.random.Generator) -> Report:
    subject, y = projection.run.subject, projection.run.results[projection.name]
    index, part = _locate(subject.point[probe.position], probe.elements[0])
    if len(probe.elements) > 1:
        part = f" and {len(probe.elements) - 1} more, along a random direction"
    result, weight = f"a weighted sum of {projection.name}", 1.0
    if len(projection.live) == 1:
        place, which = _locate(y, projection.live[0])
        result = projection.name + (str(list(place)) if place else "") + which
        weight = float(projection.seed[projection.live[0]])
    estimate, slope = probe.estimate, probe.claim.slope
    return Report(
        probe.verdict,
        order,
        argument=subject.names[probe.position],
        index=index,
        result=result,
        analytical=slope / weight,
        numerical=estimate.value / weight,
        error=estimate.error / abs(weight),
        op=culprit(projection, probe, rng) if probe.verdict == "wrong" else None,
        note=part,
        measure_curve=partial(tuple, _curve(probe)),
    )


def _curve(probe: Probe) -> Curve:
    change, slope = probe.line.change, probe.claim.slope
    size = probe.claim.size(probe.estimate) or 1.0
    steps = (probe.line.length * 10.0 ** (-k / 2) for k in range(2, 27))
    return tuple((h, abs((change(h) - change(-h)) / (2 * h) - slope) / size) for h in steps)


def _curve_of_any_probe(subject: Subject) -> Curve:
    with checking():
        probes = Run(subject, np.random.default_rng(0)).probes()
        return next((_curve(probe) for probe in probes if probe.claim.scale), ())


def _locate(x: Any, offset: int) -> tuple[tuple[int, ...], str]:
    """Return the index of a number of a `Vector`, and which part of that element it is."""
    part = ""
    if x.dtype.kind == "c":
        offset, part = offset // 2, (" (real part)", " (imaginary part)")[offset % 2]
    return tuple(map(int, np.unravel_index(offset, x.shape))), part
