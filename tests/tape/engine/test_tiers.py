"""What gets compiled and when, in loops of every habit."""

import numpy as np
import pytest

import gradtape as gt
from gradtape.tape.engine import clear_caches, hotness, passes
from tests.support import counting, descend

X = np.random.default_rng(0).normal(size=(2048, 8))
STEPS = 400


def loss_of(w, x=X):
    return gt.mean(gt.tanh(x @ w) ** 2)


def gradient_of(w, x=X):
    y = np.tanh(x @ w)
    return x.T @ (2 * y * (1 - y * y)) / y.size


def start():
    return np.random.default_rng(1).normal(size=(8, 8)) / 3


@pytest.mark.parametrize(
    "read", ["never", "after the update", "before the backward pass", "rarely"]
)
def test_a_training_loop_gets_hot_wherever_it_reads_the_loss(read):
    w, expected = gt.Variable(start()), start()
    optimizer = gt.optim.SGD([w])
    with counting() as counts:
        for step in range(STEPS):
            with gt.GradientTape() as tape:
                loss = loss_of(w)
                if read == "before the backward pass":
                    loss.item()
            optimizer.lr = 1 / (1 + step)
            optimizer.step(tape.gradient(loss, [w]))
            if read == "after the update" or (read == "rarely" and step % 7 == 0):
                loss.item()
            expected -= optimizer.lr * gradient_of(expected)
    programs = 2 if read == "before the backward pass" else 1
    assert counts["compilations"] <= programs
    assert counts["compiled_runs"] > STEPS / 2
    assert counts["compiled_runs"] + counts["cold_runs"] <= programs * STEPS + 2
    np.testing.assert_allclose(w.numpy(), expected, atol=1e-12)


def test_gradients_accumulate_over_many_tapes():
    w = gt.Variable(start())
    batches = np.random.default_rng(2).normal(size=(STEPS, *X.shape))
    total, running = 0.0, gt.Variable(0 * start(), trainable=False)
    with counting() as counts:
        for x in batches:
            with gt.GradientTape() as tape:
                loss = loss_of(w, x)
            gradient = tape.gradient(loss, w)
            total = total + gradient
            running += gradient
    assert counts["compilations"] == 1 and counts["compiled_runs"] > STEPS / 2
    expected = sum(gradient_of(start(), x) for x in batches)
    np.testing.assert_allclose([total.numpy(), running.numpy()], [expected] * 2, atol=1e-12)


def test_a_metric_that_nobody_reads_does_not_grow_the_step():
    w = gt.Variable(start())
    optimizer, total, history, lengths = gt.optim.SGD([w]), 0.0, [], []
    for step in range(STEPS):
        history.append(descend(optimizer, loss_of, w))
        total = total + history[-1]
        if step in (10, STEPS - 1):
            lengths.append(len(gt.stats().recent[-1].ops))
    assert lengths[0] == lengths[1]
    assert gt.stats().recent[-1].why_cold is None
    assert total.item() == pytest.approx(sum(loss.item() for loss in history))


@pytest.mark.parametrize(
    "pick",
    [
        lambda data, t: data[t : t + 35],
        lambda data, t: data[t],
        lambda data, t: data[-1 - t],
        lambda data, t: data[np.int64(t), t % 3],
        lambda data, t: data[t : t + 6 : 2, 1:],
        lambda data, t: data[np.array([t, 0])],
        lambda data, t: data[0] * t + 0.5 * t,
    ],
)
def test_numbers_indices_and_slice_starts_are_data(pick):
    values = np.arange(900.0).reshape(300, 3)
    data = gt.Variable(values)
    with gt.execution("compiled"), counting() as counts:
        for t in (1, 0, 2, 127, 128, 250, 265):
            with gt.GradientTape() as tape:
                y = gt.sum(pick(data, t))
            gradient = tape.gradient(y, data)
            assert y.item() == pick(values, t).sum()
            assert (gradient.numpy() * values).sum() == y.item() - pick(0 * values, t).sum()
    assert (counts["compilations"], counts["cold_runs"]) == (1, 0)


def test_branches_that_alternate_are_both_compiled():
    w, expected = gt.Variable(start()), start()
    optimizer = gt.optim.SGD([w], lr=0.01)
    with counting() as counts:
        for step in range(2 * STEPS):
            descend(optimizer, loss_of if step % 2 else lambda w: -loss_of(w) / 2, w)
            expected -= 0.01 * gradient_of(expected) * (1 if step % 2 else -0.5)
    assert counts["compilations"] == 2
    np.testing.assert_allclose(w.numpy(), expected, atol=1e-12)


@pytest.mark.parametrize(("rows", "compilations"), [(2048, 0), (200_000, 1)])
def test_a_short_loop_is_compiled_only_if_that_pays_within_it(rows, compilations):
    w, x = gt.Variable(start()), np.resize(X, (rows, 8))
    optimizer = gt.optim.SGD([w])
    with counting() as counts:
        for _ in range(hotness.SHORT_LOOP):
            descend(optimizer, loss_of, w, x).item()
    assert counts["compilations"] == compilations


def test_shapes_that_never_repeat_are_never_compiled():
    w, expected = gt.Variable(start()), start()
    optimizer = gt.optim.SGD([w], lr=0.1)
    with counting() as counts:
        for rows in range(1, 200):
            x = np.resize(X, (rows, 8))
            descend(optimizer, loss_of, w, x)
            expected -= 0.1 * gradient_of(expected, x)
    assert counts["compilations"] == 0
    assert any("it is new" in run.why_cold for run in gt.stats().recent)
    np.testing.assert_allclose(w.numpy(), expected, atol=1e-12)


def test_ops_wait_for_a_read_and_only_what_is_held_is_computed():
    x = gt.asarray(X)
    with counting() as counts:
        before = gt.stats()
        kept = gt.sin(x)
        gt.exp(x)
        assert kept.shape == X.shape
        assert gt.stats() == before
    assert counts["cold_runs"] == 1
    assert gt.stats().recent[-1].ops == ("Sin",)


def test_immediate_runs_each_op_at_its_line_and_modes_nest():
    with gt.execution("compiled"), counting() as counts:
        with gt.execution("immediate"):
            y = gt.sin(X)
            assert "Sin" in gt.stats().recent[-1].ops
            assert "immediate" in str(gt.stats())
        gt.cos(y).numpy()
    assert (counts["cold_runs"], counts["compiled_runs"]) == (1, 1)


def test_users_can_add_a_rewrite_pass():
    seen = []

    def watch(program):
        seen.append([instruction.kernel.op.name for instruction in program.instructions])
        return program

    passes.append(watch)
    try:
        with gt.execution("compiled"):
            gt.cos(gt.sin(X)).numpy()
    finally:
        passes.remove(watch)
        clear_caches()
    assert seen == [["Sin", "Cos"]]


def test_a_chain_of_100_000_ops():
    x = gt.Variable(1.0)
    with gt.GradientTape() as tape:
        y = x
        for _ in range(100_000):
            y = y * 1.00001
    assert tape.gradient(y, x).item() == pytest.approx(1.00001**100_000, rel=1e-9)


def test_a_step_with_large_variables_is_compiled_at_first_sight_until_a_bet_is_lost(monkeypatch):
    monkeypatch.setattr(hotness, "_last_bet", None)
    table = gt.Variable(np.zeros((1 << 20, 5)))
    optimizer = gt.optim.SGD([table], lr=1.0)
    with counting() as counts:
        for _ in range(3):
            descend(optimizer, lambda: -gt.sum(table[np.arange(2)])).item()
    assert (counts["compilations"], counts["cold_runs"]) == (1, 0)
    with counting() as counts:
        for rows in (3, 4, 5):
            descend(optimizer, lambda rows=rows: -gt.sum(table[np.arange(rows)])).item()
    assert counts["compilations"] == 1
    assert table[:6, 0].tolist() == [6, 6, 3, 2, 1, 0]
