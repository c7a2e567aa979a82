"""Creating and rearranging: empty and 0-d arrays, dtypes, special values and errors."""

import jax
import numpy as np
import pytest

import gradtape as gt

EMPTY, SCALAR, X = np.zeros((0, 3)), np.array(2.0), np.arange(6.0).reshape(2, 3)
HALF = np.ones(2, np.float16)

EDGES = [
    lambda xp: xp.roll(EMPTY, 1, 0), lambda xp: xp.roll(SCALAR, 1), lambda xp: xp.flip(SCALAR),
    lambda xp: xp.roll(X, xp.asarray([1, 200], np.uint8), (0, 1)), lambda xp: xp.sort(EMPTY, 0),
    lambda xp: xp.argsort(EMPTY, 0), lambda xp: xp.sort(SCALAR, None), lambda xp: xp.tril(EMPTY),
    lambda xp: xp.diagonal(EMPTY), lambda xp: xp.diag(EMPTY[:, 0], 1), lambda xp: xp.eye(0),
    lambda xp: xp.tile(EMPTY, 2), lambda xp: xp.tile(SCALAR, ()), lambda xp: xp.repeat(X, 0, 1),
    lambda xp: xp.repeat(SCALAR, 2), lambda xp: xp.repeat(EMPTY, [], 0),
    lambda xp: xp.pad(EMPTY, 1), lambda xp: xp.pad(SCALAR, 1), lambda xp: xp.take(X, [], 1),
    lambda xp: xp.pad(EMPTY, [[0, 0], [1, 1]], "edge"), lambda xp: xp.pad(X > 1, 1),
    lambda xp: xp.pad(X.astype(int), 2, "linear_ramp", end_values=(7, -5)),
    lambda xp: xp.take_along_axis(EMPTY, np.zeros((0, 2), int), 1), lambda xp: xp.ravel(EMPTY),
    lambda xp: xp.searchsorted([], X), lambda xp: xp.isin(X, []), lambda xp: xp.unique(EMPTY),
    lambda xp: xp.unique([np.nan, 1, np.nan]), lambda xp: xp.isin([np.nan, 1], [1, np.nan]),
    lambda xp: xp.searchsorted([0, 1, np.nan], [np.nan, np.inf, -0.0], "right"),
    lambda xp: xp.linspace(0, 1, 0), lambda xp: xp.linspace(-3, 4, 4, dtype=int),
    lambda xp: xp.linspace(HALF, 2, 3), lambda xp: xp.linspace(0, 1, 1, retstep=True)[1],
    lambda xp: xp.arange(3, dtype=np.int8), lambda xp: xp.arange(xp.asarray(3)),
    lambda xp: xp.triu(X > 1), lambda xp: xp.diag(HALF), lambda xp: xp.diag([True, False]),
    lambda xp: xp.select([[True, False]], [HALF], 2.0), lambda xp: xp.r_[HALF, 0.5],
    lambda xp: xp.r_[1:4, 0:1:3j, 7], lambda xp: xp.c_[X, [1, 2]], lambda xp: xp.append([], 1),
    lambda xp: xp.insert([1, 2], 1, [5, 6]), lambda xp: xp.insert([1, 2], [0, 2], 5),
    lambda xp: xp.bincount(np.zeros(0, int), minlength=2), lambda xp: xp.bincount([2, 0, 2]),
    lambda xp: xp.choose([0, 1], [HALF, 0.5]), lambda xp: xp.c_[HALF[:1], 0.5],
    lambda xp: xp.indices([2, 1], bool), lambda xp: xp.indices([2, 0], np.int8),
]  # fmt: skip


def test_edge_cases_match_numpy(mode):
    results = [case(gt) for case in EDGES]
    for number, (case, y) in enumerate(zip(EDGES, results)):
        np.testing.assert_allclose(y.numpy(), case(np), 1e-15, err_msg=f"#{number}", strict=True)


def awkward_values(dtype):
    """Return lanes with ties, both extremes, and values that differ only in their last bit."""
    if dtype == np.bool_:
        return [True, False]
    if gt.isdtype(dtype, "integral"):
        limits = np.iinfo(dtype)
        return [limits.min, limits.min + 1, 0, 1, limits.max // 2, limits.max // 2 + 1, limits.max]
    eps = float(gt.finfo(dtype).eps)
    return [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1, 1 + eps, -1, -1 - eps, 0.3, -0.3, 2.7]


def test_sorting_is_stable_for_every_dtype(mode):
    rng = np.random.default_rng(0)
    dtypes = [gt.bool, gt.int8, gt.uint8, gt.uint32, gt.int64, gt.uint64]
    dtypes += [gt.bfloat16, gt.float32, gt.float64]
    arrays = [rng.choice(np.array(awkward_values(dtype), dtype), (40, 2)) for dtype in dtypes]
    results = [(gt.argsort(x, 0), gt.sort(x, 0)) for x in arrays]
    for x, (order, values) in zip(arrays, results):
        exact = np.float32 if x.dtype == gt.bfloat16 else x.dtype
        np.testing.assert_array_equal(order, np.argsort(x.astype(exact), 0, stable=True))
        np.testing.assert_array_equal(values.numpy().astype(exact), np.sort(x.astype(exact), 0))


def test_descending_order_is_stable():
    assert gt.argsort([1, 2, 1, 2], descending=True).tolist() == [1, 3, 0, 2]


def test_shapes_may_be_any_sequence_of_integers():
    for shape in ([2, 3], (2, 3), range(2, 4), np.array([2, 3]), gt.asarray([2, 3])):
        made = (
            gt.zeros(shape),
            gt.full(shape, 1),
            gt.reshape(gt.arange(6), shape),
            gt.tile(1, shape),
        )
        assert {y.shape for y in made} == {(2, 3)}
    assert len(gt.split(X, gt.asarray(2))) == 2


def test_insert_takes_a_mask():
    mask = np.array([True, False, True])
    assert gt.insert([1, 2, 3], mask, [8, 9]).tolist() == [8, 1, 2, 9, 3]
    assert gt.insert([1, 2, 3], gt.asarray(~mask), [8, 9]).tolist() == [1, 8, 9, 2, 3]


def test_pad_takes_widths_by_axis():
    assert gt.pad(X, {-1: (1, 0)}).tolist() == [[0, 0, 1, 2], [0, 3, 4, 5]]


def test_a_changing_shift_compiles_once():
    with gt.execution("compiled"):
        gt.roll(X, 0, 1).numpy()
        before = gt.stats().compilations
        assert [gt.roll(X, shift, 1).tolist()[0] for shift in (1, -4)] == [[2, 0, 1], [1, 2, 0]]
        assert gt.stats().compilations == before


def test_only_the_device_in_use_is_accepted():
    assert gt.ones(1, device=jax.devices()[0]).tolist() == [1]
    for make in (gt.ones, gt.eye, gt.arange, gt.asarray, gt.zeros_like):
        with pytest.raises(ValueError, match="device is 'elsewhere'"):
            make(1, device="elsewhere")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: gt.zeros([2, -1]), ValueError, "zeros: .* negative length"),
        (lambda: gt.zeros(2.0), TypeError, "zeros: shape is 2.0"),
        (lambda: gt.arange(0, 1, 0), ValueError, "step is 0"),
        (lambda: gt.asarray(X, copy=False), ValueError, "has to copy"),
        (lambda: gt.reshape(X, (4, -1)), ValueError, "6 elements"),
        (lambda: gt.ravel(X, "K"), ValueError, "order is 'K'"),
        (lambda: gt.moveaxis(X, [0, 1], 0), ValueError, "differ in length"),
        (lambda: gt.swapaxes(X, 0, 2), np.exceptions.AxisError, "swapaxes: axis 2"),
        (lambda: gt.meshgrid(X, indexing="ji"), ValueError, "indexing is 'ji'"),
        (lambda: gt.diag(X[None]), ValueError, "no vector or matrix"),
        (lambda: gt.tril(X, 0.5), TypeError, "tril: k is 0.5"),
        (lambda: gt.roll(X, 0.5), TypeError, "Roll: a shift is float64"),
        (lambda: gt.roll(X, [1, 2, 3], [0, 1]), ValueError, "3 shifts"),
        (lambda: gt.repeat(X, [1, 2], 1), ValueError, "2 counts"),
        (lambda: gt.pad(X, -1), ValueError, "pad_width is -1"),
        (lambda: gt.pad(X, [1, 2, 3]), ValueError, "do not fit 2 axes"),
        (lambda: gt.pad(X, 1, "mirror"), ValueError, "mode is 'mirror'"),
        (lambda: gt.pad(X, 1, "edge", constant_values=1), ValueError, "takes no constant_values"),
        (lambda: gt.pad(X, 1, "reflect", reflect_type="odd"), TypeError, "reflect_type"),
        (lambda: gt.pad(EMPTY, 1, "wrap"), ValueError, "is empty, so it has no wrap"),
        (lambda: gt.hstack([]), ValueError, "give at least one"),
        (lambda: gt.block([[X], X]), ValueError, "uneven"),
        (lambda: gt.r_["0,2", X], ValueError, "directives"),
        (lambda: gt.split(X, 2, 1), ValueError, "does not divide"),
        (lambda: gt.take(X, 6), IndexError, "index 6 is out of range"),
        (lambda: gt.take(X, 0, mode="fill"), ValueError, "mode is 'fill'"),
        (lambda: gt.take(X, 0.5, mode="wrap"), TypeError, "take: the indices are float64"),
        (lambda: gt.take_along_axis(X, [[3]], 1), IndexError, "take_along_axis: index 3"),
        (lambda: gt.choose([-1], [1, 2]), IndexError, "choose: index -1"),
        (lambda: gt.bincount([1, -1]), IndexError, "bincount: value -1"),
        (lambda: gt.bincount([1], minlength=[3, 4]), TypeError, "bincount: minlength is"),
        (lambda: gt.linspace(0, 1, [3, 4]), TypeError, "linspace: num is"),
        (lambda: gt.rot90(X, 1.5), TypeError, "rot90: k is 1.5"),
        (lambda: gt.partition(X, 3), IndexError, "kth 3"),
        (lambda: gt.sort(X, kind="bogo"), ValueError, "kind is 'bogo'"),
        (lambda: gt.searchsorted(X, 1), ValueError, "sorted vector"),
        (lambda: gt.nonzero(SCALAR), ValueError, "0-d"),
    ],
)
def test_errors_name_the_fault(call, error, message):
    with pytest.raises(error, match=message):
        call()
