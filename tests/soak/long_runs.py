"""Runs long enough to show a slow leak. Each returns a row of the report."""

import gc
import itertools
import resource
import sys

import jax
import numpy as np

import gradtape as gt
from gradtape.tape.engine import clear_caches
from tests.support import descend


def _new_shapes():
    """Yield shapes of few elements, none twice: a few long axes among many of length one."""
    for lengths in itertools.product(range(2, 7), repeat=4):
        for axes in itertools.combinations(range(12), 4):
            yield tuple(dict(zip(axes, lengths)).get(axis, 1) for axis in range(12))


def _peak_megabytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**20


def training(steps, repeating):
    """Find the mean of batches of one shape, or of a shape that no earlier step had."""
    w = gt.Variable(0.0)
    optimizer = gt.optim.Adam([w], lr=0.01)
    shapes = itertools.repeat((128, 128)) if repeating else _new_shapes()

    def loss_of(shape):
        return gt.sum(gt.square(np.full(shape, 3.0) - w))

    def peaks():
        blocks = arrays = 0
        for number, shape in zip(range(steps // 2), shapes):
            optimizer.lr *= 1 - 4 / steps
            descend(optimizer, loss_of, shape)
            if number % 101 == 0:
                blocks = max(blocks, sys.getallocatedblocks())
                arrays = max(arrays, len(jax.live_arrays()))
        return blocks, arrays, _peak_megabytes()

    # Caches fill and empty, so it is the peaks of the two halves that are compared.
    early, late = peaks(), peaks()
    np.testing.assert_allclose(w.numpy(), 3, atol=1e-2)
    assert all(after <= 1.1 * before + 5 for before, after in zip(early, late)), (early, late)
    stats = gt.stats()
    assert stats.compilations < 5 and (stats.compiled_runs > steps / 2 or not repeating), str(stats)
    return {
        f"{steps:,} steps, shapes that {'repeat' if repeating else 'never repeat'}": (
            f"peak memory {early[2]:.0f} MiB at half way, {late[2]:.0f} MiB at the end"
        )
    }


def chain(ops):
    """Differentiate a chain of products, and see that dropping it frees it."""
    x, factor = gt.Variable(1.0), 1 + 1 / ops

    def differentiate():
        with gt.GradientTape() as tape:
            y = x
            for _ in range(ops):
                y = y * factor
        np.testing.assert_allclose(tape.gradient(y, x).item(), factor**ops, rtol=1e-9)

    gc.collect()
    before = sys.getallocatedblocks()
    differentiate()
    for _ in range(4):  # `gt.stats()` holds the last few programs
        (x + 1).item()
    clear_caches()
    gc.collect()
    left = sys.getallocatedblocks() - before
    assert left < ops / 10, left
    return {
        f"a chain of {ops:,} ops": (
            f"peak memory {_peak_megabytes():.0f} MiB; {max(left, 0):,} Python objects left"
        )
    }
