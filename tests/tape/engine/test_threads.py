"""Each thread has its own pending ops, and tensors and variables pass freely between threads."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gradtape as gt
from gradtape.tape.engine import staging
from tests.support import descend


@pytest.fixture
def elsewhere():
    """Call a function in one other thread, which stays alive."""
    with ThreadPoolExecutor(1) as pool:
        yield lambda function, *args: pool.submit(function, *args).result(timeout=60)


def at_once(*functions):
    """Call each function in a thread of its own, switching between them very often."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(len(functions)) as pool:
            return list(pool.map(lambda function: function(), functions, timeout=120))
    finally:
        sys.setswitchinterval(interval)


def test_a_tensor_made_here_is_read_elsewhere(mode, elsewhere):
    x = gt.asarray(2.0) * 3
    assert elsewhere(x.item) == 6
    y = x + 1
    assert elsewhere(lambda: (y * x).item()) == 42
    assert (y + 1).item() == 8


def test_a_tensor_outlives_its_thread(mode):
    (x,) = at_once(lambda: gt.asarray(2.0) * 3)
    assert (x * x).item() == 36


def test_a_failure_reaches_the_thread_that_reads(elsewhere):
    picked = elsewhere(lambda: gt.asarray([1.0])[gt.asarray(0) + 1])
    with pytest.raises(IndexError, match="index 1"):
        picked.item()


def test_a_gradient_is_taken_in_another_thread(mode, elsewhere):
    x = gt.Variable(3.0)
    for _ in range(3):
        with gt.GradientTape() as tape:
            y = x**3
        assert elsewhere(tape.gradient, y, x).item() == 27


def test_the_execution_mode_is_per_thread(elsewhere):
    with gt.execution("immediate"):
        elsewhere(lambda: gt.sin(1.0).item())
        assert "immediate" not in gt.stats().recent[-1].why_cold


def test_threads_train_their_own_models_with_the_same_program():
    def train(start):
        w = gt.Variable(np.full(100, start))
        optimizer = gt.optim.SGD([w], lr=0.005)
        with gt.execution("compiled"):
            for _ in range(200):
                descend(optimizer, lambda: gt.sum(w * w))
        return w[0].item()

    results = at_once(lambda: train(1.0), lambda: train(2.0), lambda: train(3.0))
    np.testing.assert_allclose(results, 0.99**200 * np.array([1, 2, 3]), rtol=1e-12)


def test_no_update_of_a_shared_variable_is_lost():
    count = gt.Variable(0)

    def add():
        for _ in range(300):
            count.assign_add(1)

    at_once(add, add, add)
    assert count.item() == 900


def test_a_variable_is_read_while_another_thread_trains_it():
    w, seen = gt.Variable(np.zeros(20_000)), []
    optimizer = gt.optim.SGD([w], lr=1.0)

    def train():
        with gt.execution("compiled"):
            for _ in range(300):
                descend(optimizer, lambda: -gt.sum(w))

    def watch():
        for _ in range(300):
            (value,) = np.unique(w.numpy())
            seen.append(value)

    at_once(train, watch)
    assert seen == sorted(seen)
    assert set(w.numpy()) == {300}


def test_sync_while_another_thread_donates():
    w = gt.Variable(np.zeros(20_000))

    def train():
        with gt.execution("compiled"):
            for _ in range(500):
                w.assign_add(1)[0].item()

    at_once(train, lambda: [gt.sync() for _ in range(2000)])
    assert set(w.numpy()) == {500}


def test_a_tensor_that_goes_there_and_back(elsewhere):
    here = gt.asarray(2.0) * 3
    there = elsewhere(lambda: here * 10)
    assert (here + there).item() == 66


def test_a_rollback_does_not_undo_another_threads_assignment(elsewhere):
    w = gt.Variable(1.0)
    gt.asarray([1.0])[gt.asarray(1) + 1]
    w += 1
    elsewhere(lambda: (w.assign(50.0), gt.sync()))
    with pytest.raises(IndexError):
        gt.sync()
    assert w.item() == 50


def test_a_batch_in_use_is_not_overwritten_when_another_thread_pushes_it_out(monkeypatch):
    held = [gt.asarray(np.full(20_001, float(number))) for number in range(8)]
    count = staging._holders

    def switch_threads_first(candidates):
        monkeypatch.undo()
        other = threading.Thread(target=lambda: held.append(gt.asarray(np.full(20_001, 8.0))))
        other.start()
        other.join()
        return count(candidates)

    monkeypatch.setattr(staging, "_holders", switch_threads_first)
    gt.asarray(np.full(20_001, -1.0))
    assert [x.numpy()[0] for x in held] == list(range(9))
