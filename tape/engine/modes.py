"""The user's hold on when ops run: `gt.execution` and `gt.sync`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import jax

from gradtape.tape.engine import backend
from gradtape.tape.engine.flush import flush
from gradtape.tape.engine.trace import Trace, thread


def sync() -> None:
    """Run this thread's pending ops and wait for them, raising any error that they hold."""
    trace = thread.trace
    if not trace.tracing:
        flush(trace)
        if not backend.forked:
            jax.block_until_ready([x for x in jax.live_arrays() if not x.is_deleted()])


@contextmanager
def execution(mode: Literal["auto", "immediate", "compiled"]) -> Iterator[None]:
    """Choose how this thread's ops run inside the block.

    "auto" defers ops and compiles the programs that repeat. "immediate" runs each op at its
    line, for debugging. "compiled" compiles every program at first sight, for tests.
    """
    if mode not in ("auto", "immediate", "compiled"):
        raise ValueError(f"execution: unknown mode {mode!r}; use 'auto', 'immediate' or 'compiled'")
    trace = thread.trace
    outer = trace.mode
    _switch(trace, mode)
    try:
        yield
    finally:
        try:
            _switch(trace, outer)
        finally:
            trace.set_mode(outer)


def _switch(trace: Trace, mode: str) -> None:
    if not trace.tracing:
        flush(trace)
        trace.set_mode(mode)
