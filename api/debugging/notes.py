"""Where an op came from: the user's lines, and the forward op if it is part of a gradient."""

from __future__ import annotations

import linecache
import sys
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType, FrameType
from typing import Generic, NamedTuple, TypeVar

from gradtape.tape import Tensor
from gradtape.tape.engine import Kernel
from gradtape.tape.tracing import Tracing

# NumPy dispatches to our ops, and `jax.tree.map` calls them, on behalf of a user further out.
_NOT_THE_USER = {"gradtape", "jax", "numpy", "contextlib", "functools"}
_MAX_LINES = 6


class Line(NamedTuple):
    """A line of the user's code."""

    file: str
    number: int
    function: str

    @property
    def text(self) -> str:
        return linecache.getline(self.file, self.number).strip()

    @property
    def cell(self) -> str | None:
        """The notebook's cell, such as "Cell In[3]". Its `file` is only a temporary name."""
        ipython = sys.modules.get("IPython")
        shell = ipython.get_ipython() if ipython else None
        label = shell.compile.format_code_name(self.file) if shell else None
        return " ".join(label) if label else None


UNKNOWN_LINE = Line("", 0, "")


@dataclass(eq=False)
class Note:
    """What is known about the recording of one op."""

    name: str
    lines: tuple[Line, ...]
    """The user's line and its callers, innermost first. Empty if nobody was watching."""
    forward: Note | None = None
    """The op whose gradient function recorded this one."""
    body: Tracing | None = None
    """The function that it runs, if it is a `scan`, a `vmap` or a `recompute_grad`."""

    @property
    def line(self) -> Line | None:
        """The innermost of the user's lines."""
        return self.lines[0] if self.lines else None

    @property
    def root(self) -> Note:
        """The forward op that this one is a derivative of, at whatever order; or itself."""
        return self.forward.root if self.forward else self


def name_of(kernel: Kernel) -> str:
    """Return an op's name, with that of the user's function if it is a custom gradient."""
    op = kernel.op
    return f"{op.name}({op.attrs['function']})" if op.name == "CustomGradient" else op.name


def _is_users(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__", "").partition(".")[0] not in _NOT_THE_USER


def _frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back


def users_code() -> CodeType | None:
    """Return the code of the user's function that called into gradtape."""
    return next((frame.f_code for frame in _frames() if _is_users(frame)), None)


def users_lines(outermost: CodeType | None) -> tuple[Line, ...]:
    """Return the user's stack, innermost first, as far as the function `outermost`."""
    lines = []
    for frame in filter(_is_users, _frames()):
        lines.append(Line(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name))
        if frame.f_code is outermost or len(lines) == _MAX_LINES:
            break
    return tuple(lines)


def entry_point() -> str:
    """Return the name of the library function that the user called, such as `Optimizer.step`."""
    name = ""
    for frame in _frames():
        if _is_users(frame):
            break
        name = frame.f_code.co_qualname
    return name


T = TypeVar("T")


class ByTensor(Generic[T]):
    """Something about each tensor, for as long as it lives. Tensors cannot be dictionary keys."""

    def __init__(self) -> None:
        self._entries: dict[int, tuple[weakref.ref[Tensor], T]] = {}

    def put(self, tensor: Tensor, value: T) -> None:
        key, entries = id(tensor), self._entries
        entries[key] = weakref.ref(tensor, lambda _: entries.pop(key, None)), value

    def get(self, tensor: object) -> T | None:
        entry = self._entries.get(id(tensor))
        return entry[1] if entry else None

    def values(self) -> list[T]:
        """Return what is known about the living tensors, oldest first."""
        return [value for _, value in list(self._entries.values())]

    def clear(self) -> None:
        self._entries.clear()
