"""One run of a compiled program: which buffers it may take over, and storing what it gives."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Sequence
from itertools import chain, repeat, starmap
from sys import getrefcount
from typing import Any

import jax
import numpy as np

from gradtape.tape.engine import backend
from gradtape.tape.engine.compiled import Executable
from gradtape.tape.engine.program import picker
from gradtape.tape.engine.spec import Array
from gradtape.tape.engine.trace import Value


def _most_holders(leaves: Sequence[Value], arrays: list[Array], pick: Any) -> int:
    """Count the references to the picked leaves and to their arrays, where there are most."""
    return max(map(getrefcount, pick(leaves))) + max(map(getrefcount, pick(arrays)))


def _holders_when_unshared() -> int:
    owner = [Value()]  # the log, or a cell
    owner[0]._source = object()
    return _most_holders(list(owner), [owner[0]._source], picker([0]))


_UNSHARED = _holders_when_unshared()


def launch(
    executable: Executable,
    leaves: Sequence[Value],
    arrays: list[Array],
    scalars: list[Array],
    outputs: Sequence[Value],
    afterwards: Iterable[None],
) -> None:
    """Run a program on the leaves' arrays, give the outputs theirs, and exhaust `afterwards`."""
    assert executable.function is not None
    _, check_before, check_after = executable.checked
    with backend.own_scope():
        # A buffer is donated only if nothing but its owner can reach it, and only to a program
        # that has worked before on the same kinds of array: on others, JAX runs Python code that
        # Ctrl-C could interrupt. Otherwise a copy is donated.
        kinds = tuple(map(type, arrays))
        if kinds not in executable.proven or (
            executable.donated
            and _most_holders(leaves, arrays, executable.pick_donated) != _UNSHARED
        ):
            _prepare(executable, leaves, arrays, kinds in executable.proven)
            kinds = tuple(map(type, arrays))
        arrays += scalars
        results: Iterable[Any]
        if check_before:
            check_before(arrays)
        if check_after:
            *results, evidence = executable.function(*arrays)
            check_after(evidence)
        elif not executable.proven:
            # XLA reports a failure, such as a lack of memory, only to one who waits.
            results = jax.block_until_ready(executable.function(*arrays))
        else:
            results = chain.from_iterable(starmap(executable.function, [arrays]))
        if executable.compaction.expansions:
            receivers, compacts = executable.compaction.receivers(outputs)
            values = [*executable.in_order(receivers), *map(outputs.__getitem__, compacts)]
            commit(values, chain(results, compacts.values()), afterwards)
        else:
            commit(executable.in_order(outputs), results, afterwards)
    executable.proven.add(kinds)
    executable.runs += 1


def _prepare(
    executable: Executable, leaves: Sequence[Value], arrays: list[Array], proven: bool
) -> None:
    """Put copies in `arrays` for what cannot be donated as it is."""
    donated = set(executable.donated)
    for position in range(len(leaves)):
        shared = _most_holders(leaves, arrays, picker([position])) != _UNSHARED
        if position in donated:
            if shared or not proven:
                arrays[position] = backend.device_copy(arrays[position])
        elif shared and not executable.proven and isinstance(leaves[position]._source, _ON_HOST):
            # It outlives this run, as a frozen weight does, so it is sent once and for all.
            arrays[position] = leaves[position]._source = jax.device_put(arrays[position])


_ON_HOST = (np.ndarray, np.generic)


def commit(values: Iterable[Value], arrays: Iterable[Array], afterwards: Iterable[None]) -> None:
    """Give each value its array and then exhaust `afterwards`, all or nothing.

    Python runs signal handlers between bytecodes, so Ctrl-C in a `for` loop could strike after
    XLA has consumed the old weights and before the new ones are stored. Here one C-level loop
    makes the call (when `arrays` is lazy), stores the results and does what follows.
    """
    deque(chain(map(setattr, values, repeat("_source"), arrays), afterwards), maxlen=0)
