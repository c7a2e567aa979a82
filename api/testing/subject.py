"""The function under test, made into a repeatable function of float64 arrays."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import jax
import numpy as np
from numpy.typing import NDArray

from gradtape import ops
from gradtape.tape import GradientTape, Tensor, Variable, no_grad
from gradtape.tape.engine.modes import execution
from gradtape.tape.engine.trace import thread
from gradtape.tape.overlay import Overlay
from gradtape.tape.tensor import Operand, wrap
from gradtape.transforms.nests import paths

Vector: TypeAlias = NDArray[np.float64]
"""An array's real numbers in a row. A complex element gives two."""


@contextmanager
def checking() -> Iterator[None]:
    """Open the scope in which a subject is made and called, unseen by the caller's tapes."""
    # A check is over long before compiling would pay.
    compiled = thread.trace.mode == "compiled"
    with no_grad(), np.errstate(all="ignore"), execution("compiled" if compiled else "immediate"):
        yield


def as_vector(array: NDArray[Any]) -> Vector:
    return np.array(array, np.result_type(array.dtype, np.float64), order="C").ravel().view(float)


def shaped_like(model: Any, vector: NDArray[Any]) -> Tensor:
    elements = vector.view(np.complex128) if model.dtype.kind == "c" else vector
    return wrap(elements.reshape(model.shape))


def _widened(x: Operand) -> Tensor:
    return shaped_like(x, as_vector(x._read()))


class Subject:
    """A function of a list of tensors, the point at which to check it, and their names."""

    def __init__(
        self, function: Callable[..., dict[str, Tensor]], names: list[str], point: list[Tensor]
    ) -> None:
        self.function, self.names, self.point = function, names, point

    def taped(self, inputs: Sequence[Tensor]) -> tuple[GradientTape, dict[str, Tensor]]:
        with GradientTape(persistent=True, watch_accessed_variables=False) as tape:
            tape.watch(inputs)
            return tape, self.function(*inputs)

    def moved(self, index: int, offset: Vector) -> list[Tensor]:
        """Return the point, with one input moved."""
        inputs, x = list(self.point), self.point[index]
        inputs[index] = shaped_like(x, as_vector(x._read()) + offset)
        return inputs

    def gradient(self, rng: np.random.Generator) -> Subject:
        """Return the backward pass as a subject: a function of the inputs and of the seeds."""
        count, results = len(self.point), self.function(*self.point)

        def function(*inputs: Tensor) -> dict[str, Tensor]:
            tape, values = self.taped(inputs[:count])
            gradients = tape.gradient(list(values.values()), inputs[:count], inputs[count:], "zero")
            return {"the gradient": ops.concatenate(gradients, None)}

        seeds = [shaped_like(y, weights(rng, as_vector(y._read()).size)) for y in results.values()]
        names = [f"the upstream gradient of {name}" for name in results]
        return Subject(function, self.names + names, self.point + seeds)


def weights(rng: np.random.Generator, count: int) -> Vector:
    """Draw numbers near 1 and -1. They have few digits, so a step along them is exact."""
    return np.copysign(rng.integers(512, 1536, count) / 1024, rng.random(count) - 0.5)


class _Widening(Overlay):
    """Gives each trainable variable in float64, as it is first used."""

    def first_value(self, variable: Variable) -> Tensor:
        value = super().first_value(variable)
        return _widened(value) if variable.trainable and value._spec.inexact else value


def subject_of(f: Callable[..., Any], args: tuple[Any, ...]) -> tuple[Subject, dict[int, int]]:
    """Return `f` as a subject, and which of its inputs each inexact leaf of `args` became.

    The other inputs are the trainable variables that `f` uses. Calling the subject changes no
    variable, and each call starts from the same state of the random generators.
    """
    leaves, structure = jax.tree.flatten(args)
    names = [f"args{path}" for path in paths(args)]
    arrays = {
        index: _widened(ops.asarray(x))
        for index, x in enumerate(leaves)
        if isinstance(x, float | complex)
        or (hasattr(x, "dtype") and jax.numpy.issubdtype(x.dtype, np.inexact))
    }
    passed = {
        x: arrays.pop(i) for i, x in enumerate(leaves) if isinstance(x, Variable) and i in arrays
    }
    generators = np.random.get_state(), random.getstate()

    def run(overlay: Overlay, inputs: Sequence[Tensor], variables: Sequence[Variable]) -> Any:
        overlay.values.update(zip(variables, inputs[len(arrays) :]))
        given = dict(enumerate(leaves)) | dict(zip(arrays, inputs))
        try:
            with overlay:
                result = f(*structure.unflatten(given.values()))
                values = list(map(ops.asarray, jax.tree.leaves(result)))
        finally:
            np.random.set_state(generators[0])
            random.setstate(generators[1])
        return {f"result{path}": y for path, y in zip(paths(result), values) if y._spec.inexact}

    survey = _Widening()
    run(survey, [*arrays.values(), *passed.values()], list(passed))
    first = survey.values | survey.written
    variables = [v for v in first if v in passed or (v.trainable and v._spec.inexact)]
    subject = Subject(
        lambda *inputs: run(Overlay(), inputs, variables),
        [names[index] for index in arrays] + [f"variable {v.name!r}" for v in variables],
        [*arrays.values(), *(first[v] for v in variables)],
    )
    positions = {leaf: position for position, leaf in enumerate(arrays)}
    for leaf, x in enumerate(leaves):
        if isinstance(x, Variable) and x in passed:
            positions[leaf] = len(arrays) + variables.index(x)
    return subject, positions
