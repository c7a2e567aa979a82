"""Recurrent layers. Their equations, and the order of their gates, are PyTorch's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from numpy.typing import DTypeLike

from gradtape import ops
from gradtape.nn.module import Module
from gradtape.nn.weights import as_input, drawn, require_flag, require_sizes
from gradtape.ops.nn.activations import sigmoid
from gradtape.ops.nn.dense import bias_add
from gradtape.tape import Tensor, TensorLike
from gradtape.transforms.looping import scan

__all__ = ["LSTM", "GRU"]


class _Recurrent(Module):
    _gates: ClassVar[int]

    def __init__(
        self,
        in_features: int,
        hidden_features: int,
        reverse: bool = False,
        dtype: DTypeLike = np.float32,
    ) -> None:
        require_sizes(self, in_features=in_features, hidden_features=hidden_features)
        require_flag(self, "reverse", reverse, "For depth, stack several layers")
        self.reverse = reverse
        size, width = hidden_features, self._gates * hidden_features
        self.input_weight = drawn(self, "input_weight", (in_features, width), size, dtype)
        self.hidden_weight = drawn(self, "hidden_weight", (size, width), size, dtype)
        self.bias = drawn(self, "bias", (width,), size, dtype)

    def _cell(self, state: list[Tensor], from_input: Tensor) -> list[Tensor]:
        """Return the next state, whose first part is the output."""
        raise NotImplementedError

    def _run(
        self, x: TensorLike, initial: Sequence[TensorLike | None]
    ) -> tuple[Tensor, list[Tensor]]:
        x = as_input(self, x, self.input_weight, self.input_weight.shape[0])
        if x.ndim != 3:
            raise ValueError(
                f"{type(self).__name__}: the input has shape {x.shape}; give it the axes (batch, "
                "time, features)"
            )
        first = [self._initial(part, x.shape[0]) for part in initial]
        # The input's share of every step is one large product, which is far quicker than many.
        from_inputs = bias_add(ops.swapaxes(x, 0, 1) @ self.input_weight, self.bias)

        def step(state: list[Tensor], from_input: Tensor) -> tuple[list[Tensor], Tensor]:
            state = self._cell(state, from_input)
            return state, state[0]

        last, outputs = scan(step, first, from_inputs, reverse=self.reverse)
        return ops.swapaxes(outputs, 0, 1), last

    def _initial(self, given: TensorLike | None, batch: int) -> Tensor:
        shape, dtype = (batch, self.hidden_weight.shape[0]), self.hidden_weight.dtype
        state = ops.zeros(shape, dtype) if given is None else ops.asarray(given, dtype)
        if state.shape != shape:
            raise ValueError(
                f"{type(self).__name__}: the state has shape {state.shape}, and this batch needs "
                f"{shape}; slice it to the batch, or leave it out to start from zeros"
            )
        return state


class LSTM(_Recurrent):
    """One layer of long short-term memory. Its gates are input, forget, candidate and output.

    >>> outputs, (h, c) = gt.nn.LSTM(3, 8)(np.ones((2, 5, 3)))
    >>> outputs.shape, h.shape
    ((2, 5, 8), (2, 8))
    """

    _gates = 4

    def forward(
        self, x: TensorLike, state: tuple[TensorLike, TensorLike] | None = None
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        """For `x` of (batch, time, features), return every step's output and the last `(h, c)`."""
        if state is not None and not (isinstance(state, tuple | list) and len(state) == 2):
            raise TypeError(f"LSTM: the state is a {type(state).__name__}; give the pair (h, c)")
        outputs, (h, c) = self._run(x, state or (None, None))
        return outputs, (h, c)

    def _cell(self, state: list[Tensor], from_input: Tensor) -> list[Tensor]:
        h, c = state
        write, forget, candidate, read = ops.split(from_input + h @ self.hidden_weight, 4, -1)
        c = sigmoid(forget) * c + sigmoid(write) * ops.tanh(candidate)
        return [sigmoid(read) * ops.tanh(c), c]


class GRU(_Recurrent):
    """One layer of gated recurrent units. Its gates are reset, update and candidate."""

    _gates = 3

    def __init__(
        self,
        in_features: int,
        hidden_features: int,
        reverse: bool = False,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__(in_features, hidden_features, reverse, dtype)
        # The reset gate scales part of this one, so it cannot be merged into `bias`.
        self.hidden_bias = drawn(self, "hidden_bias", self.bias.shape, hidden_features, dtype)

    def forward(self, x: TensorLike, state: TensorLike | None = None) -> tuple[Tensor, Tensor]:
        """For `x` of (batch, time, features), return every step's output and the last state."""
        outputs, (h,) = self._run(x, [state])
        return outputs, h

    def _cell(self, state: list[Tensor], from_input: Tensor) -> list[Tensor]:
        (h,) = state
        x_reset, x_update, x_new = ops.split(from_input, 3, -1)
        h_reset, h_update, h_new = ops.split(h @ self.hidden_weight + self.hidden_bias, 3, -1)
        candidate = ops.tanh(x_new + sigmoid(x_reset + h_reset) * h_new)
        return [candidate + sigmoid(x_update + h_update) * (h - candidate)]
