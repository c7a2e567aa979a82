"""Stochastic gradient descent."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

from gradtape.optim.optimizer import Optimizer, working_dtype, zeros_for
from gradtape.tape import Tensor, TensorLike, Variable


class SGD(Optimizer):
    """Gradient descent, optionally with momentum and with weight decay added to the gradient."""

    def __init__(
        self,
        variables: Any,
        lr: TensorLike = 1e-3,
        momentum: float = 0.0,
        *,
        weight_decay: float = 0.0,
        nesterov: bool = False,
    ) -> None:
        super().__init__(variables, lr)
        self._require("momentum", momentum, momentum >= 0, "0 or more")
        self._require("weight_decay", weight_decay, weight_decay >= 0, "0 or more")
        self._require("momentum", momentum, momentum > 0 or not nesterov, "positive for nesterov")
        self.momentum, self.weight_decay, self.nesterov = momentum, weight_decay, nesterov
        self._velocities: list[Variable] = []
        self._state(())

    def _hyperparameters(self) -> tuple[Any, ...]:
        return self.lr, self.momentum, self.weight_decay

    def _options(self) -> Hashable:
        return self.momentum != 0, self.weight_decay != 0, self.nesterov

    def _state(self, active: Sequence[int]) -> list[Variable]:
        if not self.momentum:
            return []
        if not self._velocities:
            self._velocities = [zeros_for(v, "velocity") for v in self.variables]
        return [self._velocities[i] for i in active]

    def _update(
        self,
        active: Sequence[int],
        weights: Sequence[Tensor],
        gradients: Sequence[Tensor],
        state: Sequence[Tensor],
        numbers: Sequence[Tensor],
    ) -> list[Tensor]:
        new_weights, velocities = [], []
        for index, (w, g) in enumerate(zip(weights, gradients)):
            lr, momentum, weight_decay = (x.astype(working_dtype(w)) for x in numbers)
            if self.weight_decay:
                g = g + weight_decay * w
            if self.momentum:
                velocities.append(momentum * state[index] + g)
                g = g + momentum * velocities[-1] if self.nesterov else velocities[-1]
            new_weights.append(w - lr * g)
        return new_weights + velocities
