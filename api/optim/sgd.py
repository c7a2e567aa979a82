"""Stochastic gradient descent."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from functools import cache
from typing import Any

from gradtape import ops
from gradtape.optim.optimizer import Optimizer
from gradtape.optim.state import State, counted, step_counter, working_dtype
from gradtape.tape import Tensor, TensorLike


class SGD(Optimizer):
    """Gradient descent, optionally with momentum and with weight decay added to the gradient."""

    def __init__(
        self,
        variables: Any,
        lr: TensorLike = 1e-3,
        momentum: float = 0.0,
        dampening: float = 0.0,
        weight_decay: float = 0.0,
        nesterov: bool = False,
    ) -> None:
        super().__init__(variables, lr)
        self._require("momentum", momentum, momentum >= 0, "0 or more")
        self._require("weight_decay", weight_decay, weight_decay >= 0, "0 or more")
        self._require("momentum", momentum, momentum > 0 or not nesterov, "positive for nesterov")
        self._require("dampening", dampening, dampening == 0 or not nesterov, "0 for nesterov")
        self.momentum, self.dampening = momentum, dampening
        self.weight_decay, self.nesterov = weight_decay, nesterov
        self._options()

    def _hyperparameters(self) -> tuple[Any, ...]:
        return self.lr_variable, self.momentum, self.weight_decay, self.dampening

    def _options(self) -> Hashable:
        damped = bool(self.momentum and self.dampening)
        if damped and not self._counters:  # a variable's first step is not damped
            self._counters = [step_counter(len(self._flat), start=len(self._states))]
        if self.momentum and not self._states:
            self._states = [State("velocity", self._flat)]
        return self.momentum != 0, self.weight_decay != 0, self.nesterov, damped

    def _update(
        self,
        gradients: Mapping[int, Tensor],
        weights: list[Tensor],
        states: list[list[Tensor]],
        counters: list[Tensor],
        numbers: Sequence[Tensor],
    ) -> None:
        *shared, dampening = numbers
        numbers_in = cache(lambda dtype: [x.astype(dtype) for x in shared])
        if counters:
            shares = ops.unstack(1 - dampening * (counters[0] > 0))
            counters[0] = counted(counters[0], gradients)
        for i, g in gradients.items():
            lr, momentum, weight_decay = numbers_in(working_dtype(g))
            if self.weight_decay:
                g = g + weight_decay * weights[i]
            if self.momentum:
                push = g * shares[i].astype(lr.dtype) if counters else g
                velocity = states[0][i] = momentum * states[0][i] + push
                g = g + momentum * velocity if self.nesterov else velocity
            weights[i] = weights[i] - lr * g
