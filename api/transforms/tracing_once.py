"""`function`: trace a function once for each kind of call, and then skip its Python."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable
from types import MethodType
from typing import Any

import jax
import numpy as np

from gradtape import ops
from gradtape.tape import Tensor, default_registry
from gradtape.tape.engine import Spec, stats
from gradtape.tape.engine.flush import flush, start_step
from gradtape.tape.engine.spec import KINDS, SCALAR_SPECS
from gradtape.tape.engine.trace import Trace, thread
from gradtape.tape.nests import flatten
from gradtape.tape.record import from_host
from gradtape.tape.registry import entered_registry
from gradtape.tape.replay import Body, write_back
from gradtape.tape.shortcut import Shortcut
from gradtape.tape.subprogram import Subprogram
from gradtape.tape.tracing import Tracing
from gradtape.tape.variable import assign_together
from gradtape.transforms.guards import Guards
from gradtape.transforms.nests import argument_names
from gradtape.transforms.snapshots import global_generators

_MAX_SIGNATURES = 64
_MAX_TRACES_PER_SIGNATURE = 4  # such as a training and an evaluation mode

_DATA_SCALARS = {kind: spec for kind, spec in SCALAR_SPECS.items() if kind not in (bool, int)}
_BY_VALUE = (bool, int, str, bytes)


class _Trace:
    """What a function did for one signature and one state of the Python around it."""

    def __init__(self, name: str, f: Callable[..., Any], call: Any, signature: list[Any]) -> None:
        leaves, structure = jax.tree.flatten(call)
        traced = [index for index, entry in enumerate(signature) if type(entry) is Spec]
        # Holding the other arguments keeps their ids, which are in the signature, from reuse.
        self._static = {
            p: x for p, x, s in zip(argument_names(*call), leaves, signature) if type(s) is tuple
        }
        self.guards = Guards({name: f, "the gradient registry": default_registry, **self._static})

        def flat(*stand_ins: Tensor) -> list[Tensor]:
            given = dict(enumerate(leaves)) | dict(zip(traced, stand_ins))
            args, kwargs = structure.unflatten(given.values())
            results, self._structure = jax.tree.flatten(f(*args, **kwargs))
            is_array = [isinstance(y, Tensor | np.ndarray | jax.Array) for y in results]
            self._constants = [(i, y) for i, y in enumerate(results) if not is_array[i]]
            return [ops.asarray(y) for y, array in zip(results, is_array) if array]

        generators = global_generators()
        self.tracing = Tracing("gt.function", flat, [signature[index] for index in traced])
        if global_generators() != generators:
            raise RuntimeError(
                f"function: {name} draws from np.random or from Python's random, so every call "
                "would reuse this draw; use gt.random, or draw outside and pass the values in"
            )
        self.written = list(self.tracing.written)
        self._subprogram = Subprogram(self.tracing, has_shortcut=True)
        self._shortcut: Shortcut | None = None

    def run(self, pending: Trace, arguments: list[Any]) -> Any:
        """Record the function as one op, and start running it."""
        operands = self._subprogram.operands(arguments)
        if self._shortcut and (found := self._shortcut(pending, operands)) is not None:
            return self._nested(found)
        count = self.tracing.result_count
        results: list[Tensor] = []

        def new_values() -> list[Tensor]:
            results.extend(self._subprogram(arguments))
            values, results[count:] = results[count:], []
            return values

        start_step(pending)
        if self.written:
            assign_together(self.written, new_values, self.tracing.ends_step)
        else:
            new_values()
        if not pending.depth:
            last = pending.log[-1]
            flush(pending)
            plan, why_cold = stats.recent[-1]
            if not why_cold and plan.layout.steps[-1] is last and Shortcut.fits(plan, operands):
                self._shortcut = Shortcut(plan, self.written)
        return self._nested(results)

    def replay(self, arguments: list[Any]) -> Any:
        """Record the function op by op, for a tape to see."""
        outputs = Body((), self.tracing).replay([*arguments, *self.tracing.captured])
        return self._nested(write_back("function", self.tracing, outputs))

    def _nested(self, results: list[Any]) -> Any:
        for index, constant in self._constants:
            results.insert(index, constant)
        return self._structure.unflatten(results)


class Function:
    """What `gt.function` returns."""

    def __init__(self, f: Callable[..., Any]) -> None:
        functools.update_wrapper(self, f, updated=())
        self._f = f
        self._name = getattr(f, "__name__", type(f).__name__)
        self._traces: dict[Hashable, list[_Trace]] = {}
        self._latest: tuple[Any, ...] | None = None

    def __get__(self, instance: Any, owner: type | None = None) -> Callable[..., Any]:
        return self if instance is None else MethodType(self, instance)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        pending = thread.trace
        if pending.overlay or pending.observer:  # something larger is traced, checked or debugged
            return self._f(*args, **kwargs)
        leaves, structure = flatten((args, kwargs))
        signature, arguments = _signature(leaves)
        key = (structure, entered_registry(), *signature)
        changed = None
        for trace in self._traces.get(key, ()):
            reason = trace.guards.changed()
            if reason is None:
                break
            changed = changed or reason
        else:
            trace = self._trace(key, (args, kwargs), changed)
        if not pending.readers:
            return trace.run(pending, arguments)
        if any(variable._taped() for variable in trace.written):
            return self._f(*args, **kwargs)  # the tape has to see each value that those take
        return trace.replay(arguments)

    def _trace(self, key: tuple[Any, ...], call: Any, changed: str | None) -> _Trace:
        if self._latest is not None:
            reason = f"{changed} changed" if changed else _difference(self._latest, key, call)
            stats.note_retrace(f"{self._name}: {reason}")
        self._latest = key
        trace = _Trace(self._name, self._f, call, list(key[2:]))
        if not trace.tracing.made_variables:  # the next call has to make its own, or find these
            if key not in self._traces and len(self._traces) >= _MAX_SIGNATURES:
                self._traces = dict(list(self._traces.items())[1:])
            self._traces[key] = [trace, *self._traces.get(key, ())][:_MAX_TRACES_PER_SIGNATURE]
        return trace

    def __reduce__(self) -> Any:
        return Function, (self._f,)


def _signature(leaves: list[Any]) -> tuple[list[Any], list[Any]]:
    """Return each leaf's spec, or a tuple if it is not data; and the leaves that are data."""
    signature: list[Any] = []
    arguments = []
    for x in leaves:
        kind = type(x)
        if kind is np.ndarray and x.dtype in KINDS:
            x = from_host(x)
        elif kind in _DATA_SCALARS:
            signature.append(_DATA_SCALARS[kind])
            arguments.append(x)
            continue
        elif isinstance(x, Tensor):
            x = x._tensor()
        elif isinstance(x, np.ndarray | jax.Array) or hasattr(kind, "to_numpy"):
            x = ops.asarray(x)
        else:
            signature.append((kind, x if kind in _BY_VALUE else id(x)))
            continue
        signature.append(x._spec)
        arguments.append(x)
    return signature, arguments


def _difference(old: tuple[Any, ...], new: tuple[Any, ...], call: Any) -> str:
    """Say how the signature of a call differs from that of the last trace."""
    if old[0] != new[0]:
        return "its arguments are nested differently"
    if old[1] is not new[1]:
        return "another gradient registry is in use"

    def describe(entry: Any) -> str:
        if type(entry) is Spec:
            return repr(entry)
        return (
            repr(entry[1]) if entry[0] in _BY_VALUE else f"the {entry[0].__name__} at {entry[1]:#x}"
        )

    for name, before, now in zip(argument_names(*call), old[2:], new[2:]):
        if before != now:
            return f"{name} was {describe(before)} and is now {describe(now)}"
    return "it made variables when it was last traced"


def function(f: Callable[..., Any]) -> Callable[..., Any]:
    """Return `f`, changed so that its Python runs only once for each kind of call.

    >>> w = gt.Variable(1.0)
    >>> optimizer = gt.optim.SGD([w], lr=0.25)
    >>> @gt.function
    ... def step(target):
    ...     with gt.GradientTape() as tape:
    ...         loss = (w - target) ** 2
    ...     optimizer.step(tape.gradient(loss, [w]))
    ...     return loss
    >>> [step(3.0).item() for _ in range(3)]
    [4.0, 1.0, 0.25]

    Arrays, tensors and floats are data: only their shapes and dtypes matter. `f` is traced again
    when another argument changes, or a global, closure variable or attribute that it reads, and
    `gt.stats()` says why. It cannot read the values that it computes, and its other side effects,
    such as printing, happen only while it is traced.
    """
    return Function(f)
