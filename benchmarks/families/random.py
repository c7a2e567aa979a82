"""Draws, as noise added to a tensor. It is faint, so that the two libraries' losses agree."""

import torch

import gradtape as gt
from benchmarks.families import Case, normal


def noise(name, ours, theirs):
    return Case(
        name,
        lambda x: x + 1e-3 * ours(x.shape).astype(x.dtype),
        lambda x: x + 1e-3 * theirs(x.shape),
        normal((256,)),
        normal((250_000,)),
    )


CASES = [
    noise("uniform", gt.random.uniform, torch.rand),
    noise("normal", gt.random.normal, torch.randn),
    noise("integers", lambda s: gt.random.integers(s, 3), lambda s: torch.randint(3, s)),
    noise(
        "permutation",
        lambda s: gt.random.permutation(*s) / s[0],
        lambda s: torch.randperm(*s) / s[0],
    ),
]
