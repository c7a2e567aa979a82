"""`check_gradients` and `numerical_gradient`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import jax
import numpy as np

from gradtape.tape import no_grad
from gradtape.tape.engine.flush import execution
from gradtape.tape.engine.trace import thread
from gradtape.testing.blame import culprit
from gradtape.testing.differences import Line, best_estimate
from gradtape.testing.probes import Probe, Projection, Run, narrowed
from gradtape.testing.report import Curve, GradientCheckError, Report
from gradtape.testing.subject import Subject, as_vector, shaped_like, subject_of

_EPSILON = float(np.finfo(np.float64).eps)


@contextmanager
def _checking() -> Iterator[None]:
    # A check is over long before compiling would pay.
    mode: Any = "compiled" if thread.trace.mode == "compiled" else "immediate"
    with no_grad(), np.errstate(all="ignore"), execution(mode):
        yield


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
    with _checking():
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
        for index in np.argwhere(np.isnan(y._read()))[:1].tolist():
            return Report("edge", order, note=f"{name}{index or ''} is NaN")
    return found and _describe(*narrowed(*found), order, rng)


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
    with _checking():
        probes = Run(subject, np.random.default_rng(0)).probes()
        return next((_curve(probe) for probe in probes if probe.claim.scale), ())


def _locate(x: Any, offset: int) -> tuple[tuple[int, ...], str]:
    """Return the index of a number of a `Vector`, and which part of that element it is."""
    part = ""
    if x.dtype.kind == "c":
        offset, part = offset // 2, (" (real part)", " (imaginary part)")[offset % 2]
    return tuple(map(int, np.unravel_index(offset, x.shape))), part


def numerical_gradient(f: Callable[..., Any], *args: Any) -> Any:
    """Return the gradient of the sum of `f(*args)` by finite differences, in float64.

    >>> gt.testing.numerical_gradient(lambda x: x**3, np.array([1.0, 2.0])).numpy().round(8)
    array([ 3., 12.])

    It is nested like the argument, or is a tuple if there are several, with None for a leaf that
    is not a float. Each element gets its own step. At a kink it is the mean of the two slopes.
    """
    with _checking():
        subject, positions = subject_of(f, args)

        def values(*inputs: Any) -> Any:
            results = subject.function(*inputs).values()
            return np.concatenate([as_vector(y._read().real) for y in results] or [np.zeros(0)])

        centre = values(*subject.point)
        rounding = _EPSILON * float(np.abs(centre).max(initial=0))

        def slope(position: int, element: int, x: Any) -> float:
            def change(t: float) -> float:
                moved = subject.moved(position, t * (np.arange(len(x)) == element))
                return float((values(*moved) - centre).sum())

            return best_estimate(Line(change, rounding, abs(x[element]) or 1.0)).value

        def gradient(position: int) -> Any:
            x = as_vector(subject.point[position]._read())
            slopes = [slope(position, i, x) if np.isfinite(x[i]) else np.nan for i in range(len(x))]
            return shaped_like(subject.point[position], np.array(slopes, float))

        structure = jax.tree.structure(args)
        nest = structure.unflatten(
            gradient(positions[leaf]) if leaf in positions else None
            for leaf in range(structure.num_leaves)
        )
    return nest[0] if len(args) == 1 else nest
