"""Linear algebra. Vectors enter by their squares or products, since their signs are arbitrary."""

import numpy as np
import torch

import gradtape as gt
from benchmarks.families import Case, normal


def positive_definite(*shape, columns=0):
    """Return a maker of well-conditioned matrices, with right-hand sides if `columns` says so."""

    def make(rng):
        n = shape[-1]
        x = rng.standard_normal((*shape, n), np.float32)
        a = x @ x.mT / (4 * n) + np.diag(np.linspace(0.5, 1.1, n, dtype=np.float32))
        return [a, rng.standard_normal((*shape, columns), np.float32)] if columns else [a]

    return make


def case(name, function, small, large):
    """Both libraries spell these alike, so `function` takes the namespace and then the inputs."""
    return Case(
        name,
        lambda *inputs: function(gt.linalg, *inputs),
        lambda *inputs: function(torch.linalg, *inputs),
        small,
        large,
    )


def low_rank(linalg, a):
    u, s, vh = linalg.svd(a, full_matrices=False)
    return (u[:, :4] * s[:4]) @ vh[:4]


SMALL, LARGE = positive_definite(8), positive_definite(400)
TALL = normal((12, 8)), normal((600, 200))

CASES = [
    case(
        "solve",
        lambda linalg, a, b: linalg.solve(a, b),
        positive_definite(8, columns=2),
        positive_definite(600, columns=16),
    ),
    case(
        "solve, stacked",
        lambda linalg, a, b: linalg.solve(a, b),
        positive_definite(16, 3, columns=1),
        positive_definite(4096, 4, columns=1),
    ),
    case("cholesky", lambda linalg, a: linalg.cholesky(a), SMALL, LARGE),
    case("slogdet", lambda linalg, a: linalg.slogdet(a)[1], SMALL, LARGE),
    case("det, stacked", lambda linalg, a: linalg.det(a), SMALL, positive_definite(4096, 3)),
    case("eigh", lambda linalg, a: linalg.eigh(a)[1][:, -4:] ** 2, SMALL, LARGE),
    case("qr", lambda linalg, a: linalg.qr(a)[0] ** 2, *TALL),
    case("svd", low_rank, *TALL),
    case("pinv", lambda linalg, a: linalg.pinv(a), *TALL),
    case("norm", lambda linalg, a: linalg.norm(a, None, -1), normal((8, 8)), normal((2048, 512))),
    Case("expm", gt.linalg.expm, torch.linalg.matrix_exp, SMALL, positive_definite(200)),
]
