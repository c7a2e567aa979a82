"""`GradientTape`: the user's handle on a recording."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

from gradtape.tape.engine.displayed import Displayed
from gradtape.tape.engine.flush import start_step
from gradtape.tape.engine.spec import Shape
from gradtape.tape.engine.trace import thread
from gradtape.tape.jacobian import jacobians
from gradtape.tape.memo import backward
from gradtape.tape.nests import flatten, operands
from gradtape.tape.operation import Operations
from gradtape.tape.recording import Recording
from gradtape.tape.registry import GradientRegistry, default_registry, entered_registry
from gradtape.tape.scopes import paused
from gradtape.tape.seeds import seeds_for
from gradtape.tape.table import drawing, ops
from gradtape.tape.tensor import Operand, Tensor
from gradtape.tape.unconnected import unconnected_error
from gradtape.tape.variable import Variable

if TYPE_CHECKING:
    from gradtape.display import Drawing

Unconnected: TypeAlias = Literal["raise", "zero", "none"]


class GradientTape(Displayed):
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

    _recording = Recording(False)  # for `__del__`, if the arguments were refused

    def __init__(
        self,
        persistent: bool = False,
        watch_accessed_variables: bool = True,
        registry: GradientRegistry | None = None,
    ) -> None:
        self._recording = Recording(watch_accessed_variables)
        self.persistent = persistent
        self._registry = registry
        self._registry_at_entry: GradientRegistry | None = None
        self._watched: list[Variable] = []  # outlives the recording

    def __enter__(self) -> Self:
        if self._recording.trace is not None:
            raise RuntimeError("this tape is already open; nest a second GradientTape instead")
        self._require_unused()
        start_step(thread.trace)
        self._registry_at_entry = entered_registry() or self._registry_at_entry
        try:
            self._recording.open()
        except BaseException:
            self._recording.abandon()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self._recording.close()

    def __del__(self) -> None:
        self._recording.abandon()  # in case Ctrl-C struck just as `__exit__` was called

    def _require_unused(self) -> None:
        if self._recording.consumed:
            raise RuntimeError(
                "this tape has already given its gradient; create it with persistent=True to ask "
                "more than once, or call reset() to record afresh"
            )

    def _current_registry(self) -> GradientRegistry:
        return self._registry or entered_registry() or self._registry_at_entry or default_registry

    def watch(self, nest: Any) -> None:
        """Track every tensor and variable in `nest` from here on."""
        self._recording.catch_up()
        for x in operands("watch", [nest]):
            self._recording.watch(x)

    def watched_variables(self) -> tuple[Variable, ...]:
        """Return the variables that this tape watches, in the order of their creation."""
        self._recording.catch_up()
        variables = self._watched if self._recording.consumed else self._recording.variables
        return tuple(sorted(variables, key=lambda variable: variable._serial))

    def stop_recording(self) -> AbstractContextManager[None]:
        """Pause this tape, and no other, for a block."""
        return paused([self._recording])

    def reset(self) -> None:
        """Forget everything that was recorded and watched."""
        self._recording.catch_up()
        self._recording.clear()
        if self._recording.consumed:
            self._recording.consumed = False
            self._recording.resume()

    @property
    def operations(self) -> Operations:
        """The recorded operations, by position or name. `gradient` drops them unless persistent."""
        recording = self._recording
        operations, watched = recording.operations(), recording.variables.items()
        return Operations(operations, {id(recording.values[p]): v for v, ps in watched for p in ps})

    def draw(
        self,
        *,
        values: bool = False,
        gradients: Any = None,
        fold: bool = True,
        max_ops: int = 60,
    ) -> Drawing:
        """Return a picture of the tape, which is not used up. It needs the `notebook` extra.

        With `values`, each tensor shows its value. Given a target as `gradients`, each shows the
        norm of that target's gradient. A stretch that repeats is drawn once, if `fold` is on. Past
        `max_ops`, name scopes are closed, and then the middle of the tape is left out.
        """
        picture: Drawing = drawing.draw(self, values, gradients, fold, max_ops)
        return picture

    def gradient(
        self,
        target: Any,
        sources: Any,
        output_gradients: Any = None,
        unconnected_gradients: Unconnected = "raise",
    ) -> Any:
        """Return the gradient of `target` for each of `sources`, nested as `sources` is.

        `target` is a tensor or a nest of them, and is summed over all of their elements, weighted
        by `output_gradients` if given. A source that the target does not depend on is an error
        that says why; with `unconnected_gradients`, it can give zeros or None instead.
        """
        targets = operands("gradient: the target", target)

        def gradients(leaves: list[Operand], registry: GradientRegistry) -> Sequence[Any]:
            seeds = seeds_for(target, targets, output_gradients)
            return backward(self._recording, registry, targets, seeds, leaves)

        return self._answer(
            "gradient", targets, sources, unconnected_gradients, gradients, lambda x: x.shape
        )

    def jacobian(
        self, target: Operand, sources: Any, unconnected_gradients: Unconnected = "raise"
    ) -> Any:
        """Return the derivative of each element of `target` for each element of each source.

        For a source `x` that has shape `target.shape + x.shape`. The result is nested as `sources`
        is, and `unconnected_gradients` is as in `gradient`.
        """
        return self._jacobian("jacobian", target, sources, unconnected_gradients, batch_axes=0)

    def batch_jacobian(
        self, target: Operand, source: Operand, unconnected_gradients: Unconnected = "raise"
    ) -> Any:
        """Return the Jacobian of `target[i]` for `source[i]`, stacked over the examples `i`.

        It has shape `target.shape + source.shape[1:]`. Examples must not affect one another, as
        they do under batch normalisation: their derivatives would be added up.
        """
        shapes = [x.shape for x in operands("batch_jacobian", [target, source])]
        if not (len(shapes) == 2 and all(shapes) and shapes[0][0] == shapes[1][0]):
            raise ValueError(
                f"batch_jacobian: the target and the source have shapes {shapes}; give one of "
                "each, with the same first axis of examples"
            )
        return self._jacobian("batch_jacobian", target, source, unconnected_gradients, batch_axes=1)

    def _jacobian(
        self, name: str, target: Operand, sources: Any, unconnected: Unconnected, batch_axes: int
    ) -> Any:
        if not isinstance(target, Operand):
            raise TypeError(f"{name}: the target is a {type(target).__name__}; give one tensor")

        def blocks(leaves: list[Operand], registry: GradientRegistry) -> Sequence[Any]:
            def pull_back(seed: Tensor) -> list[Tensor | None]:
                return backward(self._recording, registry, [target], [seed], leaves)

            return jacobians(name, pull_back, target._spec, batch_axes)

        return self._answer(
            name,
            [target],
            sources,
            unconnected,
            blocks,
            lambda x: target.shape + x.shape[batch_axes:],
        )

    def _answer(
        self,
        name: str,
        targets: list[Operand],
        sources: Any,
        unconnected: Unconnected,
        differentiate: Callable[[list[Operand], GradientRegistry], Sequence[Any]],
        shape_for: Callable[[Operand], Shape],
    ) -> Any:
        """Differentiate, deal with the unconnected sources, and use the tape up."""
        self._require_unused()
        if unconnected not in ("raise", "zero", "none"):
            raise ValueError(
                f"{name}: unconnected_gradients is {unconnected!r}; use 'raise', 'zero' or 'none'"
            )
        recording = self._recording
        recording.catch_up()
        leaves = operands(f"{name}: the sources", sources)
        for y in targets:
            if isinstance(y, Variable) and recording.tracks(y):
                recording.watch(y)

        registry = self._current_registry()
        running = recording.running
        if not self.persistent:
            recording.pause()
        try:
            results = list(differentiate(leaves, registry))
            if observer := thread.trace.observer:
                observer.differentiated(leaves, results)
            for index, result in enumerate(results):
                if result is None and unconnected == "raise":
                    raise unconnected_error(recording, registry, targets, sources, index)
                if result is None and unconnected == "zero":
                    results[index] = ops.zeros(shape_for(leaves[index]), leaves[index].dtype)
        except BaseException:
            if running:
                recording.resume()
            raise
        if not self.persistent:
            recording.consumed, self._watched = True, list(recording.variables)
            recording.clear()
        return flatten(sources)[1].unflatten(results)
