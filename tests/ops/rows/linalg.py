"""Every factorisation of a new shape is a compilation, so these rows keep to a few shapes."""

import numpy as np
import scipy.linalg

import gradtape as gt
from tests.ops.table import Row, call

la = gt.linalg
SQUARE, TALL, WIDE = (2, 3, 3), (2, 4, 3), (2, 3, 4)


def regular(d, shape=SQUARE):
    """Draw matrices whose singular values are well apart, and far from zero."""
    u, s, vh = np.linalg.svd(d.array(shape), full_matrices=False)
    return (u * (s + np.arange(s.shape[-1], 0, -1))[..., None, :] @ vh).astype(d.dtype)


def dominant(d):
    """Draw matrices of which either triangle stands for a positive definite one."""
    return d.array(SQUARE, -1, 1) + np.diag([4, 7, 10]).astype(d.dtype)


def without_phases(vectors):
    """Divide each column by its sum, which takes out an arbitrary sign or phase."""
    return vectors / vectors.sum(-2, keepdims=True)


def eigenpairs(result):
    w, v = result
    return w, without_phases(v)


def power_sums(w):
    """Take out the order of eigenvalues, and whether NumPy made them real."""
    return [(w**k).sum(-1) + 0j for k in (1, 2, 3)]


def singular_triples(result):
    u, s, vh = result
    first = u[..., :3, None, :3] * vh[..., :3, :].mT[..., None, :, :]
    return first, s, without_phases(u), without_phases(vh.mT)


def aliases(module):
    def function(a, v):
        return [
            module.matmul(a, v),
            module.outer(v, v),
            module.cross(a, v),
            module.trace(a, offset=1),
            module.diagonal(a, offset=-1),
            module.tensordot(a, v, axes=1),
            module.vecdot(a, v),
            module.matrix_transpose(a),
        ]

    return function


def row(name, arguments, library=np.linalg, **options):
    return Row(getattr(la, name), getattr(library, name), arguments, **options)


ROWS = [
    row("solve", lambda d: call(regular(d), d.array(d.choice((3, 3), (3,))))),
    row(
        "solve_triangular",
        lambda d: call(dominant(d), d.array((3, 3)), d.choice("T", "C", 0), d.flag(), d.flag()),
        scipy.linalg,
    ),
    row("inv", lambda d: call(regular(d))),
    row("tensorinv", lambda d: call(regular(d, (4, 4)).reshape(2, 2, 4)), kinds="f"),
    row(
        "tensorsolve",
        lambda d: call(regular(d, (4, 4)).reshape(2, 2, 4), d.array(4), (0, 1)),
        kinds="f",
    ),
    row("det", lambda d: call(d.array(SQUARE))),
    row("slogdet", lambda d: call(regular(d))),
    row("cholesky", lambda d: call(dominant(d), upper=d.flag())),
    row("qr", lambda d: call(regular(d, d.choice(TALL, WIDE)), d.choice("complete", "reduced"))),
    row("eigh", lambda d: call(dominant(d), d.choice("L", "U")), canonical=eigenpairs),
    row("eigvalsh", lambda d: call(dominant(d), d.choice("U", "L")), kinds="f"),
    row(
        "eig",
        lambda d: call(dominant(d)),
        canonical=lambda r: (abs(r[1]) ** 2 * (r[0] + 0j)[..., None, :]).sum(-1),
    ),
    row("eigvals", lambda d: call(d.array(SQUARE)), canonical=power_sums),
    row(
        "svd",
        lambda d: call(regular(d, d.choice(TALL, WIDE)), d.flag()),
        canonical=singular_triples,
    ),
    row("svdvals", lambda d: call(regular(d, TALL))),
    row("pinv", lambda d: call(regular(d, d.choice(TALL, WIDE)))),
    row("lstsq", lambda d: call(regular(d, (4, 3)), d.array(d.choice((4,), (4, 2))))),
    row("matrix_rank", lambda d: call(regular(d, TALL), tol=d.choice(4.0, None)), kinds="f"),
    row("norm", lambda d: call(d.array(TALL), d.choice(None, 1), d.choice((2, 0), 1), d.flag())),
    row(
        "vector_norm",
        lambda d: call(x := d.array(), axis=d.axes(x), ord=d.choice(3, -1.5, 0.5, np.inf)),
    ),
    row("matrix_norm", lambda d: call(regular(d, TALL), ord=d.choice("nuc", -2, -np.inf))),
    row("cond", lambda d: call(regular(d), d.choice(1, None)), kinds="f"),
    row("expm", lambda d: call(d.array(SQUARE, -1, 1)), scipy.linalg, kinds="c"),
    row("matrix_power", lambda d: call(regular(d) / 3, d.choice(5, -2, 0, 1)), kinds="f"),
    row(
        "multi_dot", lambda d: call([d.array(s) for s in (d.choice(3, (4, 3)), (3, 2), (2, 4), 4)])
    ),
    Row(
        aliases(la),
        aliases(np.linalg),
        lambda d: call(d.array(SQUARE), d.array(3)),
        name="linalg_aliases",
        covers=(
            *(la.matmul, la.outer, la.cross, la.trace, la.diagonal),
            *(la.tensordot, la.vecdot, la.matrix_transpose),
        ),
    ),
]
