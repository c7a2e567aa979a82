"""Look inside an op that runs a whole function, by running that function again op by op.

This happens only once a NaN that matters has been followed back to such an op.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gradtape.debugging.lineage import Node, Value
from gradtape.debugging.notes import Note, name_of
from gradtape.ops.control.scanning import state_positions
from gradtape.tape.engine import Program
from gradtape.tape.tracing import Script


def inside(node: Node, position: int, element: int) -> tuple[Value, int] | None:
    """Return the value inside an op, and its element, that became this NaN of one of its results.

    Return None if the op has no inside, or if the NaN does not come up when it runs op by op.
    """
    name, tracing = node.kernel.op.name, node.note.body
    found: tuple[Value, int] | None
    if tracing and name == "Scan":
        found = _in_scan(node, tracing.script, position, element)
    elif tracing and name == "Map":
        found = _in_map(node, tracing.script, position, element)
    elif program := (tracing.script if tracing else node.kernel.body):
        found = _run(node, program, node.operands, ())[position], element
    else:
        return None
    return found if found and _is_nan(*found) else None


def _is_nan(value: Value, element: int) -> bool:
    return bool(np.isnan(np.asarray(value.array).flat[element]))


def _run(
    outer: Node, body: Script | Program, inputs: Sequence[Value], within: tuple[str, ...]
) -> list[Value]:
    notes = outer.note.body.trace.notes if outer.note.body else {}
    values = dict(zip(body.inputs, inputs))
    for step in body.steps if isinstance(body, Script) else body.instructions:
        name = f"{name_of(step.kernel)} (in {outer.note.name})"
        note = notes.get(step.results.start) or Note(name, outer.note.lines, outer.note.forward)
        operands = [values[slot] for slot in step.operands]
        node = Node(step.kernel, note, operands, within + outer.within)
        values.update(zip(step.results, node.values(node.rerun([x.array for x in operands]))))
    return [values[slot] for slot in body.outputs]


def _row(stack: Value, row: int) -> Value:
    """Return one row of a value, which may itself be a row."""
    offset = (stack.row or 0) * len(stack.array)
    return replace(stack, array=stack.array[row], row=offset + row)


def _in_scan(node: Node, script: Script, position: int, element: int) -> tuple[Value, int]:
    attrs, tracing = node.kernel.op.attrs, node.note.body
    assert tracing is not None
    carried, stacked, count = attrs["carried"], attrs["stacked"], attrs["count"]
    state_in, state_out = state_positions(script.program, carried, stacked, len(tracing.written))
    wanted_row = None
    if position not in state_out:
        wanted_row, element = divmod(element, node.kernel.outputs[position].size // count)
    inputs = list(node.operands)
    for row in range(count)[:: -1 if attrs["reverse"] else 1]:
        for index in range(carried, carried + stacked):
            inputs[index] = _row(node.operands[index], row)
        outputs = _run(node, script, inputs, (f"iteration {row} of a scan",))
        if row == wanted_row:
            return [*outputs, *(inputs[index] for index in state_in)][position], element
        for before, after in zip(state_in, state_out):
            inputs[before] = outputs[after]
    return inputs[state_in[state_out.index(position)]], element


def _in_map(node: Node, script: Script, position: int, element: int) -> tuple[Value, int] | None:
    attrs = node.kernel.op.attrs
    rows = range(attrs["count"])
    if position not in attrs["summed"]:
        row, element = divmod(element, node.kernel.outputs[position].size // len(rows))
        rows = range(row, row + 1)
    if attrs["patched"]:  # a NaN that is left came from the careful forms
        position += len(script.outputs) // 2
    stacks, shared = node.operands[: attrs["stacked"]], node.operands[attrs["stacked"] :]
    for row in rows:
        within = f"row {row} of a Jacobian" if attrs["patched"] else f"example {row} of a vmap"
        value = _run(node, script, [*(_row(x, row) for x in stacks), *shared], (within,))[position]
        if _is_nan(value, element):
            return value, element
    return None
