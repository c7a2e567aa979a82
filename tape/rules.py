"""Built-in gradient functions as small programs, and the sweep that chains them.

A built-in gradient function records the same ops whenever its op has the same specs. So it runs
once, on stand-ins, and what it recorded is kept as a *rule*.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import count
from operator import call
from typing import Any, TypeAlias

from gradtape.tape.attrs import AttrBuilder
from gradtape.tape.backward import Route, input_gradients
from gradtape.tape.engine.cache import Cache
from gradtape.tape.engine.op import Kernel, kernel_for
from gradtape.tape.engine.program import picker
from gradtape.tape.engine.spec import BOOL, Spec, spec_of
from gradtape.tape.masks import MASKED, NONE, PLAIN, parts_of, unflatten
from gradtape.tape.operation import ForwardOperation
from gradtape.tape.registry import GradientRegistry
from gradtape.tape.sections import Entry
from gradtape.tape.subprogram import Subprogram
from gradtape.tape.table import definitions
from gradtape.tape.tensor import Tensor
from gradtape.tape.tracing import Tracing

Parts: TypeAlias = Sequence[Any]
"""A gradient as a program sees it: nothing, a value, or a value and its mask."""


class Rule:
    """An op's gradient function, as steps over a growing list of values.

    The list starts with the parts of the upstream gradients, then the forward values in `reads`.
    """

    def __init__(self, kernel: Kernel, forms: Sequence[int], registry: GradientRegistry) -> None:
        """`forms` has the fullest form that each input needs, then each upstream gradient's."""
        arity = len(kernel.operands)
        forward = kernel.operands + kernel.outputs
        upstream = [
            [spec, spec_of(spec.shape, BOOL)][:form]
            for spec, form in zip(kernel.outputs, forms[arity:])
        ]
        part_count = sum(map(len, upstream))
        lengths: list[int] = []

        def gradient_function(*stand_ins: Tensor) -> list[Tensor]:
            given, values = unflatten(stand_ins, forms[arity:]), list(stand_ins[part_count:])
            skipped = [index for index in range(arity) if forms[index] == NONE]
            attrs = AttrBuilder.of_op(kernel.op.attrs)
            operation = ForwardOperation(
                kernel.op.name, values[:arity], values[arity:], skipped, attrs
            )
            gradients = input_gradients(kernel, operation, given, registry)
            results = list(map(parts_of, gradients, forms))
            lengths.extend(map(len, results))
            return [part for parts in results for part in parts]

        specs = [*(spec for parts in upstream for spec in parts), *forward]
        traced = Subprogram(Tracing(f"the gradient of {kernel.op.name}", gradient_function, specs))
        program = traced.frozen()

        read = [index - part_count for index in traced.used if index >= part_count]
        self.reads = [
            (False, i, forward[i]) if i < arity else (True, i - arity, forward[i]) for i in read
        ]
        """Each forward value that is needed: whether it is an output, its index, and its spec."""
        listed = dict(zip([*range(part_count), *(part_count + i for i in read)], count()))
        position = {slot: listed[index] for slot, index in zip(program.inputs, traced.used)}
        appended = count(len(listed))
        self.steps = []
        for instruction in program.instructions:
            pick = picker([position[slot] for slot in instruction.operands])
            self.steps.append((instruction.kernel, pick))
            position.update(zip(instruction.results, appended))
        outputs = (position[slot] for slot in program.outputs)
        self.gradients = [
            (index, picker([next(outputs) for _ in range(length)]), _adders(forward[index]))
            for index, length in enumerate(lengths)
            if length
        ]
        """For each input that gets a gradient: its index, its parts, and how to accumulate them."""


@lru_cache(maxsize=1024)
def _adders(spec: Spec) -> list[Kernel]:
    """Return the kernels that add up values of a spec, and their masks."""
    return [kernel_for(definitions["Add"], (s, s)) for s in (spec, spec_of(spec.shape, BOOL))]


_rules: Cache[Rule] = Cache(budget=65_536)


def sweep(
    route: Route,
    entries: Sequence[Entry],
    adjoints: dict[int, Parts],
    registry: GradientRegistry,
    value_at: Callable[[int, Spec], Any],
    function_of: Callable[[Kernel], Callable[..., Any]],
) -> None:
    """Move adjoints back through entries with built-in gradients: `step_back`, many times over.

    It does not matter what the values are. `value_at` gives the one at a place of the tape, and
    `function_of(kernel)` is applied to some: arrays, to compute; or slots, to build a program.
    """
    # A mask is of no use to a gradient that goes no further.
    form_needed = (dict.fromkeys(route.wanted, PLAIN) | dict.fromkeys(route.masked, MASKED)).get
    version = registry.version
    for kernel, inputs, outputs in entries:
        key: list[Any] = [kernel, version]
        values: list[Any] = []
        for place in inputs:
            key.append(form_needed(place, NONE))
        for place in outputs:
            parts = adjoints.pop(place, ())
            if parts and place in route.sources:
                adjoints[place] = parts[:PLAIN]
            values += parts
            key.append(len(parts))
        if not values:
            continue
        rule = _rules.get(forms := tuple(key))
        if rule is None:
            rule = Rule(kernel, key[2:], registry)
            _rules.put(forms, rule, 8 + len(rule.steps))
        for is_output, index, spec in rule.reads:
            values.append(value_at(outputs[index] if is_output else inputs[index], spec))
        for step, pick in rule.steps:
            if step.multiple:
                values += function_of(step)(*pick(values))
            else:
                values.append(function_of(step)(*pick(values)))
        for index, pick, adders in rule.gradients:
            place, parts = inputs[index], pick(values)
            if place in adjoints:  # `map` stops at the shorter: a sum is masked if both terms are
                parts = tuple(map(call, map(function_of, adders), adjoints[place], parts))
            adjoints[place] = parts
