"""`GradientTape`: what it records, and the gradients that it gives."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gradtape as gt


def items(tensors):
    return [x.item() for x in tensors]


def names(tape):
    return [operation.op_name for operation in tape.operations]


def test_targets_are_summed(mode):
    x = gt.Variable(2.0)
    with gt.GradientTape() as tape:
        targets = [x, x * x]
    assert tape.gradient(targets, x).item() == 5


def test_output_gradients_weigh_the_targets(mode):
    x, y = gt.Variable(3.0), gt.Variable(2.0)
    with gt.GradientTape() as tape:
        targets = [x * y, x]
    assert tape.gradient(targets, x, output_gradients=[1.0, 2.0]).item() == 4


def test_sources_may_be_intermediates_or_repeated(mode):
    x = gt.Variable(3.0)
    with gt.GradientTape() as tape:
        y = x**2
        z = y**2
    assert items(tape.gradient(z, [x, y, x, z])) == [108, 18, 108, 1]


def test_re_entering_continues_the_record(mode):
    x, tape = gt.Variable(1.0), gt.GradientTape()
    with tape:
        y = 2 * x
    with tape:
        z = 2 * y
    assert tape.gradient(z, x).item() == 4


def test_a_persistent_tape_records_its_own_backward_pass(mode):
    x = gt.Variable(3.0)
    for _ in range(3):  # new, then memoised
        with gt.GradientTape(persistent=True) as tape:
            first = tape.gradient(x**3, x)
            second = tape.gradient(first, x)
            third = tape.gradient(second, x)
        assert items([first, second, third]) == [27, 18, 6]


def test_assigning_does_not_change_the_record(mode):
    w = gt.Variable(3.0)
    with gt.GradientTape() as tape:
        y = w**2
    w.assign(10)
    assert tape.gradient(y, w).item() == 6


def test_a_variable_assigned_between_uses_gets_both_gradients(mode):
    w = gt.Variable(3.0)
    with gt.GradientTape() as tape:
        y = w * w
        w.assign(10.0)
        y = y + w * w
    assert tape.gradient(y, w).item() == 6 + 20


@pytest.mark.parametrize("size", [3, 100_000])
def test_overwriting_a_numpy_operand_does_not_change_the_record(mode, size):
    x, buffer = gt.Variable(np.zeros(size)), np.ones(size)
    with gt.GradientTape() as tape:
        y = gt.sum(x * buffer)
    buffer[:] = 7
    np.testing.assert_array_equal(tape.gradient(y, x).numpy(), np.ones(size))


def test_matmul(mode):
    values = np.arange(1.0, 10.0)
    a, b = gt.Variable(values.reshape(3, 3)), gt.Variable(values[::-1].reshape(3, 3))
    with gt.GradientTape() as tape:
        product = a @ b
    da, db = tape.gradient(product, [a, b])
    assert da.tolist() == [[24, 15, 6]] * 3
    assert db.T.tolist() == [[12, 15, 18]] * 3


def test_gradients_have_the_nesting_shapes_and_dtypes_of_the_sources(mode):
    a, b = gt.Variable(np.ones((2, 1), np.float32)), gt.Variable(np.ones(3))
    with gt.GradientTape() as tape:
        y = a * b
    gradients = tape.gradient({"y": y}, {"a": (a,), "b": b})
    (da,), db = gradients["a"], gradients["b"]
    assert type(gradients["a"]) is tuple
    assert (da.tolist(), da.dtype) == ([[3], [3]], np.float32)
    assert (db.tolist(), db.dtype) == ([2, 2, 2], np.float64)


def test_a_gathered_table_gets_an_ordinary_tensor(mode):
    table = gt.Variable(np.ones((3, 2)))
    with gt.GradientTape() as tape:
        rows = table[np.array([2, 0, 2])]
    gradient = tape.gradient(rows, table)
    assert isinstance(gradient, gt.Tensor)
    assert (gradient + 1).tolist() == [[2, 2], [1, 1], [3, 3]]


def test_complex_gradients_point_uphill(mode):
    z = gt.Variable(3 + 4j)
    with gt.GradientTape() as tape:
        y = abs(z) ** 2
    assert tape.gradient(y, z).item() == pytest.approx(6 + 8j)


@pytest.mark.parametrize("depth", [2, 5])
def test_tapes_nest(mode, depth):
    x = gt.Variable(0.5)

    def derivative(order):
        if order == 0:
            return gt.exp(2 * x)
        with gt.GradientTape() as tape:
            y = derivative(order - 1)
        return tape.gradient(y, x)

    assert derivative(depth).item() == pytest.approx(2**depth * np.e)


def test_an_op_is_recorded_only_if_a_float_input_is_tracked():
    x, other, count = gt.asarray(1.0), gt.asarray(2.0), gt.asarray(3)
    with gt.GradientTape() as tape:
        gt.exp(x)
        tape.watch({"x": x, "count": [count]})
        gt.cos(other), count + 1
        y = gt.sin(x) * other
    assert names(tape) == ["Sin", "Mul"]
    sin, mul = tape.operations
    assert sin.inputs[0] is x
    assert mul.inputs[0] is sin.outputs[0]
    assert mul.outputs[0] is y
    assert mul.skip_input_indices == [1]
    tape.gradient(y, x)
    assert tape.operations == []


def test_trainable_variables_are_watched_on_use_and_listed_in_creation_order():
    first, second, unused = (gt.Variable(1.0) for _ in range(3))
    frozen = gt.Variable(1.0, trainable=False)
    with gt.GradientTape() as tape:
        second * frozen * first
    assert list(map(id, tape.watched_variables())) == [id(first), id(second)]
    assert tape.gradient(unused, unused).item() == 1  # given as a target


def test_watching_variables_can_be_left_to_the_user():
    a, b = gt.Variable(2.0), gt.Variable(3.0, trainable=False)
    with gt.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(b)
        y = a * b
    da, db = tape.gradient(y, [a, b], unconnected_gradients="none")
    assert (da, db.item()) == (None, 2)


def test_stop_recording_pauses_one_tape_and_no_grad_all(mode):
    x = gt.Variable(1.0)
    with gt.GradientTape() as outer, gt.GradientTape() as inner:
        with inner.stop_recording():
            a = 10 * x
        with gt.no_grad():
            b = 100 * x
        y = x + a + b
    assert items([inner.gradient(y, x), outer.gradient(y, x)]) == [1, 11]


def test_reset_forgets_everything():
    x = gt.Variable(2.0)
    with gt.GradientTape() as tape:
        y = x * x
        tape.reset()
        assert (tape.operations, tape.watched_variables()) == ([], ())
        z = y * x
    assert tape.gradient(z, x).item() == 4


def test_a_non_persistent_tape_stops_at_its_only_gradient():
    x = gt.Variable(2.0)
    with gt.GradientTape() as tape:
        y = x * x
        tape.gradient(y, x)
        gt.sin(x)
    assert tape.operations == []
    with pytest.raises(RuntimeError, match="persistent=True"):
        tape.gradient(y, x)


def test_recording_is_per_thread():
    x = gt.Variable(2.0)
    with gt.GradientTape() as tape, ThreadPoolExecutor(1) as pool:
        y = pool.submit(gt.square, x).result() * x
    assert names(tape) == ["Mul"]
    assert tape.gradient(y, x).item() == 4


def test_name_scopes_prefix_operations_and_variables():
    with gt.GradientTape() as tape, gt.name_scope("block"):
        w = gt.Variable(1.0, name="w")
        with gt.name_scope("inner"):
            gt.sin(gt.sin(w))
    assert w.name == "block/w"
    assert [op.name for op in tape.operations] == ["block/inner/Sin", "block/inner/Sin_1"]


@pytest.mark.parametrize("fate", ["consumed", "dropped"])
def test_a_tape_frees_what_it_held_without_the_cycle_collector(mode, fate):
    x = gt.Variable(np.ones(3))
    gc.disable()
    try:
        with gt.GradientTape() as tape:
            inner = gt.sin(x)
            y = gt.exp(inner)
        held, tape_reference = weakref.ref(inner), weakref.ref(tape)
        del inner
        gt.sync()
        assert held() is not None
        if fate == "consumed":
            tape.gradient(y, x).numpy()
        else:
            del tape
            assert tape_reference() is None  # though `y` lives on
        assert held() is None
    finally:
        gc.enable()


def test_tapes_may_close_in_any_order():
    x, first, second = gt.Variable(2.0), gt.GradientTape(), gt.GradientTape()
    first.__enter__()
    with second:
        y = x * x
        first.__exit__()
        z = y * x
    assert items([first.gradient(y, x), second.gradient(z, x)]) == [4, 12]


def test_a_consumed_tape_records_nothing_until_it_is_reset():
    x = gt.Variable(2.0)
    with gt.GradientTape() as tape:
        y = x * x
        with tape.stop_recording():
            tape.gradient(y, x)
        x.assign(x * 1.5)
        assert tape.operations == []
        tape.reset()
        assert tape.gradient(x * x * x, x).item() == 27


def test_output_gradients_cannot_be_paired_with_the_wrong_target():
    x = gt.Variable([1.0])
    with gt.GradientTape(persistent=True) as tape:
        y = {"b": 2 * x, "a": 10 * x}
    assert tape.gradient(y["b"], x, [3.0]).tolist() == [6]
    assert tape.gradient(y, x, {"b": np.ones(1), "a": np.zeros(1)}).tolist() == [2]
    with pytest.raises(ValueError, match="nest them alike"):
        tape.gradient(y, x, [np.ones(1), np.zeros(1)])
    with pytest.raises(TypeError, match="complex"):
        tape.gradient(y["a"], x, np.array([1j]))


def test_a_module_as_the_source_is_told_to_give_its_variables():
    model = gt.nn.Linear(1, 1)
    with gt.GradientTape() as tape:
        loss = gt.sum(model(np.ones((1, 1))))
    with pytest.raises(TypeError, match=r"sources.*Linear.*trainable_variables\(\)"):
        tape.gradient(loss, model)
    assert [g.item() for g in tape.gradient(loss, model.trainable_variables())] == [1, 1]


@pytest.mark.parametrize("traced", [False, True])
@pytest.mark.parametrize(
    "nothing",
    [
        lambda x: x.reshape(x.shape),
        lambda x: x.astype(x.dtype),
        lambda x: gt.broadcast_to(x, x.shape),
        lambda x: x[...],
        lambda x: x.real,
        lambda x: gt.nn.dropout(x, 0.0),
    ],
)
def test_an_op_with_nothing_to_do_gives_a_constant_under_no_grad(nothing, traced):
    def f(x):
        with gt.no_grad():
            constant = nothing(x)
        return gt.sum(constant * x)

    assert gt.grad(gt.function(f) if traced else f)(np.array([2.0, 3.0])).tolist() == [2, 3]
