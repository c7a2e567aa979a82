"""A table's gradient costs only the rows that were used, and is an ordinary tensor all the same."""

import numpy as np
import pytest

import gradtape as gt
from gradtape.tape.engine.compact import Compact
from gradtape.tape.engine.flush import read

IDS = np.array([3, 7, 3, -1])
TABLE = np.random.default_rng(0).normal(size=(20_000, 4))


def dense_gradient(table):
    gradient = np.zeros_like(table)
    np.add.at(gradient, IDS, 2 * table[IDS])
    gradient[5:9:2] -= 1
    gradient[1] += 3
    return gradient


@pytest.mark.parametrize("read_early", [False, True])
def test_steps_match_dense_ones_and_the_gradient_stays_compact(read_early):
    table, expected = gt.Variable(TABLE), TABLE
    optimizer, addresses = gt.optim.SGD([table], lr=0.25), set()
    with gt.execution("compiled"):
        for step in range(5):
            with gt.GradientTape() as tape:
                loss = gt.sum(table[IDS] ** 2) - gt.sum(table[5:9:2]) + 3 * gt.sum(table[1])
            gradient = tape.gradient(loss, table)
            if read_early:
                loss.item()
            optimizer.step([gradient])
            gt.sync()
            assert type(gradient._source) is Compact
            addresses |= {read(table._value).unsafe_buffer_pointer()} if step > 1 else set()
            np.testing.assert_allclose(gradient, dense_gradient(expected), 1e-12)
            expected = expected - 0.25 * dense_gradient(expected)
    np.testing.assert_allclose(table, expected, 1e-12)
    assert len(addresses) == 1


def test_a_dense_term_on_either_side_and_a_broadcast_one():
    def results():
        x = gt.asarray(TABLE)
        g = gt.grad(lambda x: gt.sum(x[IDS] ** 2))(x)
        return [y.numpy() for y in [x + g, g + x, g - x, x - 2 * g, g + 1, g + x[0], -g + g * x]]

    with gt.execution("immediate"):
        expected = results()
    with gt.execution("compiled"):
        np.testing.assert_allclose(results(), expected, 1e-12)
