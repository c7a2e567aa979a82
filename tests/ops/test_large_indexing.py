"""Gathers and scatters that are large enough for NumPy to be given them in another form."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gradtape as gt

ROWS, WIDTH, COUNT = 120, 16, 1026  # just over 1,024 indices, and 16,384 values
RNG = np.random.default_rng(0)
TABLE = RNG.integers(-9, 10, (ROWS, WIDTH))
VALUES = RNG.integers(-9, 10, (COUNT, WIDTH))
IDS = RNG.choice([*range(-ROWS, -30), *range(90)], COUNT)  # the last 30 rows are never named


def added(table, ids, values):
    result = table.copy()
    with np.errstate(invalid="ignore"):
        np.add.at(result, ids, values)
    return result


def test_one_array_of_indices(mode):
    keys = [IDS.astype(np.int8), abs(IDS + 1).astype(np.uint64) % ROWS, IDS.astype(">i4")]
    keys += [IDS.reshape(2, -1).T, np.broadcast_to(-1, COUNT), IDS[:0], IDS[:1]]
    tables = [TABLE * 1j, TABLE > 0, TABLE[:, 0], TABLE[:, :0], np.tile(TABLE, (3, 1))]
    pairs = [(gt.asarray(table)[key], table[key]) for table in tables for key in keys]
    pairs += [(gt.asarray(TABLE)[gt.asarray(key)[::-1]], TABLE[key[::-1]]) for key in keys]
    pairs += [(gt.asarray(TABLE.T).T[IDS], TABLE[IDS])]
    for ours, expected in pairs:
        assert_array_equal(ours, expected, strict=True)


@pytest.mark.parametrize("bad", [ROWS, -ROWS - 1])
def test_one_index_out_of_range_among_many(mode, bad):
    ids, table = np.append(IDS[1:], bad).astype(np.int8), gt.asarray(TABLE * 1.0)
    for use in (lambda key: table[key], lambda key: table.at[key].add(VALUES)):
        for make in (np.asarray, lambda ids: gt.asarray(ids)[::-1]):
            with pytest.raises(IndexError, match=f"index {bad} is out of range"):
                use(make(ids)).numpy()


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.int16])
def test_adding_many_rows(mode, dtype):
    table, values = TABLE.astype(dtype), VALUES.astype(dtype)
    cases = [
        (table, IDS.astype(np.int8), values),
        (table, IDS.reshape(2, -1), values.reshape(2, -1, WIDTH)),
        (table, IDS, np.broadcast_to(values[0], values.shape)),
        (table, np.stack([IDS, IDS[::-1]]), values),
        (table[:, 0], np.tile(IDS, WIDTH), values.ravel()),
        (values.reshape(2, -1).repeat(2, 1), -1, values.ravel()),
    ]
    results = [gt.asarray(x).at[ids].add(new) for x, ids, new in cases]
    for y, case in zip(results, cases):
        assert_array_equal(y, added(*case), strict=True)


def test_a_nan_stays_in_its_row_and_other_rows_keep_their_bits(mode):
    table, values = np.full(TABLE.shape, -0.0), VALUES * 1.0
    values[[0, 1, 2], [0, 1, 2]] = np.nan, np.inf, -np.inf
    y = gt.asarray(table).at[IDS].add(values).numpy()
    assert_array_equal(y, added(table, IDS, values))
    assert np.signbit(y[-30:]).all()


@pytest.mark.parametrize(
    "key", [IDS, np.s_[:, [1, -1, 1]], np.s_[None, ..., 3], np.s_[IDS[:3], None, [0, 5, 5]]]
)
def test_what_a_gather_leaves_out_has_no_gradient_even_if_it_is_nan(mode, key):
    weights = RNG.integers(1, 9, TABLE[key].shape) * 1.0
    totals = added(np.zeros(TABLE.shape), key, weights)
    x = np.where(totals > 0, 4.0, -1.0)
    gradient = gt.grad(lambda x: gt.sum(gt.sqrt(x)[key] * weights))(x)
    assert_array_equal(gradient, totals / 4)
