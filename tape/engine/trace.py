"""The trace: the ops that a thread has asked for and that have not run yet.

A trace is one flat list, its *log*. Recording an op appends the operands that are new to the
trace, then the op's results, then a `Step` that describes the op. A position in the log is a
*slot*. After `y = sin(x) * 2.0`:

    slot   0      1   2        3     4     5   6
    log    START  x   sin(x)   Step  2.0   y   Step

Steps are shared. They form a trie, in which the key of a step is the step before it, the op, and
the slot or spec of each operand. So an op on a known path costs one dictionary look-up, shape
checks included, and the last step of a log identifies the whole program.
"""

from __future__ import annotations

import os
import sys
import threading
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from gradtape.tape.engine.cache import Cache
from gradtape.tape.engine.op import Op, kernel_for
from gradtape.tape.engine.program import Instruction
from gradtape.tape.engine.spec import Array, Spec

# A trace is flushed once it passes one of these caps. An op takes two or three slots. A tape
# keeps its values alive anyway, so with one open a flush would only cut the step in two.
SLOT_CAP = 8_192
SLOT_CAP_WITH_READER = 131_072
HOST_BYTES_CAP = 256 << 20


class Value:
    """The engine's view of a tensor."""

    __slots__ = ("_source", "_slot", "_spec", "__weakref__")

    _source: Any
    """Its array; or the `Trace` in which it is pending; or the `Failure` that befell it."""
    _slot: int
    """Its place in that trace's log."""
    _spec: Spec


class Cell:
    """The engine's view of a variable."""

    __slots__ = ("_value", "__weakref__")

    _value: Any


@dataclass(frozen=True)
class Failure:
    """Stands in for the array of a value that could not be computed."""

    kind: type[Exception]
    message: str

    def error(self) -> Exception:
        return self.kind(self.message)


@dataclass(frozen=True)
class Away:
    """Stands in for an array that is kept on another device, and fetched for each use."""

    array: Array


@dataclass(eq=False, slots=True)
class Step(Instruction):
    """An instruction whose slots are positions in a log, and a node of the trie."""

    loads: Sequence[tuple[int, Spec]]
    """The operands that entered the log with this step, and their specs."""
    shared: bool
    """Whether it is in the trie. If not, no later log has it, and nothing about it is cached."""
    slot: int
    spec: Spec | None
    """Those of its result, if it has just one. Having them at hand saves `record` a tenth."""


class Reader(Protocol):
    """Something that follows a trace, as a gradient tape does."""

    def catch_up(self) -> None:
        """Take what is wanted from the log, which is about to be dropped."""


class _Start:
    results = range(0)
    shared = True


START = _Start()
steps: Cache[Step] = Cache(budget=65_536)


class Trace:
    """The pending ops of one thread, or the ops of a sub-program that is being traced."""

    __slots__ = (
        "log", "leaves", "cells", "assignments", "borrowed", "cap", "host_bytes", "step_ended",
        "new_steps", "epoch", "mode", "readers", "depth", "scope", "tracing", "around",
        "overlay", "pauses", "paused", "attached", "observer", "notes",
    )  # fmt: skip

    log: list[Any]
    leaves: dict[int, int]
    """The slot of each value that came from outside the trace, by `id`."""
    cells: dict[int, Any]
    """The cell that each slot was read from, if any."""
    assignments: list[tuple[int, Sequence[Cell], list[Any]]]
    """For each assignment: where in the log, to which cells, and their old slots or values."""
    borrowed: dict[int, Array]
    """Results that were computed early, for another thread."""
    cap: int
    host_bytes: int
    step_ended: bool
    """True once the log holds a tape's work or an update: the next tape then starts a new step."""
    new_steps: int
    epoch: int
    """How many logs came before this one."""

    def __init__(self, tracing: str | None = None) -> None:
        self.tracing = tracing
        """The name of what is tracing a sub-program here. Such a trace never runs."""
        self.around: list[Trace] = []
        """The traces whose pending values it may capture."""
        self.mode = "auto"
        self.observer: Any = thread.trace.observer if tracing else None
        """What is shown each op, in a block of `gradtape.debugging`."""
        self.notes: dict[int, Any] = {}
        """What it noted about each op of a sub-program, by its first result's slot."""
        # The engine only carries the next few, for `gradtape.tape`.
        self.overlay: Any = None
        self.pauses = 0
        """How many `no_grad` and `stop_recording` blocks are open."""
        self.paused: set[int] = set()
        """The slots of a sub-program that were filled under `no_grad`."""
        self.attached: dict[int, Any] = {}
        """What came with an op of a sub-program, for its gradient, by its first result's slot."""
        self.scope = ""
        self.readers: list[Any] = []
        self.depth = 0
        """How many tapes and backward passes are under way."""
        self.epoch = 0
        for name, value in zip(PER_LOG, self.blank()):
            setattr(self, name, value)

    def blank(self) -> tuple[Any, ...]:
        """Return what the attributes named in `PER_LOG` are for an empty log."""
        return [START], {}, {}, [], {}, self._cap(), 0, False, 0, self.epoch + 1

    def _cap(self) -> int:
        if self.observer:
            return 0
        if self.tracing:
            return sys.maxsize
        if self.mode == "immediate":
            return 0
        return SLOT_CAP_WITH_READER if self.depth else SLOT_CAP

    def set_mode(self, mode: str) -> None:
        self.mode = mode
        self.cap = self._cap()

    def follow(self, reader: Reader) -> None:
        self.readers.append(reader)
        self.cap = self._cap()

    def extend(self, log: list[Any], key: tuple[Any, ...]) -> Step:
        """Make the step that `key` describes, checking its specs. Its op may be a kernel."""
        slot = start = key[0].results.stop + 1
        operands: list[int] = []
        specs: list[Spec] = []
        new: list[int] = []
        for operand in key[2:]:
            if type(operand) is int:
                specs.append(log[operand]._spec if operand < start else specs[new[operand - start]])
                operands.append(operand)
            else:
                new.append(len(specs))
                specs.append(operand)
                operands.append(slot)
                slot += 1
        kernel = kernel_for(key[1], tuple(specs)) if type(key[1]) is Op else key[1]
        loads = [(operands[i], kernel.operands[i]) for i in new] if new else ()
        # A program that never comes back would fill the trie with steps that nobody takes again.
        # So a new path grows by a share of its length per run, and is whole after a few runs.
        self.new_steps += 1 - 8 * kernel.heavy
        shared = key[0].shared and self.new_steps < 16 + start // 4
        results = range(slot, slot + len(kernel.outputs))
        only = None if kernel.multiple else kernel.outputs[0]
        step = Step(kernel, tuple(operands), results, loads, shared, slot, only)
        if shared:
            steps.put(key, step, kernel.weight)
        return step

    def slot_of(self, value: Value) -> int | None:
        return value._slot if value._source is self else self.leaves.get(id(value))


PER_LOG = Trace.__slots__[:10]


def steps_in(log: Sequence[Any]) -> list[Step]:
    return [entry for entry in log if type(entry) is Step]


lock = threading.RLock()
"""Held while results are stored or cells assigned, so that a step's variables change together."""
os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)

threads_seen: weakref.WeakSet[threading.Thread] = weakref.WeakSet()
"""The threads that have used gradtape, for as long as anything refers to them."""


class _Thread(threading.local):
    def __init__(self) -> None:
        with lock:
            threads_seen.add(threading.current_thread())
        self.trace = Trace()
        self.aside = Trace()
        """Takes the place of `trace` during a flush, for any signal handler that interrupts it."""


thread = _Thread()
"""`thread.trace` is where the calling thread's ops go."""
