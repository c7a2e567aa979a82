"""Hard points of the ops that move elements: what is left out, ties, and repeated writes."""

import numpy as np
import pytest

import gradtape as gt


def gradient(f, x):
    return gt.grad(lambda x: gt.sum(f(x)))(gt.asarray(x, float))


def test_an_element_that_is_not_indexed_contributes_nothing(mode):
    assert gradient(lambda x: (x / [0, 1])[1], [1, 1]).tolist() == [0, 1]


# Each leaves out element 0 of its argument, and takes each of the other three once.
LEAVING_OUT_THE_FIRST = {
    "slice": lambda y: y[:0:-1],
    "indices": lambda y: y[[3, 1, 2]],
    "mask": lambda y: y[np.arange(4) > 0],
    "split": lambda y: gt.split(y, [1])[1],
    "roll": lambda y: gt.roll(y, 1)[[0, 2, 3]],
    "flip": lambda y: gt.flip(y)[:3],
    "pad": lambda y: gt.pad(y, 1)[2:],
    "pad with copies": lambda y: gt.pad(y, (1, 3), "wrap")[np.array([0, 3, 6])],
    "tile": lambda y: gt.tile(y, 2)[5:],
    "sort": lambda y: gt.sort(y)[:3],
    "triu": lambda y: gt.triu(y[None], 1),
    "diagonal": lambda y: gt.diag(gt.diag(y)[1:, 1:]),
    "select": lambda y: gt.select([np.arange(4) > 0], [y]),
    "set a slice": lambda y: y.at[:1].set(0),
    "set one": lambda y: y.at[0].set(0),
    "set several": lambda y: y.at[[0, 0]].set(0),
    "overwritten": lambda y: gt.zeros(3).at[[0, 0, 1, 2]].set(y),
    "added, then dropped": lambda y: gt.zeros(2).at[[0, 1, 1, 1]].add(y)[1],
}


def test_what_is_left_out_contributes_nothing_at_first_and_second_order(mode):
    x, results = [-1, 1, 4, 16], {}
    for name, pick in LEAVING_OUT_THE_FIRST.items():

        def slope(x, pick=pick):
            return gt.grad(lambda x: gt.sum(pick(gt.sqrt(x))))(x)

        results[name] = slope(gt.asarray(x, float)), gradient(slope, x)
    for name, (first, second) in results.items():
        np.testing.assert_allclose(first, [0, 1 / 2, 1 / 4, 1 / 8], err_msg=name)
        np.testing.assert_allclose(second, [0, -1 / 4, -1 / 32, -1 / 256], err_msg=name)


def test_ties_in_a_sort_keep_their_order(mode):
    x, weights = [2, 1, 2, 1], [1, 2, 3, 4]
    rising = gradient(lambda x: gt.sort(x) * weights, x)
    falling = gradient(lambda x: gt.sort(x, descending=True) * weights, x)
    assert (rising.tolist(), falling.tolist()) == ([3, 1, 4, 2], [1, 3, 2, 4])


def test_unique_gives_the_gradient_to_the_first_occurrence():
    assert gradient(lambda x: gt.unique(x) * [1, 2], [5, 3, 5, 3]).tolist() == [2, 1, 0, 0]


def test_the_write_that_wins_gets_the_gradient(mode):
    rng = np.random.default_rng(0)
    indices, values = rng.integers(-50, 50, 5000), gt.asarray(rng.normal(size=5000))
    with gt.GradientTape() as tape:
        tape.watch(values)
        result = gt.zeros(50).at[indices].set(values)
    expected = np.zeros(50)
    expected[indices] = values.numpy()
    np.testing.assert_array_equal(tape.gradient(result, values), np.isin(values.numpy(), expected))
    np.testing.assert_array_equal(result, expected)


def test_a_scalar_that_is_written_twice_to_one_element_counts_once(mode):
    assert gradient(lambda v: gt.zeros(3).at[[0, 0, 2]].set(v), 5).item() == 2


def test_arange_refuses_to_lose_a_gradient():
    with pytest.raises(TypeError, match="unlike linspace"):
        gradient(lambda x: gt.arange(x, 5), 1)
