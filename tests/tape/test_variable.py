"""Variables, and the rule that values never change behind the tape."""

import copy
import operator
import pickle

import jax.numpy as jnp
import numpy as np
import pytest

import gradtape as gt

SIZES = [3, 50_000]  # large arrays are aligned so that XLA can read them where they lie


@pytest.mark.parametrize(
    ("name", "dtype"),
    [(name, float) for name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul")]
    + [(name, int) for name in ("and", "or", "xor", "lshift", "rshift")],
)
def test_every_augmented_operator_assigns(name, dtype):
    start, other = np.array([[5, 6], [7, 9]], dtype), np.array([[2, 3], [1, 2]], dtype)
    update, v = getattr(operator, f"i{name}"), gt.Variable(start)
    assert update(v, other) is v
    np.testing.assert_allclose(v.numpy(), update(start.copy(), other), rtol=1e-15)


def test_assign_casts_within_a_kind(mode):
    v = gt.Variable(np.zeros(2, np.float32))
    v.assign(np.array([1.0, 2.0])).assign_add([1, 1]).assign_sub(0.5)
    assert (v.tolist(), v.dtype) == ([1.5, 2.5], np.float32)


def test_variables_are_hashed_by_identity():
    a, b = gt.Variable([1.0, 2.0]), gt.Variable([1.0, 2.0])
    table = {a: "a", b: "b"}
    a += 1
    assert (table[a], table[b]) == ("a", "b")


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda v: pickle.loads(pickle.dumps(v))]
)
def test_a_copy_is_independent(duplicate):
    v = gt.Variable(1.0, trainable=False, name="v")
    twin = duplicate(v.assign_add(1))
    v += 1
    assert (twin.item(), twin.trainable, twin.name) == (2, False, "v")


def test_variables_made_from_one_tensor_have_gradients_of_their_own(mode):
    for start in (gt.asarray(1.0), gt.asarray(0.5) * 2):
        a, b, c = gt.Variable(start), gt.Variable(start), gt.Variable(0.0)
        c.assign(a)
        with gt.GradientTape() as tape:
            y = a + 10 * b + 100 * c + 1000 * start
        assert [g.item() for g in tape.gradient(y, [a, b, c])] == [1, 10, 100]


def test_swapping_through_a_snapshot(mode):
    a, b = gt.Variable(1.0), gt.Variable(2.0)
    snapshot = gt.asarray(a)
    a.assign(b)
    b.assign(snapshot)
    assert (a.item(), b.item(), snapshot.item()) == (2, 1, 1)


@pytest.mark.parametrize("size", SIZES)
def test_numpy_inputs_are_copied_on_entry(mode, size):
    array = np.ones(size)
    assigned = gt.Variable(np.zeros(size)).assign(array)
    holders = [gt.asarray(array), gt.Variable(array), gt.multiply(array, 1.0), assigned]
    array[:] = 7
    assert all((x.numpy() == 1).all() for x in holders)


def test_numpy_indices_are_copied_on_entry(mode):
    indices = np.array([0, 1])
    picked = gt.asarray([1.0, 2.0, 3.0])[indices]
    indices[:] = 2
    assert picked.tolist() == [1, 2]


def test_a_jax_input_may_be_deleted():
    array = jnp.ones(3)
    x = gt.asarray(array)
    array.delete()
    assert x.tolist() == [1, 1, 1]


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("take_out", [gt.Variable.numpy, np.asarray, np.ravel])
def test_what_is_taken_out_shares_no_memory(mode, size, take_out):
    v = gt.Variable(np.zeros(size))
    taken = []
    for _ in range(4):
        v += 1
        take_out(v)[:] = -1
        taken.append(take_out(v))
    assert [set(array) for array in taken] == [{1}, {2}, {3}, {4}]


def test_tensors_are_immutable():
    x = alias = gt.asarray([1.0, 2.0])
    x += 1
    assert alias.tolist() == [1, 2]
    with pytest.raises(TypeError, match="immutable"):
        x[0] = 5


def test_an_integer_that_does_not_fit_is_refused():
    v = gt.Variable(np.int8(1))
    with pytest.raises(OverflowError, match="300"):
        v.assign(300)
    assert v.item() == 1
