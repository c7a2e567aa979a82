"""The forms of `einsum`, the order that it picks, and the other products' edges and errors."""

import itertools

import numpy as np
import pytest

import gradtape as gt
from tests.ops.agreement import assert_like_numpy


def arrays(*shapes):
    rng = np.random.default_rng(0)
    return [rng.integers(-3, 4, shape).astype(float) for shape in shapes]


def ops_of(f, *arguments):
    with gt.GradientTape() as tape:
        f(*map(gt.Variable, arguments))
    return tape.operations


def test_einsum_on_random_subscripts():
    rng = np.random.default_rng(0)
    for _ in range(200):
        length = dict(zip("aBcde", rng.choice(5, 5, p=[0.04, 0.16, 0.3, 0.3, 0.2])))
        terms = [
            "".join(rng.choice(list(length), rng.integers(5))) for _ in range(rng.integers(1, 5))
        ]
        shapes = []
        for term in terms:
            broadcast = rng.choice(list(length)) if rng.random() < 0.3 else None
            shapes.append([1 if label == broadcast else length[label] for label in term])
        used = sorted(set("".join(terms)))
        output = "".join(rng.permutation(used)[: rng.integers(len(used) + 1)])
        subscripts = ",".join(terms) + ("" if rng.random() < 0.2 else f"->{output}")
        assert_like_numpy("einsum", subscripts, *arrays(*shapes))


A, B, C = arrays((2, 3), (3, 4), (4, 2))


@pytest.mark.parametrize(
    ("name", "args", "kwargs"),
    [
        ("einsum", ["i...j, j... -> ...i", *arrays((2, 5, 1, 3), (3, 4))], {}),
        ("einsum", ["b...a,...", *arrays((2, 3, 4), ())], {}),
        ("einsum", [A, [30, 1], B, [1, 2]], {}),
        ("einsum", [A, [..., 1], B, [1, 2], [2, ...]], {}),
        ("einsum", ["ij,jk,kl", A, B, C], {"optimize": False}),
        ("einsum", ["ij,jk,kl", A, B, C], {"optimize": "greedy"}),
        ("einsum", ["ij,jk,kl", A, B, C], {"optimize": ["einsum_path", (1, 2), (0, 1)]}),
        ("einsum", ["ij,jk->k", A > 0, B > 0], {}),
        ("einsum", ["i,->", np.int8([100, 100]), 0.5], {}),
        ("einsum", ["i,i", np.int8([100]), np.int8([100])], {"dtype": np.int32}),
        ("dot", [2, [[1, 2]]], {}),
        ("dot", [np.ones((2, 0)), np.ones((0, 4))], {}),
        ("inner", [A, 2.0], {}),
        ("tensordot", [A, A], {}),
        ("tensordot", [A, B, 0], {}),
        ("tensordot", [A, C, (0, -1)], {}),
        ("vecdot", [A, [1.0, 2.0]], {"axis": 0}),
        ("outer", [2.0, np.ones(0)], {}),
        ("kron", [np.ones((0, 2)), [1.0, 2.0]], {}),
        ("cross", [B, [1.0, 2.0, 3.0]], {"axis": 0}),
        ("convolve", [2.0, [1.0, 2.0]], {}),
        ("convolve", [[True, False], [True, True, False]], {}),
    ],
)
def test_other_forms_of_arguments(name, args, kwargs):
    assert_like_numpy(name, *args, **kwargs)


@pytest.mark.parametrize("shape", [(2,), (2, 1)])
def test_a_transposed_matrix_times_one_column(shape, mode):
    (x,) = arrays(shape)
    np.testing.assert_array_equal(gt.matmul(A, x, transpose_a=True), A.T @ x, strict=True)


def test_sliding_products_of_every_parity():
    for name, m, n, mode in itertools.product(
        ["convolve", "correlate"], range(1, 5), range(1, 5), ["full", "same", "valid"]
    ):
        assert_like_numpy(name, *arrays(m, n), mode)


@pytest.mark.parametrize("count", [3, 8])
def test_einsum_applies_a_chain_of_matrices_to_a_vector_one_at_a_time(count):
    def chain(*operands):
        labels = [*([i, i + 1] for i in range(count)), [count]]
        return gt.einsum(*itertools.chain(*zip(operands, labels)))

    operations = ops_of(chain, *arrays(*[(9, 9)] * count, 9))
    assert [op.outputs[0].size for op in operations if op.op_name == "MatMul"] == [9] * count


@pytest.mark.parametrize("subscripts", ["ij,jk", "ji,jk", "ij,kj", "bij,bkj->bik"])
def test_a_matrix_product_is_one_op(subscripts):
    shapes = [(3,) * len(term) for term in subscripts.partition("->")[0].split(",")]
    operations = ops_of(lambda *xs: gt.einsum(subscripts, *xs), *arrays(*shapes))
    assert [op.op_name for op in operations] == ["MatMul"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gt.einsum(), "einsum: give subscripts"),
        (lambda: gt.einsum("ij,jk", A), r"names 2 operand\(s\), but 1"),
        (lambda: gt.einsum("i", A), r"'i' does not fit shape \(2, 3\)"),
        (lambda: gt.einsum("i.j", A), "cannot read the term 'i.j'"),
        (lambda: gt.einsum("ij->k", A), "cannot have 'k'"),
        (lambda: gt.einsum("ij->ii", A), "cannot have 'i'"),
        (lambda: gt.einsum("...j->j", A), r"leaves out the axes under '\.\.\.'"),
        (lambda: gt.einsum("ij,jk", A, C), "'j' has both length 3 and length 4"),
        (lambda: gt.einsum("ii", A[:1]), "'i' has both length 1 and length 3"),
        (lambda: gt.einsum(A, [0, 52]), "sublist holds 52"),
        (lambda: gt.einsum("ij,jk", A, B, optimize="best"), "optimize is 'best'"),
        (lambda: gt.einsum("ij,jk", A, B, optimize=["einsum_path", (0, 2)]), "does not combine"),
        (lambda: gt.tensordot(A, C, 1), r"tensordot: axes \(1,\) of shape \(2, 3\)"),
        (lambda: gt.tensordot(A, B, -1), "tensordot: axes is -1"),
        (lambda: gt.dot(A, C), "do not line up"),
        (lambda: gt.vecdot(A, [1.0]), "vecdot: .* differ along axis -1"),
        (lambda: gt.matvec(A[0], A[0]), r"matvec: the matrix has shape \(3,\)"),
        (lambda: gt.cross(C, C), "cross: .* not of length 3"),
        (lambda: gt.convolve(A, [1.0]), r"convolve: the shapes are \(2, 3\)"),
        (lambda: gt.correlate([1], [1], "wrap"), "correlate: mode is 'wrap'"),
    ],
)
def test_errors(call, message):
    with pytest.raises(ValueError, match=message):
        call()
