import numpy as np
from hypothesis import strategies as st

import gradtape as gt
from tests.ops.table import Row, call


def matmul(d):
    m, k, n = d.shape(3, 3)
    a = d.array(d.choice((2, m, k), (m, k), (k,), (3, 1, m, k)))
    b = d.array(d.choice((k, n), (2, k, n), (k,)))
    flags = {"transpose_a": a.ndim > 1 and d.flag(), "transpose_b": b.ndim > 1 and d.flag()}
    return call(*[x.mT if flag else x for x, flag in zip((a, b), flags.values())], **flags)


def numpy_matmul(a, b, transpose_a, transpose_b):
    return (a.mT if transpose_a else a) @ (b.mT if transpose_b else b)


def dot(d):
    a = d.array()
    k = a.shape[-1:] or (2,)
    return call(a, d.array(d.choice((2, *k, 3), (*k, 3), k, ())))


def numpy_dot(a, b):
    """NumPy 2.6 warns about the first of these cases."""
    return np.tensordot(a, b, (-1, -2)) if a.ndim > 1 and b.ndim > 2 else np.dot(a, b)


def inner(d):
    a = d.array()
    return call(a, d.array(d.shape(0, 2) + a.shape[-1:]))


def tensordot(d):
    a, free = d.array(), d.shape(0, 2)
    a_axes = d(st.permutations(range(a.ndim)))[d.integer(0, a.ndim) :]
    b = d.array(tuple(a.shape[i] for i in a_axes) + free)
    order = d(st.permutations(range(b.ndim)))
    return call(a, b.transpose(order), (a_axes, [order.index(i) for i in range(len(a_axes))]))


def einsum(d):
    subscripts = d.choice("bij,bkj,k->ib", "iij,jk", "...i,...i->...", "ij,kl,jk->li", "bii->b")
    terms = subscripts.partition("->")[0].replace("...", "bk").split(",")
    length = dict(zip("bijkl", d.shape(5, 5)))
    return call(subscripts, *[d.array([length[label] for label in term]) for term in terms])


def vecdot(d):
    x = d.array(min_dims=1)
    axis = d.axis(x)
    return call(
        x, d.array(d.choice(x.shape, (x.shape[axis],)) if axis in (0, -1) else x.shape), axis=axis
    )


def matrix_and_vector(d, axis):
    matrix = d.array(min_dims=2)
    return matrix, d.array((*d.choice((2, 1), ()), matrix.shape[axis]))


def cross(d):
    return call(d.array((3, 2)), d.array((4, 1, 3)), axisa=0, axisc=d.integer(-3, 2))


def sliding(d):
    vectors = [d.array(min_dims=1, max_dims=1, max_side=n) for n in (4, 6)]
    return call(*vectors, d.choice("same", "full", "valid"))


def two(d):
    return call(d.array(), d.array())


ROWS = [
    Row(gt.matmul, numpy_matmul, matmul, "fcib"),
    Row(gt.dot, numpy_dot, dot, "fcib"),
    Row(gt.inner, np.inner, inner, "fcib"),
    Row(gt.tensordot, np.tensordot, tensordot, "fcib"),
    Row(gt.einsum, np.einsum, einsum, "fcib"),
    Row(gt.vdot, np.vdot, lambda d: call(x := d.array(), d.array(x.shape[::-1])), "cfi"),
    Row(gt.vecdot, np.vecdot, vecdot, "cfi"),
    Row(
        gt.matvec,
        lambda a, x: (a @ x[..., None])[..., 0],
        lambda d: call(*matrix_and_vector(d, -1)),
    ),
    Row(
        gt.vecmat,
        lambda x, a: np.vecdot(x[..., None], a, axis=-2),
        lambda d: call(*matrix_and_vector(d, -2)[::-1]),
        "cf",
    ),
    Row(gt.outer, np.outer, two, "fci"),
    Row(gt.kron, np.kron, two, "fci"),
    Row(gt.cross, np.cross, cross, "fci"),
    Row(gt.convolve, np.convolve, sliding, "fci"),
    Row(gt.correlate, np.correlate, sliding, "cfi"),
]
