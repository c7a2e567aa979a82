"""Flushing: run what is pending in a trace, and hand the results to those who hold them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any

import numpy as np

from gradtape.tape.engine import backend, cold, hotness, sharded, stats
from gradtape.tape.engine.compact import Compact
from gradtape.tape.engine.launch import commit, launch
from gradtape.tape.engine.plan import Plan, plan_for, snapshot
from gradtape.tape.engine.salvage import rolled_back, run_past_failures
from gradtape.tape.engine.spec import Array
from gradtape.tape.engine.trace import PER_LOG, Away, Failure, Trace, Value, lock, thread

_NOT_YET = (Trace, Compact, Away)


@np.errstate(all="ignore")
def flush(trace: Trace) -> None:
    """Compute every pending value that is still held, and start an empty log."""
    if trace.observer and not trace.observer.flushing:
        trace.observer.flush(trace)
        return
    for reader in trace.readers:
        reader.catch_up()
    if len(trace.log) == 1:
        return
    current = thread.trace
    try:
        thread.trace = thread.aside
        with lock:
            _run(trace, plan_for(trace.log))
    finally:
        thread.trace = current


def start_step(trace: Trace) -> None:
    """Flush the previous step, so that each is a program of its own. Users never mark one."""
    # Across processes, what one has recorded alone must stay out of a step that all take.
    if (trace.step_ended or sharded.active) and not (trace.depth or trace.tracing):
        flush(trace)


def _run(trace: Trace, plan: Plan) -> None:
    if sharded.active and sharded.spans_devices(trace.log, plan):
        return _run_sharded(trace, plan)
    why_cold = hotness.why_cold(trace, plan)
    try:
        if why_cold is None:
            _run_compiled(trace, plan)
        else:
            results = plan.run_cold(trace.log, _leaf_arrays(trace.log, plan))
            _commit(trace, plan.pick_outputs(trace.log), results)
    except Exception as error:
        backend.unwrap_interrupt(error)
        _recover(trace, plan)
        if why_cold is None:  # op by op there was no error, so the fault is the compiler's
            plan.executable.function = None
            if trace.mode == "compiled":
                raise
            why_cold = plan.executable.failure = f"XLA failed on it: {error}"
    stats.note_run(plan, why_cold)


def _run_sharded(trace: Trace, plan: Plan) -> None:
    """Run a program that spans devices. No one device can run it op by op, so it fails whole."""
    try:
        _run_compiled(trace, sharded.prepare(trace, plan))
    except Exception as error:
        backend.unwrap_interrupt(error)
        for cell, value in rolled_back(trace, 0):
            cell._value = value
        failure = Failure(IndexError if type(error) is IndexError else RuntimeError, str(error))
        _commit(trace, plan.layout.pick_results(trace.log), repeat(failure))
        raise
    stats.note_run(plan, None)


def _leaf_arrays(log: list[Any], plan: Plan) -> list[Array]:
    return [
        read(leaf) if type(leaf._source) in _NOT_YET else leaf._source
        for leaf in plan.pick_leaves(log)
    ]


def _run_compiled(trace: Trace, plan: Plan) -> None:
    log = trace.log
    arrays, scalars = _leaf_arrays(log, plan), plan.pack_scalars(log)
    leaves, outputs = plan.pick_leaves(log), plan.pick_outputs(log)
    launch(plan.executable, leaves, arrays, scalars, outputs, _emptying(trace))


def _emptying(trace: Trace) -> Iterator[None]:
    """Return the iterator that starts a new log, for `commit` to run."""
    return map(setattr, repeat(trace), PER_LOG, trace.blank())


def _commit(trace: Trace, values: Iterable[Value], arrays: Iterable[Array]) -> None:
    commit(values, arrays, _emptying(trace))


def _recover(trace: Trace, plan: Plan) -> None:
    """After a failed run, keep what can be computed, undo what cannot, and raise the cause."""
    log = trace.log
    olds = [old for _, _, olds in trace.assignments for old in olds if type(old) is int]
    pending = {slot for slot in olds if log[slot]._source is trace}
    plan = Plan(log, plan.layout, sorted(pending.union(plan.outputs)))
    results, failed_at, failure = run_past_failures(plan, log, _leaf_arrays(log, plan))
    if failure is not None:
        for cell, value in rolled_back(trace, failed_at):
            cell._value = value
    _commit(trace, plan.pick_outputs(log), results)
    if failure is not None:
        raise failure.error() from None


def read(value: Value) -> Array:
    """Return a value's array, computing it if need be. The caller must not write to it."""
    source = value._source
    if type(source) is Trace:
        if source.tracing:
            raise RuntimeError(
                f"this tensor has no value: it stands for any {value._spec} while "
                f"{source.tracing} traces a function. Return it from that function and read it "
                "outside. To branch on it, use gt.where; to slice from it, x[t + gt.arange(n)]"
            )
        if source is thread.trace:
            flush(source)
        source = _borrow(value)
    if type(source) is Away:
        return backend.to_host(source.array)
    if type(source) is Compact:
        with np.errstate(all="ignore"):
            (source,) = source.expand.run(*[cold.load(part._source) for part in source.parts])
        value._source = source
    if type(source) is Failure:
        raise source.error()
    return source


def _borrow(value: Value) -> Array:
    """Compute a value that is pending in another trace, which its thread may be adding to."""
    if type(value._source) is not Trace:
        return value._source
    with lock, np.errstate(all="ignore"):
        trace = value._source
        if type(trace) is not Trace:
            return trace
        if value._slot not in trace.borrowed:
            log, plan = snapshot(trace.log)
            results, _, _ = run_past_failures(plan, log, _leaf_arrays(log, plan))
            trace.borrowed.update(zip(plan.outputs, results))
        return trace.borrowed[value._slot]
