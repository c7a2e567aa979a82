"""Gradients that know which of their elements are live.

What `where` or an index did not select must contribute exactly nothing, even where the local
derivative is infinite or NaN: `where(x > 0, sqrt(x), 0)` has gradient 0 at -1. A zero that was
merely computed is different, and must not hide an infinity. So a gradient may carry a mask.

Gradient functions are linear in the upstream gradient, so they need not know. `record` hands each
op on a masked operand to that op's mask rule (see `gradients/masks.py`). An op without a rule
drops the mask, which can cost a NaN but never gives a wrong number.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any

from gradtape.tape.engine.op import Op
from gradtape.tape.table import ops
from gradtape.tape.tensor import Tensor

_MAX_DEFERRALS = 32


class Masked(Tensor):
    """A gradient that is zero outside of `live`, because nothing was selected there."""

    __slots__ = ("plain", "_live", "_deferrals")

    def __init__(self, plain: Tensor, live: Tensor | Callable[[], Any], *parents: Any) -> None:
        """If `live` is a function, it is called when the mask is needed. It may use `parents`."""
        self.plain = plain
        self._spec = plain._spec
        self._live = live
        self._deferrals: int = 1 + max(
            (x._deferrals for x in parents if isinstance(x, Masked)), default=0
        )
        if self._deferrals > _MAX_DEFERRALS:  # or a long chain of them would exhaust the stack
            self._live = self.live

    @property
    def live(self) -> Tensor:
        """A bool tensor of the gradient's shape."""
        if not isinstance(self._live, Tensor):
            self._live, self._deferrals = ops.broadcast_to(self._live(), self.shape), 0
        return self._live

    def _tensor(self) -> Tensor:
        return self.plain


def _nowhere() -> bool:
    return False


def dead(like: Tensor) -> Masked:
    """Return the gradient of a value that the target does not depend on."""
    return Masked(ops.zeros_like(like), _nowhere)


def is_dead(gradient: Tensor) -> bool:
    """Say whether a gradient is known to be `dead`, so that a rule can leave out its terms."""
    return type(gradient) is Masked and gradient._live is _nowhere


def plain(x: Any) -> Any:
    """Return `x` without its mask, if it has one."""
    return x.plain if type(x) is Masked else x


NONE, PLAIN, MASKED = range(3)
"""The form of a gradient, which is also the number of its parts: its value and its mask."""


def parts_of(gradient: Tensor | None, form: int = MASKED) -> list[Tensor]:
    """Take a gradient apart, keeping at most so many parts. Programs know only plain tensors."""
    if type(gradient) is Masked:
        return [gradient.plain, gradient.live] if form == MASKED else [gradient.plain]
    return [] if gradient is None else [gradient]


def whole(parts: Sequence[Tensor]) -> Any:
    return Masked(parts[0], parts[1]) if len(parts) == MASKED else parts[0] if parts else None


def flatten(gradients: Iterable[Tensor | None]) -> tuple[list[Tensor], list[int]]:
    """Return the parts of all these gradients, and the form of each."""
    split = list(map(parts_of, gradients))
    return [part for parts in split for part in parts], list(map(len, split))


def unflatten(parts: Iterable[Tensor], forms: Iterable[int]) -> list[Any]:
    rest = iter(parts)
    return [whole(list(islice(rest, form))) for form in forms]


MaskRule = Callable[[Op, Sequence[Any]], Any]
rules: dict[str, MaskRule] = {}
"""For each linear op, by name, the function that records it on masked operands."""


def record_masked(op: Op, operands: Sequence[Any]) -> Tensor:
    result: Tensor = rules.get(op.name, rules["*"])(op, operands)
    return result
