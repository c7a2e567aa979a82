"""`record`: the one function through which every op passes.

It computes nothing. It appends the op to the thread's trace (see `engine/trace.py`) and returns a
pending tensor. Tapes cost nothing here: they read the trace afterwards, in `recording.py`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from gradtape.tape import masks
from gradtape.tape.engine import backend
from gradtape.tape.engine.flush import flush, read
from gradtape.tape.engine.op import Op
from gradtape.tape.engine.spec import KINDS, SCALAR_SPECS, Array
from gradtape.tape.engine.trace import HOST_BYTES_CAP, Cell, Failure, Step, Trace, steps, thread
from gradtape.tape.table import ops
from gradtape.tape.tensor import Tensor, wrap

_known_step = steps.get


def record(op: Op, *operands: Any) -> Tensor:
    """Append `op` to the trace, and return its result."""
    trace = thread.trace
    log = trace.log
    key = [log[-1], op]  # then the slot of each operand, or its spec if it is new to the trace
    entries: list[Any] = []
    wide_integer = False
    try:
        for operand in operands:
            kind = type(operand)
            cell = None
            if kind is not Tensor:
                spec = SCALAR_SPECS.get(kind)
                if spec is not None:
                    key.append(spec)
                    entries.append(operand)
                    wide_integer |= kind is int and not 0 <= operand < 128
                    continue
                if isinstance(operand, Cell):
                    cell, operand = operand, operand._value
                elif kind is np.ndarray and operand.dtype in KINDS:
                    operand = from_host(operand)
                else:
                    trace.abandon_op()
                    return _record_converted(op, operands)
            if operand._source is trace:
                slot = operand._slot
                key.append(slot)
            elif (slot := trace.leaves.get(id(operand))) is not None:
                key.append(slot)
            else:
                if type(operand._source) in _NOT_ARRAYS:
                    _admit(operand, trace)
                slot = trace.leaves[id(operand)] = len(log) + len(entries)
                key.append(operand._spec)
                entries.append(operand)
            if cell is not None:
                trace.cells[slot] = cell

        step = _known_step(path := tuple(key)) or trace.extend(path)
        if wide_integer:
            _check_integers(step, operands)
        kernel = step.kernel
        results: Any = []
        for slot, spec in zip(step.results, kernel.outputs):
            result = Tensor()
            result._source, result._slot, result._spec = trace, slot, spec
            results.append(result)
        log += (*entries, *results, step)  # in one go, so that Ctrl-C cannot leave half an op
    except BaseException as error:
        trace.abandon_op()
        raise error.with_traceback(None)  # noqa: B904  (the engine's frames would not help)
    if len(log) > trace.cap:
        flush(trace)
    return results if kernel.multiple else result


record_many = cast(Callable[..., list[Tensor]], record)
"""`record`, as a type checker should see it for an op with a list of results."""

_NOT_ARRAYS = (Trace, Failure)


def from_host(array: Array) -> Tensor:
    """Make a tensor from a copy of a NumPy array, so that later writes to it change nothing."""
    trace = thread.trace
    trace.host_bytes += array.nbytes
    if trace.host_bytes > HOST_BYTES_CAP and not trace.tracing:
        trace.cap = 0
    return wrap(backend.host_copy(array))


def _record_converted(op: Op, operands: tuple[Any, ...]) -> Tensor:
    """Record an op whose operands include masked gradients, or lists and the like."""
    try:
        converted = [x if type(x) in SCALAR_SPECS else ops.operand(x) for x in operands]
    except (TypeError, ValueError) as error:
        raise type(error)(f"{op.name}: {error}") from None
    if any(type(x) is masks.Masked for x in converted):
        return masks.record_masked(op, converted)
    return record(op, *converted)


def _admit(tensor: Tensor, trace: Trace) -> None:
    """Let in a tensor that failed, or that is pending in another trace; or raise."""
    source = tensor._source
    # A sub-program may capture what is pending around it. Anything else has to have a value.
    if not (type(source) is Trace and source in trace.around):
        read(tensor)


def _check_integers(step: Step, operands: tuple[Any, ...]) -> None:
    for operand, spec in zip(operands, step.kernel.operands):
        if type(operand) is int:
            try:
                np.array(operand, spec.dtype if spec.kind in "iu" else float)
            except OverflowError:
                raise OverflowError(
                    f"{step.kernel.op.name}: the Python integer {operand} does not fit in "
                    f"{spec.dtype}; cast the tensor to a wider dtype"
                ) from None
