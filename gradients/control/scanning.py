"""The gradient of a scan is a scan the other way, which redoes each iteration from its carry."""

from __future__ import annotations

from gradtape import ops
from gradtape.gradients.control.bodies import pull_back, spread, used, wanted_inputs
from gradtape.ops.control.scanning import scan_rows, state_positions, trace_step
from gradtape.tape import ForwardOperation, Tensor, default_registry
from gradtape.tape.masks import Masked, flatten, plain, unflatten
from gradtape.tape.operation import GradientFunction


@default_registry.register("Scan")
def _scan(operation: ForwardOperation) -> GradientFunction:
    attrs, body, inputs = operation.attrs, operation.attachment, operation.inputs
    carried, program = attrs["carried"], body.tracing.script.program
    state, _ = state_positions(program, carried, attrs["stacked"], len(body.tracing.written))
    saved = slice(len(program.outputs), len(program.outputs) + len(state))
    # The inputs that differ between iterations, each with its stack of values.
    varying = dict(zip(state, operation.outputs[saved]))
    varying.update((i, inputs[i]) for i in range(carried, carried + attrs["stacked"]))

    # A carry hands gradients on, so it needs one even if its first value does not.
    handed_on = [i for i in range(carried) if inputs[i]._spec.inexact]
    others = [i for i in wanted_inputs(operation) if i >= carried]
    shared = [i for i in others if i not in varying or i in state]
    scanned = [i for i in others if i not in shared]

    def gradient(*upstream: Tensor) -> list[Tensor | None]:
        of_outputs = used(upstream[carried : len(program.outputs)])
        of_saved = used(upstream[saved][:carried])
        parts, forms = flatten([*of_outputs, *of_saved])
        masked = any(type(g) is Masked for g in used(upstream))
        connected: set[int] = set()

        def in_loop_form(g: Tensor) -> Tensor:
            if not masked:
                return ops.asarray(plain(g))
            return g if type(g) is Masked else Masked(g, lambda: True)

        first, carry_forms = flatten(in_loop_form(upstream[i]) for i in handed_on)
        totals = [ops.zeros_like(inputs[i]) for i in shared]

        def step_back(*values: Tensor) -> list[Tensor]:
            rest = iter(values)
            of_carry = dict(zip(handed_on, unflatten(rest, carry_forms)))
            sums = [next(rest) for _ in shared]
            own = dict(enumerate(inputs)) | {i: next(rest) for i in varying}
            rows = unflatten(rest, forms)
            seeds = [*map(of_carry.get, range(carried)), *rows[: len(of_outputs)]]
            wanted = handed_on + others
            found = dict(zip(wanted, pull_back(body, list(own.values()), wanted, seeds)))
            connected.update(i for i, g in found.items() if g is not None)

            def total(index: int, *terms: Tensor | None) -> Tensor:
                present = [g for g in (found[index], *terms) if g is not None]
                return sum(present[1:], present[0]) if present else ops.zeros_like(own[index])

            carry = [in_loop_form(total(i, rows[len(of_outputs) + i])) for i in handed_on]
            return [
                *flatten(carry)[0],
                *(plain(total(i, so_far)) for i, so_far in zip(shared, sums)),
                *(plain(total(i)) for i in scanned),
            ]

        carry, stacks = [*first, *totals], [*varying.values(), *parts]
        step = trace_step(step_back, [x._spec for x in carry], stacks)
        results = iter(scan_rows(step, carry, stacks, attrs["count"], not attrs["reverse"]))
        gradients = unflatten(results, carry_forms)
        gradients += [g if i in connected else None for i, g in zip(shared + scanned, results)]
        return spread(operation, handed_on + shared + scanned, gradients)

    return gradient
