"""Blocks that change how the ops inside them are taped."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING

from gradtape.tape.engine.trace import Trace, thread

if TYPE_CHECKING:
    from gradtape.tape.recording import Recording


def current_task() -> object:
    try:
        return asyncio.current_task()
    except RuntimeError:  # no event loop is running
        return None


def refuse_interleaving(trace: Trace, task: object) -> None:
    """Raise if another asyncio task has a tape open: the two would share this thread's trace."""
    for recording in list(trace.readers):
        if recording.task is not task and recording.task is not None:
            if not recording.task.done():
                raise RuntimeError(
                    "another asyncio task has a tape open in this thread, and would record this "
                    "task's ops; do not await inside a tape's block, or give each task a thread"
                )
            recording.abandon()


@contextmanager
def paused(recordings: Sequence[Recording] | None) -> Iterator[None]:
    """Pause those of these recordings that are running in this thread; by default, all."""
    trace = thread.trace
    running = [r for r in trace.readers if recordings is None or r in recordings]
    if trace.tracing and any(r.running and r not in running for r in recordings or ()):
        raise RuntimeError(
            f"stop_recording: this tape is outside the function that {trace.tracing} traces, and "
            "sees that function as a whole; use gt.no_grad() or gt.stop_gradient inside it"
        )
    if running:
        refuse_interleaving(trace, current_task())
    start, outer = len(trace.log), trace.pauses
    try:
        trace.pauses += 1
        for recording in running:
            recording.pause()
        yield
    finally:
        trace.pauses = outer
        if trace.tracing and recordings is None:  # for the tapes that will see it replayed
            trace.paused.update(range(start, len(trace.log)))
        for recording in running:
            recording.resume()


def no_grad() -> AbstractContextManager[None]:
    """Pause every tape that is open in this thread. A tape opened inside the block records."""
    return paused(None)


@contextmanager
def name_scope(name: str) -> Iterator[None]:
    """Prefix the names of the operations and variables made inside the block with `name/`."""
    if not isinstance(name, str):
        raise TypeError(f"name_scope: the name must be a string, not {name!r}")
    trace = thread.trace
    outer = trace.scope

    def switch(scope: str) -> None:
        for recording in trace.readers:
            recording.catch_up()
        trace.scope = scope

    switch(f"{outer}{name}/")
    try:
        yield
    finally:
        switch(outer)
