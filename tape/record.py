"""`record`: the one function through which every op passes.

It computes nothing. It appends the op to the thread's trace (see `engine/trace.py`) and returns a
pending tensor. Tapes cost nothing here: they read the trace afterwards, in `recording.py`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from gradtape.tape import masks
from gradtape.tape.engine import staging
from gradtape.tape.engine.compact import Compact
from gradtape.tape.engine.flush import flush, read
from gradtape.tape.engine.op import Kernel, Op
from gradtape.tape.engine.spec import KINDS, SCALAR_SPECS, Array
from gradtape.tape.engine.trace import HOST_BYTES_CAP, Failure, Step, Trace, steps, thread
from gradtape.tape.scalar import Scalar, settled
from gradtape.tape.table import ops
from gradtape.tape.tensor import Tensor, wrap
from gradtape.tape.variable import Variable

_known_step = steps.get
_FLOAT, _INT = SCALAR_SPECS[float], SCALAR_SPECS[int]
_NOT_ARRAYS = (Trace, Failure, Compact)
_ABSENT: Any = object()


def record(op: Op | Kernel, x: Any = _ABSENT, y: Any = _ABSENT, *more: Any) -> Tensor:
    """Append `op` to the trace, and return its result.

    This is `record_all`, written out for the common case: one or two operands, each a Python
    number, or a tensor or variable that the trace has met. That takes a third of the time.
    """
    if more:
        return _record_one(op, (x, y, *more))
    trace = thread.trace
    log = trace.log
    previous = log[-1]
    first: Any
    second: Any
    scalars: tuple[float, ...] = ()
    if type(x) is Tensor:
        first = x._slot if x._source is trace else trace.leaves.get(id(x))
    elif type(x) is float:
        first, scalars = _FLOAT, (x,)
    elif (
        type(x) is not Variable
        or trace.overlay
        or (first := trace.leaves.get(id(x._value))) not in trace.cells
    ):
        first = None
    if first is None:
        return _record_one(op, () if x is _ABSENT else (x,) if y is _ABSENT else (x, y))
    key: tuple[Any, ...]
    if y is _ABSENT:
        key = previous, op, first
    else:
        if type(y) is Tensor:
            second = y._slot if y._source is trace else trace.leaves.get(id(y))
        elif type(y) is float:
            second, scalars = _FLOAT, scalars + (y,)  # noqa: RUF005 (unpacking is slower)
        elif type(y) is int and 0 <= y < 128:  # which every dtype can hold
            second, scalars = _INT, scalars + (y,)  # noqa: RUF005
        elif (
            type(y) is not Variable
            or trace.overlay
            or (second := trace.leaves.get(id(y._value))) not in trace.cells
        ):
            second = None
        if second is None:
            return _record_one(op, (x, y))
        key = previous, op, first, second
    step = _known_step(key) or trace.extend(log, key)
    if step.spec is None:
        return _record_one(op, (x,) if y is _ABSENT else (x, y))
    result = Tensor()
    result._source = trace
    result._slot = step.slot
    result._spec = step.spec
    entries = scalars + (result, step)  # noqa: RUF005
    if trace.log[-1] is not previous:  # a signal handler or a finalizer has recorded meanwhile
        return record(op, x, y)
    trace.log += entries
    if step.slot > trace.cap:
        flush(trace)
    return result


record_many = cast(Callable[..., list[Tensor]], record)
"""`record`, as a type checker should see it for an op with a list of results."""


def record_all(op: Op | Kernel, operands: Sequence[Any]) -> Any:
    """Append an op with any operands, and return its result, or its list of results."""
    trace = thread.trace
    log, leaves, overlay = trace.log, trace.leaves, trace.overlay
    previous = log[-1]
    key = [previous, op]  # then the slot of each operand, or its spec if it is new to the trace
    entries: list[Any] = []  # what the log gains
    end = previous.results.stop + 1
    new_leaves: dict[int, int] = {}
    cells: dict[int, Variable] = {}
    wide_integer = False
    for operand in operands:
        kind = type(operand)
        if kind is Tensor:
            tensor = operand
        elif kind is Variable or (kind not in SCALAR_SPECS and isinstance(operand, Variable)):
            tensor = overlay.value_of(operand) if overlay else operand._value
        elif kind in SCALAR_SPECS:
            key.append(SCALAR_SPECS[kind])
            entries.append(operand)
            if kind is int and not 0 <= operand < 128:
                wide_integer = True
            continue
        elif kind is np.ndarray and operand.dtype in KINDS:
            tensor = operand = from_host(operand)
        else:
            return _record_converted(op, operands)
        if tensor._source is trace:
            slot = tensor._slot
            key.append(slot)
        elif slot := leaves.get(identity := id(tensor)) or new_leaves.get(identity):
            key.append(slot)
        else:
            if type(tensor._source) in _NOT_ARRAYS:
                _admit(tensor, trace)
            slot = new_leaves[identity] = end + len(entries)
            key.append(tensor._spec)
            entries.append(tensor)
        if tensor is not operand:
            cells[slot] = operand
    if trace.log is not log or log[-1] is not previous:  # admitting an operand changed the trace
        return record_all(op, operands)
    step = _known_step(path := tuple(key)) or trace.extend(log, path)
    if wide_integer:
        _check_integers(step, operands)

    results = []
    slot = step.results.start
    for spec in step.kernel.outputs:
        result = Tensor()
        result._source = trace
        result._slot = slot
        result._spec = spec
        results.append(result)
        slot += 1
    entries += results
    entries.append(step)
    if trace.log is not log or log[-1] is not previous:  # as in `record`
        return record_all(op, operands)
    log += entries  # in one go, so that Ctrl-C cannot leave half an op
    leaves |= new_leaves
    trace.cells |= cells
    if slot > trace.cap:
        flush(trace)
    return results if step.kernel.multiple else result


_record_one: Callable[[Op | Kernel, Sequence[Any]], Tensor] = record_all


def from_host(array: Array) -> Tensor:
    """Make a tensor from a copy of a NumPy array, so that later writes to it change nothing."""
    return counted(wrap(staging.host_copy(array)))


def counted(copy: Tensor) -> Tensor:
    """Note a copy that the log may keep alive, or a loop that never reads would pile them up."""
    trace = thread.trace
    if len(trace.log) > 1 and not trace.tracing:
        trace.host_bytes += copy._spec.nbytes
        if trace.host_bytes > HOST_BYTES_CAP:
            trace.cap = 0
    return copy


def _record_converted(op: Op | Kernel, operands: Sequence[Any]) -> Any:
    """Record an op whose operands include masked gradients, or lists and the like."""
    if not isinstance(op, Op):  # a kernel has settled on its dtypes, and knows no masks
        return record_all(op, [x.plain if hasattr(x, "plain") else x for x in operands])
    try:
        converted = [x if type(x) in SCALAR_SPECS else ops.operand(x) for x in operands]
    except (TypeError, ValueError) as error:
        raise type(error)(f"{op.name}: {error}") from None
    if Scalar in map(type, converted):
        converted = settled(op, converted)
    if any(type(x) is masks.Masked for x in converted):
        return masks.record_masked(op, converted)
    return record_all(op, converted)


def _admit(tensor: Tensor, trace: Trace) -> None:
    """Let in a tensor that has no array, or raise if it has failed."""
    source = tensor._source
    if type(source) is Compact:
        # Its expansion joins the program, whose passes may then do without it.
        if not (trace.readers or trace.tracing):
            (pending,) = record_all(source.expand, [wrap(part._source) for part in source.parts])
            if pending._source is trace:
                tensor._slot, trace.log[pending._slot] = pending._slot, tensor
            tensor._source = pending._source
    # A sub-program may capture what is pending around it. Anything else has to have a value.
    elif source not in trace.around:
        read(tensor)


def _check_integers(step: Step, operands: Sequence[Any]) -> None:
    for operand, spec in zip(operands, step.kernel.operands):
        if type(operand) is int:
            try:
                np.array(operand, spec.dtype if spec.kind in "iu" else float)
            except OverflowError:
                raise OverflowError(
                    f"{step.kernel.op.name}: the Python integer {operand} does not fit in "
                    f"{spec.dtype}; cast the tensor to a wider dtype"
                ) from None
