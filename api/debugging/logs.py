"""`log_ops`: one log record for each op."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import jax

from gradtape.debugging.notes import UNKNOWN_LINE
from gradtape.debugging.observer import Event, Listener, listening
from gradtape.tape.engine.flush import read

_logger = logging.getLogger("gradtape.ops")


class _Logger(Listener):
    def __init__(self, level: int) -> None:
        self._level = level

    def ran(self, event: Event) -> None:
        kernel, note = event.kernel, event.note
        if not _logger.isEnabledFor(self._level):
            return
        inputs, outputs = (", ".join(map(repr, s)) for s in (kernel.operands, kernel.outputs))
        message = f"{note.name}({inputs}) -> {outputs} on {_devices(event)}"
        if note.forward:
            message += f", for the gradient of {note.forward.name}"
        # The record points at the user's line, so that `%(filename)s:%(lineno)d` is of use.
        line = note.root.line or note.line or UNKNOWN_LINE
        file = line.cell or line.file
        record = _logger.makeRecord(
            _logger.name, self._level, file, line.number, message, (), None, line.function
        )
        _logger.handle(record)


def _devices(event: Event) -> str:
    """Name the devices that hold the results. A NumPy array counts as on the default one."""
    arrays = [x for x in map(read, event.results) if isinstance(x, jax.Array)]
    devices = {device for x in arrays for device in x.devices()} or jax.local_devices()[:1]
    return ", ".join(f"{d.platform}:{d.id}" for d in sorted(devices, key=lambda d: d.id))


@contextmanager
def log_ops(level: int = logging.INFO) -> Iterator[None]:
    """Log each op of this thread as it runs, with its shapes, dtypes and device.

    The records go to the logger "gradtape.ops", and carry the file and line of the user's code.
    If logging has not been configured, they are printed to standard error.
    """
    if not isinstance(level, int):
        raise TypeError(f"log_ops: level is {level!r}; give a number, such as logging.DEBUG")
    with ExitStack() as undo:
        if _logger.level == logging.NOTSET:  # or it would inherit the root's, which hides INFO
            undo.callback(_logger.setLevel, logging.NOTSET)
            _logger.setLevel(level)
        if not _logger.hasHandlers():
            handler = logging.StreamHandler()
            handler.setFormatter(logging.Formatter("%(filename)s:%(lineno)d %(message)s"))
            undo.callback(_logger.removeHandler, handler)
            _logger.addHandler(handler)
        with listening("log_ops", _Logger(level)):
            yield
