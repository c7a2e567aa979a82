"""Memory stays flat, and every cache is bounded."""

import gc
import sys
import tracemalloc

import jax
import numpy as np
import pytest

import gradtape as gt
from gradtape.tape.engine.cache import Cache
from tests.support import descend


def training(read):
    w, x = gt.Variable(np.ones(4)), np.ones((8, 4))
    optimizer = gt.optim.Adam([w])
    while True:
        optimizer.lr *= 0.9999
        loss = descend(optimizer, lambda: gt.mean((x @ w) ** 2))
        yield loss.item() if read else None


def tensors_without_a_tape():
    x = gt.asarray(np.ones(4))
    while True:
        x = gt.sin(x) + np.ones(4)
        yield


def variables_without_a_tape():
    position, velocity = gt.Variable(1.0), gt.Variable(0.0)
    while True:
        velocity -= 0.01 * position
        position += 0.01 * velocity
        yield


def functional_descent():
    x, slope = gt.asarray(np.ones(4)), gt.grad(lambda x: gt.sum(gt.sin(x)))
    while True:
        x = x - 0.1 * slope(x)
        yield


# With the steps that it takes to settle. Without a tape, a thousand steps make one program.
LOOPS = {
    "training that reads": (lambda: training(read=True), 2_000),
    "training that never reads": (lambda: training(read=False), 2_000),
    "tensors without a tape": (tensors_without_a_tape, 30_000),
    "variables without a tape": (variables_without_a_tape, 2_000),
    "gt.grad": (functional_descent, 2_000),
}


@pytest.mark.parametrize(("loop", "settling"), LOOPS.values(), ids=LOOPS)
def test_memory_is_flat_over_20_000_steps(loop, settling):
    steps = loop()

    def peak_over(count):
        gc.collect()
        blocks = arrays = 0
        for step, _ in zip(range(count), steps):
            if step % 97 == 0:
                blocks = max(blocks, sys.getallocatedblocks())
                arrays = max(arrays, len(jax.live_arrays()))
        return blocks, arrays

    early_blocks, early_arrays = peak_over(settling)
    late_blocks, late_arrays = peak_over(20_000)
    assert late_blocks - early_blocks < 2_000  # a leak of one object per step would be 20,000
    assert late_arrays - early_arrays < 10


def peak_bytes(function):
    """Return the most that NumPy and Python held at once while `function` ran."""
    gt.sync()
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_cold_run_frees_each_intermediate_after_its_last_use():
    x = gt.asarray(np.ones(1 << 17))

    def chain():
        y = x
        for _ in range(50):
            y = y + 1.0
        assert y[0].item() == 51

    assert peak_bytes(chain) < 5 * x.numpy().nbytes


def test_inputs_do_not_pile_up_in_a_loop_that_never_reads():
    batch = np.ones(1 << 20)

    def stream():
        total = 0.0
        for _ in range(100):
            total = total + gt.sum(batch)
        assert total.item() == 100 * batch.size

    assert peak_bytes(stream) < 50 * batch.nbytes


def test_caches_keep_to_their_budgets_and_emptying_them_changes_no_result(monkeypatch):
    for cache in Cache._instances:
        monkeypatch.setattr(cache, "budget", 100)
    w = gt.Variable(0.0)
    optimizer, sizes = gt.optim.SGD([w], lr=1.0), [n // 3 % 40 + 1 for n in range(400)]
    for size in sizes:
        descend(optimizer, lambda x: gt.sum(x * w), np.ones(size))
        assert all(len(cache.entries) <= cache.weight <= 100 for cache in Cache._instances)
    assert w.item() == -sum(sizes)
