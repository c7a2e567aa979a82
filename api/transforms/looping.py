"""`scan`: a loop whose body is traced once."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jax

from gradtape import ops
from gradtape.ops.control.scanning import scan_rows, trace_step
from gradtape.ops.conversion import operand
from gradtape.tape import Tensor
from gradtape.tape.engine import spec_of
from gradtape.tape.engine.spec import SCALAR_SPECS
from gradtape.transforms.nests import OnLeaves, leaves_like, paths


def scan(
    f: Callable[[Any, Any], tuple[Any, Any]],
    init: Any,
    xs: Any = None,
    length: int | None = None,
    reverse: bool = False,
) -> tuple[Any, Any]:
    """Run `carry, y = f(carry, x)` for each `x` along axis 0 of `xs`, starting from `init`.

    Return the last carry, and the `y`s stacked. Without `xs`, give the `length`. `f` is traced
    once, so neither Python nor the compiler spends longer on a longer loop. It may draw random
    numbers and assign variables.

    >>> total, partial = gt.scan(lambda s, x: (s + x, s), 0.0, np.array([1.0, 2.0, 3.0]))
    >>> total.item(), partial.tolist()
    (6.0, [0.0, 1.0, 3.0])
    """
    stacks: list[Any] = list(map(operand, jax.tree.leaves(xs)))
    count = _length(xs, stacks, length)
    first = jax.tree.leaves(init)
    specs = [SCALAR_SPECS.get(type(x)) or operand(x)._spec for x in first]
    returned: list[Tensor] = []

    def checked(carry: Any, x: Any) -> Any:
        result = f(carry, x)
        if not (isinstance(result, tuple | list) and len(result) == 2):
            raise TypeError("scan: the function must return (carry, y); y may be None")
        returned[:] = map(ops.asarray, leaves_like("scan: carry", result[0], init, "init"))
        return result

    flat = OnLeaves(checked, (init, xs), range(len(first) + len(stacks)))
    step = trace_step(flat, specs, stacks)
    if any(spec.weak for spec in specs):  # a Python number takes the dtype that the loop gives it
        specs = [spec_of((), y.dtype) if s.weak else s for s, y in zip(specs, returned)]
        if tuple(specs) != step.script.program.input_specs[: len(specs)] or any(
            y._spec.weak for y in returned
        ):
            step = trace_step(flat, specs, stacks)
    for index, (spec, y) in enumerate(zip(specs, returned)):
        if (y.shape, y.dtype) != (spec.shape, spec.dtype):
            raise ValueError(
                f"scan: carry{paths(init)[index]} starts as {spec} and comes back as {y._spec}; "
                "give init the shape and dtype that the function returns"
            )
    carry = [ops.asarray(x, spec.dtype) for x, spec in zip(first, specs)]
    last, ys = flat.result.unflatten(scan_rows(step, carry, stacks, count, bool(reverse)))
    return last, ys


def _length(xs: Any, stacks: list[Tensor], length: int | None) -> int:
    if length is None and not stacks:
        raise ValueError("scan: there is nothing to scan over; give xs or length")
    if length is not None and (length < 0 or length != int(length)):
        raise ValueError(f"scan: length is {length}; it must be a whole number, 0 or more")
    expected = stacks[0].shape[:1] if length is None else (int(length),)
    for index, x in enumerate(stacks):
        if not x.shape or x.shape[:1] != expected:
            raise ValueError(
                f"scan: xs{paths(xs)[index]} has shape {x.shape}; every tensor of xs needs a first "
                f"axis of the loop's length{f', {expected[0]}' if expected else ''}"
            )
    return expected[0]
