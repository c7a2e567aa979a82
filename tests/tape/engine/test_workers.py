"""Spawned workers take variables and pending tensors, and send gradients back."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import gradtape as gt


def gradient_of(w, x):
    with gt.execution("compiled"):
        with gt.GradientTape() as tape:
            loss = gt.sum(gt.sin(w * x))
        w.assign_add(100)  # the worker has a copy
        return tape.gradient(loss, w)


def test_spawned_workers_compute_gradients():
    w, expected = gt.Variable(np.ones(3)), np.ones(3)
    rows = np.arange(6.0).reshape(2, 3)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        for _ in range(3):
            # The pool pickles these in a thread of its own, while they are pending in this one.
            pending = [gt.asarray(row) / 2 for row in rows]
            w.assign_sub(0.1 * sum(pool.map(gradient_of, [w, w], pending, timeout=120)))
            expected -= 0.1 * np.sum(rows / 2 * np.cos(expected * rows / 2), axis=0)
    np.testing.assert_allclose(w.numpy(), expected, rtol=1e-12)
