"""Adam (Kingma and Ba, 2015), and AdamW (Loshchilov and Hutter, 2019)."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache, partial
from typing import Any

from gradtape import ops
from gradtape.ops.define import real_dtype
from gradtape.optim.optimizer import Optimizer
from gradtape.optim.state import Running, State, counted, step_counter, working_dtype
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.scalar import Scalar


class Adam(Optimizer):
    """Steps along a running mean of the gradient, scaled by its running root mean square."""

    _decoupled = False
    """Whether weight decay shrinks the weights directly, rather than joining the gradient."""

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
        self._states = [State("mean", self._flat), State("mean_square", self._flat)]
        self._counters = [step_counter(len(self._flat))]

    def _hyperparameters(self) -> tuple[Any, ...]:
        return self.lr_variable, *self.betas, self.eps, self.weight_decay

    def _options(self) -> Hashable:
        return self.weight_decay != 0

    def _update(
        self,
        gradients: Mapping[int, Tensor],
        weights: list[Tensor],
        states: list[Running],
        counters: list[Tensor],
        numbers: Sequence[Tensor],
    ) -> None:
        lr, beta1, beta2, eps, weight_decay = map(Scalar, numbers)
        steps = counters[0] = counted(counters[0], gradients)
        # Both means start at zero, a bias that these factors undo. They are worked out in float64.
        rates, rescales = lr / (1 - beta1**steps), (1 - beta2**steps) ** -0.5
        gradients = {i: g.astype(working_dtype(g)) for i, g in gradients.items()}
        if self.weight_decay:
            for i, g in gradients.items():
                if self._decoupled:
                    weights[i] = (1 - lr * weight_decay) * weights[i].astype(g.dtype)
                else:
                    gradients[i] = g + weight_decay * weights[i].astype(g.dtype)

        take1, take2 = 1 - beta1, 1 - beta2
        means = states[0].advance(lambda m, g: beta1 * m + take1 * g, gradients)
        squares = states[1].advance(
            lambda v, g: beta2 * v + take2 * _by_parts(ops.square, g), gradients
        )
        factors = cache(lambda dtype: [ops.unstack(x.astype(dtype)) for x in (rates, rescales)])
        for i, g in gradients.items():
            rate, rescale = (column[i] for column in factors(real_dtype(g.dtype)))
            step = _by_parts(partial(_direction, rescale, eps), means[i], squares[i])
            weights[i] = weights[i] - rate * step


class AdamW(Adam):
    """Adam, with weights that shrink by `lr * weight_decay` of themselves at each step."""

    _decoupled = True

    def __init__(
        self,
        variables: Any,
        lr: TensorLike = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.01,
    ) -> None:
        super().__init__(variables, lr, betas, eps, weight_decay)


def _direction(rescale: Tensor, eps: Tensor, mean: Tensor, square: Tensor) -> Tensor:
    return mean / (ops.sqrt(square) * rescale + eps)


def _by_parts(f: Callable[..., Tensor], *xs: Tensor) -> Tensor:
    """Apply `f` as if a complex number were two real ones."""
    if xs[0]._spec.kind != "c":
        return f(*xs)
    return f(*map(ops.real, xs)) + 1j * f(*map(ops.imag, xs))
