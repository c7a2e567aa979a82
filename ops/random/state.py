"""The state of the generator: one variable, which recorded ops advance.

A draw is an op of a key, and the key is data. So a step that draws is the same program each time.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from gradtape.ops import publish as publish  # making a variable needs the table of ops
from gradtape.ops.define import define
from gradtape.ops.random import bits
from gradtape.tape import Tensor, TensorLike, Variable
from gradtape.tape.engine import Array, spec_of
from gradtape.tape.record import record, record_many
from gradtape.tape.variable import assign_together

__all__ = ["seed"]

state = Variable(np.zeros((), bits.KEY), trainable=False, name="random_state")
"""A key, shared by all threads. A new process starts as if it had called `seed(0)`."""


def _advance(xp: Any, key: Array) -> tuple[Array, Array]:
    key = key + bits.GAMMA
    return key, bits.scramble(key)


NEXT_KEY = define("NextKey", _advance, lambda key: (key, key))
RANDOM_BITS = define("RandomBits", bits.words, lambda key, shape: spec_of(shape, bits.KEY))


def seed(n: int) -> None:
    """Restart the generator. The same seed gives the same draws, in every execution mode."""
    if not isinstance(n, int | np.integer):
        raise TypeError(f"seed: the seed is {n!r}; give an integer")
    if not 0 <= n < 2**64:
        raise ValueError(f"seed: {n} is out of range; use a seed from 0 to 2**64 - 1")
    state.assign(np.array(n, bits.KEY))


def next_key() -> Tensor:
    """Advance the state, and return a new key. Use it for one draw, or split it."""
    results: list[Tensor] = []

    def advanced() -> list[Tensor]:
        results.extend(record_many(NEXT_KEY, state))
        return [results.pop(0)]

    assign_together([state], advanced, ends_step=False)
    return results[0]


def split_key(key: TensorLike, count: int) -> Tensor:
    """Return a vector of `count` independent keys. Each can also serve as a state."""
    return record(RANDOM_BITS(shape=(count,)), key)
