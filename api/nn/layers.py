"""The basic layers."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gradtape.nn.module import Module
from gradtape.nn.weights import as_input, drawn, label, require_divides, require_flag, require_sizes
from gradtape.ops.bounds import require_within
from gradtape.ops.nn.attention import attention
from gradtape.ops.nn.dense import bias_add, embedding
from gradtape.ops.nn.masking import dropout
from gradtape.ops.random.continuous import normal
from gradtape.tape import Tensor, TensorLike, Variable

__all__ = ["Linear", "Embedding", "Dropout", "Sequential", "MultiHeadAttention"]


class Linear(Module):
    """`x @ weight + bias`, with a `weight` of shape (in_features, out_features)."""

    def __init__(
        self, in_features: int, out_features: int, bias: bool = True, dtype: DTypeLike = np.float32
    ) -> None:
        require_sizes(self, in_features=in_features, out_features=out_features)
        require_flag(self, "bias", bias, "Apply an activation to the layer's result")
        self.weight = drawn(self, "weight", (in_features, out_features), in_features, dtype)
        self.bias = drawn(self, "bias", (out_features,), in_features, dtype) if bias else None

    def forward(self, x: TensorLike) -> Tensor:
        weight = self.weight
        y = as_input(self, x, weight, weight.shape[0]) @ weight
        return y if self.bias is None else bias_add(y, self.bias)


class Embedding(Module):
    """A vector for each id from 0 to `count - 1`. The vectors start as normal draws."""

    def __init__(
        self, count: int, features: int, *, std: float = 1.0, dtype: DTypeLike = np.float32
    ) -> None:
        require_sizes(self, count=count, features=features)
        vectors = normal((count, features), 0, std, dtype)
        self.weight = Variable(vectors, name=f"{label(self)}.weight")

    def forward(self, ids: TensorLike) -> Tensor:
        return embedding(self.weight, ids)


class Dropout(Module):
    """In training, zeroes each element with probability `rate`, and scales the rest up."""

    def __init__(self, rate: float = 0.5) -> None:
        require_within("Dropout", "rate", rate, 0, 1)
        self.rate = rate

    def forward(self, x: TensorLike) -> Tensor:
        return dropout(x, self.rate, self.training)


class Sequential(Module):
    """Applies modules and plain functions in turn.

    >>> model = gt.nn.Sequential(gt.nn.Linear(4, 8), gt.nn.relu, gt.nn.Linear(8, 2, bias=False))
    >>> model(np.ones((5, 4))).shape, list(model.named_variables())
    ((5, 2), ['layers.0.weight', 'layers.0.bias', 'layers.2.weight'])
    """

    def __init__(self, *layers: Callable[[Any], Any]) -> None:
        for index, layer in enumerate(layers):
            if not callable(layer):
                raise TypeError(
                    f"Sequential: layer {index} is a {type(layer).__name__}; give modules and "
                    "functions as separate arguments, as in Sequential(*layers)"
                )
            if isinstance(layer, type) and issubclass(layer, Module):
                raise TypeError(
                    f"Sequential: layer {index} is the class {layer.__name__}; call it to make one"
                )
        self.layers = list(layers)

    def forward(self, x: Any) -> Any:
        for layer in self.layers:
            x = layer(x)
        return x

    def __getitem__(self, index: int | slice) -> Any:
        """Return a layer; or for a slice, a `Sequential` that shares those layers."""
        return Sequential(*self.layers[index]) if isinstance(index, slice) else self.layers[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.layers)

    def __len__(self) -> int:
        return len(self.layers)


class MultiHeadAttention(Module):
    """`gt.nn.attention` between linear layers: `query`, `key` and `value`, then `output`."""

    def __init__(
        self,
        features: int,
        heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        dtype: DTypeLike = np.float32,
    ) -> None:
        require_sizes(self, features=features, heads=heads)
        require_divides(self, "heads", heads, features=features)
        require_within("MultiHeadAttention", "dropout", dropout, 0, 1)
        self.heads, self.dropout = heads, dropout
        self.query, self.key, self.value, self.output = (
            Linear(features, features, bias, dtype) for _ in range(4)
        )

    def forward(
        self,
        query: TensorLike,
        key: TensorLike | None = None,
        value: TensorLike | None = None,
        mask: TensorLike | None = None,
        causal: bool = False,
    ) -> Tensor:
        """Take inputs of (batch, length, features). `key` defaults to `query`, `value` to `key`.

        `mask` broadcasts to (batch, heads, queries, keys), and is True where a key may be seen.
        """
        key = query if key is None else key
        value = key if value is None else value
        q, k, v = self.query(query), self.key(key), self.value(value)
        rate = self.dropout if self.training else 0.0
        split = self._by_head
        mixed = attention(split(q), split(k), split(v), mask, causal, dropout_rate=rate)
        result: Tensor = self.output(mixed.reshape(q.shape))
        return result

    def _by_head(self, x: Tensor) -> Tensor:
        if x.ndim != 3:
            raise ValueError(
                f"MultiHeadAttention: an input has shape {x.shape}; give it the axes (batch, "
                "length, features)"
            )
        return x.reshape(*x.shape[:2], self.heads, x.shape[2] // self.heads)
