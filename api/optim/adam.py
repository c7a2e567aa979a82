"""Adam (Kingma and Ba, 2015)."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from gradtape import ops
from gradtape.optim.optimizer import Optimizer, working_dtype, zeros_for
from gradtape.tape import Tensor, TensorLike, Variable


class Adam(Optimizer):
    """Steps along a running mean of the gradient, scaled by its running root mean square."""

    def __init__(
        self,
        variables: Any,
        lr: TensorLike = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(variables, lr)
        valid = len(betas) == 2 and all(0 <= beta < 1 for beta in betas)
        self._require("betas", betas, valid, "two numbers from 0 up to, but not including, 1")
        self._require("eps", eps, eps >= 0, "0 or more")
        self._require("weight_decay", weight_decay, weight_decay >= 0, "0 or more")
        self.betas, self.eps, self.weight_decay = betas, eps, weight_decay
        self._means = [zeros_for(v, "mean") for v in self.variables]
        self._squares = [zeros_for(v, "mean_square") for v in self.variables]
        self._steps = Variable(np.zeros(len(self.variables)), trainable=False, name="steps")

    def _hyperparameters(self) -> tuple[Any, ...]:
        return self.lr, *self.betas, self.eps, self.weight_decay

    def _options(self) -> Hashable:
        return self.weight_decay != 0

    def _state(self, active: Sequence[int]) -> list[Variable]:
        return [*(self._means[i] for i in active), *(self._squares[i] for i in active), self._steps]

    def _update(
        self,
        active: Sequence[int],
        weights: Sequence[Tensor],
        gradients: Sequence[Tensor],
        state: Sequence[Tensor],
        numbers: Sequence[Tensor],
    ) -> list[Tensor]:
        lr, beta1, beta2, eps, weight_decay = numbers
        steps = state[-1] + np.isin(np.arange(len(self.variables)), active)
        # Both means start at zero, a bias that these factors undo. They are worked out in float64.
        rates = ops.unstack(lr / (1 - beta1**steps))
        rescales = ops.unstack((1 - beta2**steps) ** -0.5)
        shared = (beta1, 1 - beta1, beta2, 1 - beta2, eps, weight_decay)
        by_dtype = {
            d: [x.astype(d) for x in shared] for d in dict.fromkeys(map(working_dtype, weights))
        }

        def update(i: int, w: Tensor, g: Tensor, mean: Tensor, square: Tensor) -> list[Tensor]:
            dtype = working_dtype(w)
            keep1, take1, keep2, take2, floor, decay = by_dtype[dtype]
            g = g + decay * w if self.weight_decay else g.astype(dtype)
            mean = keep1 * mean + take1 * g
            square = keep2 * square + take2 * _by_parts(ops.square, g)
            rate, rescale = rates[i].astype(dtype).real, rescales[i].astype(dtype).real
            step = _by_parts(lambda m, v: m / (ops.sqrt(v) * rescale + floor.real), mean, square)
            return [w - rate * step, mean, square]

        updated = map(update, active, weights, gradients, state, state[len(active) :])
        return [*(value for values in zip(*updated) for value in values), steps]


def _by_parts(f: Callable[..., Tensor], *xs: Tensor) -> Tensor:
    """Apply `f` as if a complex number were two real ones."""
    if xs[0]._spec.kind != "c":
        return f(*xs)
    return f(*map(ops.real, xs)) + 1j * f(*map(ops.imag, xs))
