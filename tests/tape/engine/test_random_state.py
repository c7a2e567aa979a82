"""The random state is a variable like any other: draws are pending ops that advance it."""

import numpy as np
import pytest

import gradtape as gt
from tests.support import counting, descend


def test_a_key_that_nobody_reads_does_not_grow_or_recompile_the_step():
    w = gt.Variable(np.zeros(4, np.float32))
    optimizer, updates, lengths = gt.optim.SGD([w], lr=1.0), [], set()
    gt.random.seed(0)
    with gt.execution("compiled"), counting() as counts:
        for step in range(20):
            before = gt.asarray(w)
            descend(optimizer, lambda: gt.sum(w * gt.random.uniform((4,))))
            updates.append(before - w)
            if step > 2:
                lengths.add(len(gt.stats().recent[-1].ops))
    assert len(lengths) == 1
    assert counts["compilations"] <= 3  # the first step, the others, and the last

    gt.random.seed(0)
    with gt.execution("immediate"):
        draws = [gt.random.uniform((4,)).numpy() for _ in updates]
    np.testing.assert_allclose([x.numpy() for x in updates], draws, atol=1e-5)
    assert len(np.unique(draws)) == 80


def test_a_draw_that_is_dropped_still_advances_the_state(mode):
    gt.random.seed(1)
    draws = [gt.random.uniform((4,)).tolist() for _ in range(3)]
    gt.random.seed(1)
    gt.random.uniform((4,)), gt.random.uniform((4,))
    assert gt.random.uniform((4,)).tolist() == draws[2]


def test_draws_after_a_failed_op_are_undone(mode):
    gt.random.seed(2)
    first = gt.random.uniform((4,)).tolist()
    gt.random.seed(2)
    with pytest.raises(IndexError, match="index 2"):
        (gt.asarray([1.0])[gt.asarray(1) + 1] * gt.random.uniform((4,))).numpy()
    assert gt.random.uniform((4,)).tolist() == first
