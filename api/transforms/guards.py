"""Guards: a snapshot of the Python state that a function can read, which is quick to check.

The snapshot is taken before the function runs, by following its code: to the globals and closure
variables that it names, from each object to the attributes that any such code names, and on to
the functions found there. So it covers more than one run will read, which costs at worst a trace.
"""

from __future__ import annotations

import random
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import compress
from operator import call, is_not
from types import CellType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

import jax
import numpy as np

from gradtape.tape import GradientRegistry, Tensor, Variable
from gradtape.transforms.reads import CALLED, READ, UPDATED, reads_of
from gradtape.transforms.snapshots import generator_state, unchanged

_LIBRARIES = sys.stdlib_module_names | {"gradtape", "jax", "jaxlib", "numpy", "pandas", "scipy"}
_ATOMS = (type(None), bool, int, float, complex, str, bytes, range, np.generic, np.dtype)
_ABSENT = object()


def _is_library(module: Any) -> bool:
    return isinstance(module, str) and module.partition(".")[0] in _LIBRARIES


class Guards:
    """What a function and some other objects give access to, as it is now."""

    def __init__(self, roots: Mapping[str, Any]) -> None:
        self._labels: list[str] = []
        self._readers: list[Callable[[], Any]] = []
        self._expected: list[Any] = []
        _Walk(self, roots)

    def add(self, label: str, reader: Callable[[], Any]) -> None:
        self._labels.append(label)
        self._readers.append(reader)
        self._expected.append(reader())

    def changed(self) -> str | None:
        """Name something that is no longer as it was, if there is anything."""
        try:
            now = list(map(call, self._readers))
        except (LookupError, ValueError, AttributeError):
            return "something that it read"  # which has been deleted
        for index in compress(range(len(now)), map(is_not, now, self._expected)):
            new, old = now[index], self._expected[index]
            if not (type(new) is type(old) and isinstance(new, _ATOMS) and repr(new) == repr(old)):
                return self._labels[index]
        return None


class _Walk:
    """Finds what to guard. New code names new attributes, so objects wait for those."""

    def __init__(self, guards: Guards, roots: Mapping[str, Any]) -> None:
        self._guards = guards
        self._todo = deque(roots.items())
        self._seen: dict[int, Any] = {}
        self._followed: set[tuple[int, str]] = set()
        self._uses: dict[str, set[str]] = {}
        self._reflects = self._calls_next = False
        self._waiting: list[tuple[str, str, Callable[[], Any]]] = []
        self._iterators: list[str] = []
        while self._todo:
            while self._todo:
                label, x = self._todo.popleft()
                if id(x) not in self._seen and not isinstance(x, (*_ATOMS, Tensor, jax.Array)):
                    self._seen[id(x)] = x
                    self._visit(label, x)
            self._waiting = [entry for entry in self._waiting if not self._attribute(*entry)]
        for label in self._iterators if self._calls_next else ():
            guards.add(f"the iterator {label}", object)  # which is never the same twice

    def _follow(self, label: str, reader: Callable[[], Any]) -> None:
        self._guards.add(label, reader)
        self._todo.append((label, reader()))

    def _visit(self, label: str, x: Any) -> None:
        if isinstance(x, Variable):
            self._guards.add(f"{label}.trainable", partial(getattr, x, "trainable"))
        elif isinstance(x, GradientRegistry):
            self._guards.add(label, partial(getattr, x, "version"))
        elif isinstance(x, np.ndarray) or hasattr(type(x), "to_numpy"):
            self._guards.add(f"the contents of {label}", unchanged(x))
        elif isinstance(x, np.random.Generator | np.random.RandomState | random.Random):
            self._guards.add(f"the state of {label}", partial(generator_state, x))
        elif isinstance(x, FunctionType):
            self._function(label, x)
        elif isinstance(x, MethodType):
            self._todo += [(label, x.__func__), ("self", x.__self__)]
        elif isinstance(x, partial | property | staticmethod | classmethod):
            parts = ("func", "args", "keywords", "fget", "__func__")
            self._todo += [(label, getattr(x, part, None)) for part in parts]
        elif isinstance(x, ModuleType | type):
            if not _is_library(x.__name__ if isinstance(x, ModuleType) else x.__module__):
                self._namespace(x.__name__, vars(x))
            self._todo += [(base.__name__, base) for base in getattr(x, "__bases__", ())]
        else:
            self._container(label, x)
            self._instance(label, x)

    def _function(self, label: str, f: FunctionType) -> None:
        cells = dict(zip(f.__code__.co_freevars, f.__closure__ or ()))
        if _is_library(f.__globals__.get("__name__")):  # but it may wrap the user's functions
            self._todo += [(label, _contents(cell)) for cell in cells.values()]
            return
        self._guards.add(f"the code of {label}", partial(getattr, f, "__code__"))
        self._todo += [(label, f.__defaults__), (label, f.__kwdefaults__)]
        self._namespace(label, vars(f))
        reads = reads_of(f.__code__)
        self._reflects |= reads.reflects
        self._calls_next |= ("next", READ) in reads.variables
        self._todo += [(name, sys.modules.get(name)) for name in reads.imports]
        for name, use in reads.attributes:
            self._uses.setdefault(name, set()).add(use)
        for name, use in sorted(reads.variables):
            if name not in cells:
                reader: Callable[[], Any] = partial(f.__globals__.get, name, _ABSENT)
            elif _contents(cells[name]) is _ABSENT:
                reader = partial(_contents, cells[name])
            else:
                reader = partial(getattr, cells[name], "cell_contents")
            if _matters(reader(), {use}):
                self._follow(name, reader)

    def _container(self, label: str, x: Any) -> None:
        if isinstance(x, tuple | frozenset):
            self._todo += [(f"{label}[{index}]", item) for index, item in enumerate(x)]
        elif isinstance(x, list | deque | dict | set):
            self._guards.add(f"the length of {label}", x.__len__)
            if isinstance(x, set):
                self._guards.add(label, partial(x.__eq__, set(x)))
                self._todo.append((label, frozenset(x)))
                return
            for key in x if isinstance(x, dict) else range(len(x)):
                read = (
                    partial(x.get, key, _ABSENT)
                    if isinstance(x, dict)
                    else partial(x.__getitem__, key)
                )
                self._follow(f"{label}[{key!r}]", read)
        elif isinstance(x, Iterator):
            self._iterators.append(label)

    def _instance(self, label: str, x: Any) -> None:
        self._todo.append((type(x).__name__, type(x)))
        attributes = getattr(x, "__dict__", None)
        if isinstance(attributes, dict):
            self._guards.add(f"the set of attributes of {label}", attributes.__len__)
            self._namespace(label, attributes)
        for kind in type(x).__mro__:
            for name, member in vars(kind).items():
                if isinstance(member, MemberDescriptorType) and not _is_library(kind.__module__):
                    self._waiting.append((label, name, partial(getattr, x, name, _ABSENT)))
                elif isinstance(member, FunctionType) and kind.__module__.startswith("gradtape"):
                    # An optimizer or a layer: the public attributes that its methods read count.
                    for used, use in reads_of(member.__code__).attributes:
                        if not used.startswith("_") and used in (attributes or ()):
                            self._follow_once(x, f"{label}.{used}", used)
                        elif use == CALLED or used in vars(kind):  # as in `self.forward(*args)`
                            self._uses.setdefault(used, set()).add(CALLED)

    def _follow_once(self, x: Any, label: str, name: str) -> None:
        if (id(x), name) not in self._followed:
            self._followed.add((id(x), name))
            self._follow(label, partial(vars(x).get, name, _ABSENT))

    def _namespace(self, label: str, attributes: Mapping[str, Any]) -> None:
        for name, value in list(attributes.items()):
            if name.startswith("__") and name.endswith("__") and callable(value):
                self._follow(f"{label}.{name}", partial(attributes.get, name))  # operators call it
            else:
                self._waiting.append((label, name, partial(attributes.get, name, _ABSENT)))

    def _attribute(self, label: str, name: str, reader: Callable[[], Any]) -> bool:
        """Follow an attribute if some code may read it, and say whether it does."""
        uses = self._uses.get(name, set())
        if self._reflects and not name.startswith("__"):
            uses = uses or {READ}
        if uses and _matters(reader(), uses):
            self._follow(f"{label}.{name}", reader)
            return True
        return False


def _matters(value: Any, uses: set[str]) -> bool:
    """Say whether a value that is used only in these ways can affect a result."""
    if READ in uses:
        return True
    if UPDATED in uses:
        tally = isinstance(value, int | float | str | list | dict | set | deque)
        return not tally or any(isinstance(x, Variable) for x in jax.tree.leaves(value))
    return not isinstance(value, _ATOMS)  # `optimizer.step(...)` is no use of `trainer.step`


def _contents(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # it has not been assigned yet
        return _ABSENT
