"""Any optax transformation as an optimizer. optax itself is never imported."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import jax

from gradtape import ops
from gradtape.interop.importing import from_jax
from gradtape.optim.nesting import dotted_paths, modules_as_dicts
from gradtape.optim.optimizer import Optimizer
from gradtape.optim.state import Running
from gradtape.tape import Tensor, TensorLike, Variable
from gradtape.tape.scalar import Scalar
from gradtape.tape.tensor import Operand


class Optax(Optimizer):
    """Runs an optax transformation as part of the step's program.

    >>> import optax
    >>> w = gt.Variable(np.float32(1))
    >>> gt.optim.Optax([w], optax.chain(optax.clip(1.0), optax.sgd(0.25))).step([3.0])
    >>> w.item()
    0.75

    The transformation sees the variables as they are nested, and a module as a dict by dotted
    path. Its updates are multiplied by `lr`, which is therefore 1 unless it has no rate of its own.
    """

    def __init__(self, variables: Any, transformation: Any, lr: TensorLike = 1.0) -> None:
        if not (hasattr(transformation, "init") and hasattr(transformation, "update")):
            raise TypeError(
                f"Optax: the transformation is a {type(transformation).__name__}; call it as in "
                "gt.optim.Optax(model, optax.lion(1e-4))"
            )
        variables = list(variables) if isinstance(variables, Iterator) else variables
        super().__init__(variables, lr)
        self._transformation = transformation
        self._extras: dict[str, TensorLike] = {}
        position = {v: index for index, v in enumerate(self._flat)}
        self._positions = jax.tree.map(position.get, modules_as_dicts(variables))
        state = from_jax(self._initial_state)(self._flat)
        self._counters = [
            Variable(x, trainable=False, name=name) for x, name in zip(state, self._state_names)
        ]

    def step(self, gradients: Any, **extras: TensorLike) -> None:
        """Update the variables. Numbers such as `value=loss` go on to the transformation."""
        self._extras = extras
        try:
            super().step(gradients)
        finally:
            self._extras = {}

    def _hyperparameters(self) -> tuple[Any, ...]:
        return self.lr_variable, *self._extras.values()

    def _options(self) -> Hashable:
        return tuple(self._extras)

    def _update(
        self,
        gradients: Mapping[int, Tensor],
        weights: list[Tensor],
        states: list[Running],
        counters: list[Tensor],
        numbers: Sequence[Tensor],
    ) -> None:
        if missing := [path for index, path in enumerate(self._paths) if index not in gradients]:
            raise ValueError(
                f"Optax.step: the gradient of {missing[0]!r} is None, and optax cannot skip a "
                'variable; ask the tape for unconnected_gradients="zero"'
            )
        # As weak numbers, they do not turn on JAX's 64-bit mode.
        lr, *extras = map(Scalar, numbers)
        updates, counters[:] = from_jax(self._transform)(
            list(gradients.values()), counters, weights, dict(zip(self._extras, extras))
        )
        for index, update in zip(jax.tree.leaves(self._positions), updates):
            weights[index] = weights[index] + lr * update

    def _nested(self, arrays: list[Any]) -> Any:
        return jax.tree.map(arrays.__getitem__, self._positions)

    def _initial_state(self, weights: list[Any]) -> list[Any]:
        state = self._transformation.init(self._nested(weights))
        leaves, self._state_structure = jax.tree.flatten(state)
        self._state_names = [f"state.{path}" for path in dotted_paths(state)]
        self._key_kinds = [jax.random.key_impl(x) if _is_key(x) else None for x in leaves]
        return _as_arrays(leaves)

    def _transform(
        self, gradients: list[Any], arrays: list[Any], weights: list[Any], extras: dict[str, Any]
    ) -> tuple[list[Any], list[Any]]:
        state = self._state_structure.unflatten(
            x if kind is None else jax.random.wrap_key_data(x, impl=kind)
            for x, kind in zip(arrays, self._key_kinds)
        )
        updates, state = self._transformation.update(
            self._nested(gradients), state, self._nested(weights), **extras
        )
        after = _as_arrays(self._state_structure.flatten_up_to(state))
        for name, old, new in zip(self._state_names, arrays, after):
            if old.shape != new.shape:
                raise ValueError(
                    f"Optax.step: {name} starts with shape {old.shape} and comes back with "
                    f"{new.shape}; make the transformation's init give it that shape"
                )
        return jax.tree.structure(self._positions).flatten_up_to(updates), after

    def _counter_entries(self) -> dict[str, Tensor]:
        return dict(zip(self._state_names, map(ops.asarray, self._counters)))

    def _counters_from(self, entries: Mapping[str, Operand]) -> list[Operand]:
        return [entries[name] for name in self._state_names]


def _is_key(x: Any) -> bool:
    return isinstance(x, jax.Array) and jax.dtypes.issubdtype(x.dtype, jax.dtypes.prng_key)


def _as_arrays(leaves: list[Any]) -> list[Any]:
    """A variable cannot hold one of JAX's random keys, but it can hold the key's bits."""
    return [jax.random.key_data(x) if _is_key(x) else jax.numpy.asarray(x) for x in leaves]
