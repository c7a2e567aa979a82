"""`GradientTape`: the user's handle on a recording."""

from __future__ import annotations

from contextlib import AbstractContextManager
from functools import reduce
from typing import Any, Literal, Self

import jax

from gradtape.tape import masks
from gradtape.tape.backward import Adjoints, accumulate, fit
from gradtape.tape.engine.flush import flush
from gradtape.tape.engine.trace import thread
from gradtape.tape.memo import backpropagate
from gradtape.tape.operation import ForwardOperation
from gradtape.tape.recording import Recording
from gradtape.tape.registry import GradientRegistry, default_registry, entered_registry
from gradtape.tape.scopes import paused
from gradtape.tape.table import ops
from gradtape.tape.tensor import Operand, Tensor
from gradtape.tape.unconnected import unconnected_error
from gradtape.tape.variable import Variable


class GradientTape:
    """Records the ops that are applied to watched tensors and variables, to differentiate them.

    >>> x = gt.Variable(3.0)
    >>> with gt.GradientTape() as tape:
    ...     y = x * x
    >>> tape.gradient(y, x).item()
    6.0

    A tape gives one gradient unless it is `persistent`. It watches trainable variables as they
    are used, unless `watch_accessed_variables` is off. It finds gradient functions in `registry`,
    by default that of an enclosing `with registry:` block, or else `gt.default_registry`.
    """

    def __init__(
        self,
        persistent: bool = False,
        watch_accessed_variables: bool = True,
        registry: GradientRegistry | None = None,
    ) -> None:
        self.persistent = persistent
        self._recording = Recording(watch_accessed_variables)
        self._registry = registry
        self._registry_at_entry: GradientRegistry | None = None
        self._consumed = False
        self._watched: list[Variable] = []  # outlives the recording

    def __enter__(self) -> Self:
        if self._recording.trace is not None:
            raise RuntimeError("this tape is already open; nest a second GradientTape instead")
        self._require_unused()
        trace = thread.trace
        # An outermost tape marks the start of a step, so the previous one is complete.
        if trace.step_ended and not (trace.depth or trace.tracing):
            flush(trace)
        self._registry_at_entry = entered_registry() or self._registry_at_entry
        self._recording.open()
        return self

    def __exit__(self, *exception: object) -> None:
        self._recording.close()

    def _require_unused(self) -> None:
        if self._consumed:
            raise RuntimeError(
                "this tape has already given its gradient; create it with persistent=True to ask "
                "more than once, or call reset() to record afresh"
            )

    def watch(self, nest: Any) -> None:
        """Track every tensor and variable in `nest` from here on."""
        self._recording.catch_up()
        for x in _operands("watch", jax.tree.leaves(nest)):
            self._recording.watch(x)

    def watched_variables(self) -> tuple[Variable, ...]:
        """Return the variables that this tape watches, in the order of their creation."""
        self._recording.catch_up()
        variables = self._watched if self._consumed else self._recording.variables
        return tuple(sorted(variables, key=lambda variable: variable._serial))

    def stop_recording(self) -> AbstractContextManager[None]:
        """Pause this tape, and no other, for a block."""
        return paused([self._recording])

    def reset(self) -> None:
        """Forget everything that was recorded and watched."""
        self._recording.catch_up()
        self._recording.clear()
        self._consumed = False

    @property
    def operations(self) -> list[ForwardOperation]:
        """The recorded operations, in order. A non-persistent tape drops them in `gradient`."""
        return self._recording.operations()

    def gradient(
        self,
        target: Any,
        sources: Any,
        output_gradients: Any = None,
        unconnected_gradients: Literal["raise", "zero", "none"] = "raise",
    ) -> Any:
        """Return the gradient of `target` for each of `sources`, nested as `sources` is.

        `target` is a tensor or a nest of them, and is summed over all of their elements, weighted
        by `output_gradients` if given. A source that the target does not depend on is an error
        that says why; with `unconnected_gradients`, it can give zeros or None instead.
        """
        self._require_unused()
        if unconnected_gradients not in ("raise", "zero", "none"):
            raise ValueError(
                f"gradient: unconnected_gradients is {unconnected_gradients!r}; use 'raise', "
                "'zero' or 'none'"
            )
        recording = self._recording
        recording.catch_up()
        targets = _operands("gradient: the target", jax.tree.leaves(target))
        leaves, structure = jax.tree.flatten(sources)
        if sources is None or target is None:
            raise TypeError("gradient: the target and the sources cannot be None")
        leaves = _operands("gradient: the sources", leaves)
        seeds = _seeds(targets, output_gradients)
        for y in targets:
            if isinstance(y, Variable) and recording.tracks(y):
                recording.watch(y)

        registry = (
            self._registry or entered_registry() or self._registry_at_entry or default_registry
        )
        running = recording.running
        if not self.persistent:
            recording.pause()
        try:
            gradients = _backward(recording, registry, targets, seeds, leaves)
            for index, gradient in enumerate(gradients):
                if gradient is None and unconnected_gradients == "raise":
                    raise unconnected_error(recording, registry, targets, sources, index)
                if gradient is None and unconnected_gradients == "zero":
                    gradients[index] = ops.zeros_like(leaves[index])
        except BaseException:
            if running:
                recording.resume()
            raise
        if not self.persistent:
            self._consumed, self._watched = True, list(recording.variables)
            recording.clear()
        return structure.unflatten(gradients)


def _backward(
    recording: Recording,
    registry: GradientRegistry,
    targets: list[Operand],
    seeds: list[Tensor],
    sources: list[Operand],
) -> list[Tensor | None]:
    adjoints: Adjoints = {}
    for target, seed in zip(targets, seeds):
        place = recording.places.get(id(target._tensor()))
        if place is not None:
            accumulate(adjoints, place, seed)
    places = [list(recording.places_of(source)) for source in sources]
    trace = thread.trace
    trace.depth += 1  # a tape that a gradient function opens does not start a new step
    try:
        backpropagate(recording, adjoints, [place for own in places for place in own], registry)
    finally:
        trace.depth -= 1
        trace.step_ended = True
    found = [[masks.plain(adjoints[p]) for p in own if p in adjoints] for own in places]
    return [reduce(ops.add, terms) if terms else None for terms in found]


def _operands(what: str, leaves: list[Any]) -> list[Operand]:
    for x in leaves:
        if not isinstance(x, Operand):
            raise TypeError(
                f"{what}: expected tensors or variables, got a {type(x).__name__}. Convert inputs "
                "with gt.asarray before using them, and compute results with gradtape's ops"
            )
    return leaves


def _seeds(targets: list[Operand], output_gradients: Any) -> list[Tensor]:
    """Return the gradient that the backward pass starts from, for each target."""
    if output_gradients is None:
        return [ops.ones_like(target) for target in targets]
    given = jax.tree.leaves(output_gradients, is_leaf=lambda x: x is None)
    if len(targets) == 1 and len(given) > 1 and all(isinstance(x, int | float) for x in given):
        given = [output_gradients]  # one array, written as a list
    if len(given) != len(targets):
        raise ValueError(
            f"gradient: {len(given)} output_gradients for {len(targets)} target(s); give one for "
            "each, or None for ones"
        )
    seeds = []
    for index, (target, seed) in enumerate(zip(targets, given)):
        seed = ops.ones_like(target) if seed is None else ops.asarray(seed)
        if seed.shape != target.shape:
            raise ValueError(
                f"gradient: output_gradients has shape {seed.shape} for target {index}, which has "
                f"shape {target.shape}; the two must be the same"
            )
        seeds.append(fit(seed, target._spec))
    return seeds
