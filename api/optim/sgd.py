"""Stochastic gradient descent."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from gradtape import ops
from gradtape.optim.optimizer import Optimizer
from gradtape.optim.state import Running, State, counted, step_counter, working_dtype
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.scalar import Scalar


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
        self._make_state()

    def _hyperparameters(self) -> tuple[Any, ...]:
        return self.lr_variable, self.momentum, self.weight_decay, self.dampening

    def _options(self) -> Hashable:
        self._make_state()  # the settings may have changed since the last step
        damped = bool(self.momentum and self.dampening)
        return self.momentum != 0, self.weight_decay != 0, self.nesterov, damped

    def _make_state(self) -> None:
        if self.momentum and self.dampening and not self._counters:
            # A velocity's first step is not damped. One that exists already counts as past it.
            self._counters = [step_counter(len(self._flat), start=1 if self._states else 0)]
        if self.momentum and not self._states:
            self._states = [State("velocity", self._flat)]

    def _update(
        self,
        gradients: Mapping[int, Tensor],
        weights: list[Tensor],
        states: list[Running],
        counters: list[Tensor],
        numbers: Sequence[Tensor],
    ) -> None:
        lr, momentum, weight_decay = map(Scalar, numbers[:3])
        dampening = numbers[3]
        steps = {i: g.astype(working_dtype(g)) for i, g in gradients.items()}
        if self.weight_decay:
            steps = {i: g + weight_decay * weights[i].astype(g.dtype) for i, g in steps.items()}
        if self.momentum:
            pushes = steps
            if counters:
                shares = ops.unstack(1 - dampening * (counters[0] > 0))
                counters[0] = counted(counters[0], gradients)
                pushes = {i: g * Scalar(shares[i]) for i, g in steps.items()}
            velocities = states[0].advance(lambda v, push: momentum * v + push, pushes)
            steps = {
                i: g + momentum * velocities[i] if self.nesterov else velocities[i]
                for i, g in steps.items()
            }
        for i, step in steps.items():
            weights[i] = weights[i] - lr * step
