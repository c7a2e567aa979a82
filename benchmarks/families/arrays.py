"""Indexing, joining, rearranging and sorting."""

import numpy as np
import torch

import gradtape as gt
from benchmarks.families import Case, normal

SMALL, LARGE = normal((32, 32)), normal((1000, 1000))


def rows_of(count, width, picked):
    return lambda rng: [*normal((count, width))(rng), rng.integers(count, size=picked)]


def lanes(side):
    return lambda rng: [*normal((side, side))(rng), rng.integers(side, size=(side, side))]


def writes(count, width, written):
    def make(rng):
        rows = rng.permutation(count)[:written]
        return [*normal((count, width), (written, width))(rng), rows]

    return make


def stencil(u):
    return u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]


def float64(make):
    return lambda rng: [x.astype(np.float64) for x in make(rng)]


CASES = [
    Case("slices of a stencil", stencil, stencil, SMALL, LARGE),
    Case("x[::2, 1::3]", lambda x: x[::2, 1::3], lambda x: x[::2, 1::3], SMALL, LARGE),
    Case(
        "x[rows]",
        lambda x, i: x[i],
        lambda x, i: x[i],
        rows_of(100, 16, 32),
        rows_of(10_000, 128, 8192),
    ),
    Case("x[x > 0]", lambda x: x[x > 0], lambda x: x[x > 0], SMALL, LARGE),
    Case(
        "take_along_axis", gt.take_along_axis, lambda x, i: x.gather(1, i), lanes(32), lanes(1000)
    ),
    Case(
        "at[rows].set",
        lambda x, v, i: x.at[i].set(v),
        lambda x, v, i: x.index_put((i,), v),
        writes(100, 16, 32),
        writes(10_000, 128, 4096),
    ),
    Case(
        "concatenate",
        lambda x: gt.concatenate([x, 2 * x], 1),
        lambda x: torch.cat([x, 2 * x], 1),
        SMALL,
        LARGE,
    ),
    Case(
        "roll",
        lambda x: gt.roll(x, 1, 0) + gt.roll(x, -1, 1),
        lambda x: x.roll(1, 0) + x.roll(-1, 1),
        SMALL,
        LARGE,
    ),
    Case(
        "pad, reflect",
        lambda x: gt.pad(x, 2, "reflect"),
        lambda x: torch.nn.functional.pad(x[None], (2, 2, 2, 2), "reflect"),
        SMALL,
        LARGE,
    ),
    Case("repeat", lambda x: gt.repeat(x, 2, 1), lambda x: x.repeat_interleave(2, 1), SMALL, LARGE),
    Case("tril", gt.tril, torch.tril, SMALL, LARGE),
    Case("sort", gt.sort, lambda x: x.sort().values, SMALL, normal((300, 1000))),
    Case(
        "sort, float64",
        gt.sort,
        lambda x: x.sort().values,
        float64(normal((100,))),
        float64(normal((200_000,))),
    ),
]
