"""What the gradient checker found."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, TypeAlias

from gradtape.tape.engine.displayed import Displayed
from gradtape.testing.differences import Verdict

Curve: TypeAlias = tuple[tuple[float, float], ...]

_HEADLINES = {
    "wrong": "wrong gradient",
    "kink": "the function has a kink or a jump here, so there is no derivative to check",
    "edge": "this is the edge of the function's domain, so there is no derivative to check",
    "undecided": "cannot decide: finite differences are too inexact here",
}
_REMEDIES = {
    "kink": "Move this element a little, and check again",
    "edge": "Check at a point where the function is finite on both sides",
    "undecided": "Look for a cast to float32, a large constant term or a saturated function, and "
    "check at a gentler point",
}


@dataclass(frozen=True, repr=False)
class Report(Displayed):
    """The verdict of a check. Unless that is "right", the rest is about the first fault."""

    verdict: Verdict
    order: int
    """The order of the derivative at fault, or the highest that was checked."""
    elements: int = 0
    """How many numbers the function was differentiated for."""
    argument: str = ""
    index: tuple[int, ...] | None = None
    result: str = ""
    """The element of the result that shows the fault."""
    analytical: float | None = None
    numerical: float | None = None
    error: float | None = None
    """How far `numerical` may be from the true derivative."""
    op: str | None = None
    """The op whose gradient function is at fault, if it could be told."""
    note: str = ""
    measure_curve: Callable[[], Curve] = field(default=tuple, compare=False)

    @cached_property
    def curve(self) -> Curve:
        """For a range of steps, the relative gap between central difference and the tape's slope.

        After a check that passed, the first use of this calls the function some 50 times more.
        """
        return self.measure_curve()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"measure_curve": partial(tuple, self.curve)}  # closures do not pickle

    def __str__(self) -> str:
        if self.verdict == "right":
            return f"right gradients, to order {self.order}, for all {self.elements} elements"
        if not self.argument:
            return f"cannot check: {self.note}"
        where = self.argument + (f" at index {self.index}" if self.index else "")
        lines = [
            _HEADLINES[self.verdict] + f" (order {self.order})" * (self.order > 1),
            f"  derivative of {self.result} for {where}{self.note}",
            f"  the tape gives:          {self.analytical:.10g}",
            f"  finite differences give: {self.numerical:.10g} +- {self.error:.1g}",
        ]
        if self.op:
            lines.append(
                f"The gradient function of {self.op} disagrees with its op. Fix that first"
            )
        elif self.verdict == "wrong":
            lines.append("Look for a value that leaves the tape, through .numpy() or .item()")
        else:
            lines.append(_REMEDIES[self.verdict])
        return "\n".join(lines)


class GradientCheckError(AssertionError):
    """A gradient is wrong, or could not be shown to be right. `report.verdict` says which."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report
