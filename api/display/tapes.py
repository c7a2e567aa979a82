"""A tape as a table of its operations."""

from __future__ import annotations

from gradtape.display.tables import Table, both_ends, table_of
from gradtape.display.text import constant, counted, listed
from gradtape.tape import ForwardOperation, GradientTape, Tensor
from gradtape.tape.operation import Operations


@table_of(GradientTape)
def _tape_table(tape: GradientTape) -> Table:
    if tape._recording.consumed:
        return Table("GradientTape, used up by its gradient; persistent=True keeps the operations")
    table = _operations_table(tape.operations)
    watched = counted(len(tape.watched_variables()), "watched variable")
    table.title = f"GradientTape{' (persistent)' * tape.persistent}: {table.title}, {watched}"
    return table


@table_of(Operations)
def _operations_table(operations: Operations) -> Table:
    makers = {id(y): operation for operation in operations for y in operation.outputs}

    def name_of(x: Tensor) -> str:
        if id(x) in operations.variables:
            return operations.variables[id(x)].name
        if id(x) not in makers:
            return constant(x) or str(x._spec)
        maker = makers[id(x)]
        index = [id(y) for y in maker.outputs].index(id(x))
        return maker.name + f":{index}" * (len(maker.outputs) > 1)

    def row(index: int) -> list[str]:
        operation = operations[index]
        skipped = set(operation.skip_input_indices)
        inputs = [
            f"({name_of(x)})" if position in skipped else name_of(x)
            for position, x in enumerate(operation.inputs)
        ]
        outputs = listed([str(y._spec) for y in operation.outputs], 2)
        return [str(index), operation.name, listed(inputs, 4), outputs, attrs(operation)]

    rows = both_ends(len(operations), row)
    headings = ["#", "name", "inputs", "outputs"] + ["attrs"] * any(r[4].strip("…") for r in rows)
    skips = any(operation.skip_input_indices for operation in operations)
    notes = ["Inputs in parentheses are skipped: they need no gradient."] * skips
    rows = [cells[: len(headings)] for cells in rows]
    return Table(counted(len(operations), "operation"), headings, rows, ["#"], notes)


def attrs(operation: ForwardOperation) -> str:
    """List the attrs that say something: those that are plain data, and are not switched off."""
    plain = (str, int, float, tuple, list)
    return ", ".join(
        f"{name}={value}"
        for name, value in operation.attrs.items()
        if (isinstance(value, plain) and value is not False) or name == "dtype"
    )
