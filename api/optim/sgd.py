"""Stochastic gradient descent."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from functools import cache
from typing import Any

from gradtape.optim.optimizer import Optimizer
from gradtape.optim.state import State, working_dtype
from gradtape.tape import Tensor, TensorLike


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
        self._options()

    def _hyperparameters(self) -> tuple[Any, ...]:
        return self.lr_variable, self.momentum, self.weight_decay

    def _options(self) -> Hashable:
        if self.momentum and not self._states:
            self._states = [State("velocity", self._flat)]
        return self.momentum != 0, self.weight_decay != 0, self.nesterov

    def _update(
        self,
        gradients: Mapping[int, Tensor],
        weights: list[Tensor],
        states: list[list[Tensor]],
        counters: list[Tensor],
        numbers: Sequence[Tensor],
    ) -> None:
        numbers_in = cache(lambda dtype: [x.astype(dtype) for x in numbers])
        for i, g in gradients.items():
            lr, momentum, weight_decay = numbers_in(working_dtype(g))
            if self.weight_decay:
                g = g + weight_decay * weights[i]
            if self.momentum:
                velocity = states[0][i] = momentum * states[0][i] + g
                g = g + momentum * velocity if self.nesterov else velocity
            weights[i] = weights[i] - lr * g
