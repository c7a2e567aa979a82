"""Matrix products in each orientation, and contractions that are composed onto them."""

import torch

import gradtape as gt
from benchmarks.families import Case, normal


def both(name, function, small, large):
    return Case(name, function, function, normal(*small), normal(*large))


def einsum(subscripts, small, large):
    """`small` and `large` give the length of each label."""
    terms = subscripts.partition("->")[0].split(",")
    return Case(
        f"einsum {subscripts}",
        lambda *xs: gt.einsum(subscripts, *xs),
        lambda *xs: torch.einsum(subscripts, *xs),
        *[normal(*[[n[label] for label in term] for term in terms]) for n in (small, large)],
    )


SQUARE = [(32, 32)] * 2, [(512, 512)] * 2
SMALL = dict.fromkeys("bhijkd", 8)
LARGE = {"b": 16, "h": 8, "i": 128, "j": 128, "k": 128, "d": 64}

CASES = [
    both("a @ b", lambda a, b: a @ b, *SQUARE),
    both("a.T @ b", lambda a, b: a.T @ b, *SQUARE),
    both("a @ b.T", lambda a, b: a @ b.T, *SQUARE),
    both("matrix @ vector", lambda a, x: a @ x, [(32, 32), (32,)], [(1000, 1000), (1000,)]),
    both("vector @ matrix", lambda x, a: x @ a, [(32,), (32, 32)], [(1000,), (1000, 1000)]),
    both("vector @ vector", lambda x, y: x @ y, [(32,)] * 2, [(1_000_000,)] * 2),
    both("many 3x3 matrices", lambda a, b: a @ b, [(32, 3, 3)] * 2, [(50_000, 3, 3)] * 2),
    einsum("bihd,bjhd->bhij", SMALL, LARGE),
    einsum("bij,bj->bi", SMALL, LARGE),
    einsum("bij,bij->bi", SMALL, LARGE),
    einsum("bi,ijk,bj->bk", SMALL, LARGE),
    Case(
        "correlate",
        gt.correlate,
        lambda x, v: torch.conv1d(x[None], v[None, None])[0],
        normal((64,), (5,)),
        normal((100_000,), (64,)),
    ),
    Case("kron", gt.kron, torch.kron, normal((4, 4), (4, 4)), normal((32, 32), (32, 32))),
    Case(
        "cross", gt.cross, torch.linalg.cross, normal(*[(32, 3)] * 2), normal(*[(300_000, 3)] * 2)
    ),
]
