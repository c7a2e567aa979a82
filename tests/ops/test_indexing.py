"""`x[key]` and `x.at[key]` against NumPy: values, gradients and errors."""

import numpy as np
import pytest

import gradtape as gt

SHAPE = (4, 3, 5)
K = np.s_
MASK = np.arange(12).reshape(4, 3) % 5 < 2
KEYS = [
    K[1], K[-4], K[np.int8(2)], (), K[...], K[None], K[1, 2, -1], K[:, 1], K[..., 0, None],
    K[1:3], K[::-1], K[3:0:-2, :, 1::3], K[-9:9, 2:, :-6], K[2:2], K[1:3:-1], K[::7, 0, ::-7],
    K[None, 1:, None, ..., ::-2], K[[0, 0, -4, 2]], K[[]], K[:, [[0, 1], [1, -2]]],
    K[[1, 1], :, [2, 2]], K[0, :, [1, 4, 1]], K[1:, [0, 2, 0], [[1], [3]]], K[[0, 1], None, [1, 2]],
    K[:, [0, 1], ..., [1, 2]], K[:, 1, ..., [1, 2]], K[np.array(1), ::2],
    K[..., np.array([4, 0, 4], np.uint8)], K[MASK], K[MASK, 1:4], K[MASK[:, 0], :, 2],
    K[::2, MASK[0]], K[MASK & False], K[True], K[False], K[:, True, [0, 2]], K[range(2)],
]  # fmt: skip


def random_key(rng, shape):
    def entry(n):
        kind = rng.choice(["slice", "integer", "array", "mask"] if n else ["slice", "mask"])
        if kind == "slice":
            start, stop = (rng.choice([None, *range(-n - 1, n + 2)]) for _ in range(2))
            return slice(start, stop, rng.choice([None, 1, 2, 3, -1, -2]))
        if kind == "mask":
            return rng.random(n) < 0.6
        if kind == "integer":
            return int(rng.integers(-n, n))
        return rng.integers(-n, n, [(), (2,), (3, 1), (1,), (0,)][rng.integers(5)])

    entries = [entry(n) for n in shape]
    low, high = sorted(rng.integers(0, len(shape) + 1, 2))
    if rng.random() < 0.5:
        entries[low:high] = [Ellipsis]
    for extra in (None, None, True):
        if rng.random() < 0.2:
            entries.insert(rng.integers(len(entries) + 1), extra)
    return tuple(entries)


def comparisons(rng, shape, key):
    """Return pairs of our result and NumPy's, for reading and writing at a key."""
    array, weights = rng.normal(size=(2, *shape, 1))[..., 0]
    # Every expected result is worked out from the flat position of each element that is picked.
    positions = np.arange(array.size).reshape(shape)[key]
    values, flat = rng.normal(size=positions.shape), positions.ravel()
    summed = np.bincount(flat, values.ravel(), array.size).reshape(shape).astype(float)
    replaced, outside, wins = array.flatten(), weights.flatten(), np.zeros(flat.size)
    for write, position in enumerate(flat):
        replaced[position], outside[position] = values.flat[write], 0
        wins[write] = position not in flat[write + 1 :]

    x, v = gt.asarray(array), gt.asarray(values)
    with gt.GradientTape(persistent=True) as tape:
        tape.watch([x, v])
        got, after_set, after_add = x[key], x.at[key].set(v), x.at[key].add(v)
    ours = [
        got,
        tape.gradient(got, x, values),
        after_set,
        *tape.gradient(after_set, [x, v], weights, "zero"),
        after_add,
        *tape.gradient(after_add, [x, v], weights),
    ]
    theirs = [
        array[key],
        summed,
        replaced.reshape(shape),
        outside.reshape(shape),
        weights[key] * wins.reshape(positions.shape),
        array + summed,
        weights,
        weights[key],
    ]
    return [
        (y, expected, f"{shape} {key} #{i}") for i, (y, expected) in enumerate(zip(ours, theirs))
    ]


def check(pairs):
    for y, expected, label in pairs:
        np.testing.assert_allclose(y.numpy(), expected, atol=1e-14, err_msg=label, strict=True)


def test_every_kind_of_key(mode):
    rng = np.random.default_rng(0)
    for key in KEYS:
        check(comparisons(rng, SHAPE, key))


def test_random_keys(mode):
    rng = np.random.default_rng(1)
    for _ in range(10 if mode == "compiled" else 300):
        shape = tuple(rng.choice([0, 1, 2, 2, 3, 3, 4, 5], rng.integers(5)).tolist())
        key = random_key(rng, shape)
        try:
            np.empty(shape)[key]
        except IndexError:
            with pytest.raises(IndexError):
                gt.zeros(shape)[key]
        else:
            check(comparisons(rng, shape, key))


@pytest.mark.parametrize(
    ("key", "error", "message"),
    [
        (4, IndexError, "index 4 is out of range for length 4"),
        (K[:, -4], IndexError, "index -4 is out of range for length 3"),
        (K[..., [0, 5]], IndexError, "index 5 is out of range for length 5"),
        (K[0, 0, 0, 0], IndexError, "indexes 4 axes"),
        (K[..., 0, ...], IndexError, "one Ellipsis"),
        (1.0, IndexError, "cannot index with float64"),
        ("a", IndexError, "cannot index with 'a'"),
        (K[[0, 1], [0, 1, 2]], IndexError, "do not broadcast"),
        (MASK.T, IndexError, r"mask of shape \(3, 4\)"),
        (K[::0], ValueError, "a step other than 0"),
        (K[1.0:], TypeError, "cannot slice"),
    ],
)
def test_a_bad_key_is_refused_at_its_line(key, error, message):
    x = gt.zeros(SHAPE)
    x[1:], x[1,]  # equal to bad keys, and now memoised
    for use in (lambda: x[key], lambda: x.at[key].set(1.0), lambda: x.at[key].add(1.0)):
        with pytest.raises(error, match=message):
            use()


def test_a_computed_index_is_never_clamped_or_dropped(mode):
    x = gt.zeros(3)
    for use in (lambda i: x[i], lambda i: x.at[i].set(1.0), lambda i: x.at[i].add(1.0)):
        with pytest.raises(IndexError, match="index 3 is out of range"):
            use(gt.asarray([0, 1]) + 2).numpy()


def test_a_variable_in_a_key_gives_its_present_value():
    x, start = gt.arange(4), gt.Variable(1)
    assert x[start:].tolist() == [1, 2, 3]
    start.assign(3)
    assert (x[start:].tolist(), x[start].item()) == ([3], 3)


def test_moving_keys_compile_once():
    data = gt.asarray(np.arange(40.0).reshape(20, 2))

    def step(t):
        return (data.at[t].set(t)[t : t + 3] * data[:, 1][t]).sum().item()

    with gt.execution("compiled"):
        step(0)
        before = gt.stats().compilations
        assert [step(t) for t in (1, 7)] == [3 * (2 + 22), 15 * (14 + 70)]
        assert gt.stats().compilations == before


def test_updates_keep_the_dtype_and_leave_the_original(mode):
    x = gt.asarray(np.ones((2, 3), np.float32))
    results = [
        x.at[:, 1].set(np.float64(5)),
        x.at[[1, 1]].add([1, 2, 3]),
        x.at[0].set(np.full((1, 1, 3), 2.0)),
        x.at[np.array([False, True])].add(1),
    ]
    assert {y.dtype for y in results} == {x.dtype}
    assert [y.tolist() for y in [*results, x]] == [
        [[1, 5, 1], [1, 5, 1]],
        [[1, 1, 1], [3, 5, 7]],
        [[2, 2, 2], [1, 1, 1]],
        [[1, 1, 1], [2, 2, 2]],
        [[1, 1, 1], [1, 1, 1]],
    ]
    flags = gt.zeros(3, bool).at[[0, 0, 2]].set([True, False, True])
    assert flags.tolist() == [False, False, True]


def test_many_repeated_additions_to_a_transposed_tensor(mode):
    rng = np.random.default_rng(0)
    x, rows, values = rng.normal(size=(7, 9)), rng.integers(-9, 9, 500), rng.normal(size=(500, 7))
    expected = x.T.copy()
    np.add.at(expected, rows, values)
    np.testing.assert_allclose(gt.transpose(x).at[rows].add(values), expected)


def test_set_stores_special_values_exactly(mode):
    y = gt.full(3, np.inf).at[[0, 1, 1, 2]].set([-0.0, np.nan, 1.0, -np.inf])
    assert y.numpy().tobytes() == np.array([-0.0, 1.0, -np.inf]).tobytes()


def test_values_that_do_not_fit_are_refused():
    with pytest.raises(TypeError, match="int64 tensor cannot take float64"):
        gt.arange(3).at[0].set(0.5)
    with pytest.raises(OverflowError, match="300"):
        gt.zeros(3, np.uint8).at[0].set(300)
    with pytest.raises(
        ValueError, match=r"shape \(3,\) do not broadcast to the key's shape, \(2,\)"
    ):
        gt.zeros(3).at[1:].add(gt.ones(3))
    with pytest.raises(TypeError, match=r"x.at\[key\].set"):
        gt.zeros(3)[0] = 1
