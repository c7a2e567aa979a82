"""NumPy, and the libraries built on it, called on tensors."""

import collections
import contextlib
import inspect
import io
import math
import warnings

import jax
import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import overrides
from scipy import optimize, special, stats
from sklearn import metrics

import gradtape as gt
from gradtape.tape.table import counterparts

VALUES = np.array([0.5, 1.0, 2.0])
MATRIX = np.arange(6.0).reshape(2, 3)
WAYS_OUT = r"\.item\(\), \.numpy\(\) or gt\.stop_gradient"


@contextlib.contextmanager
def tracked(value=VALUES):
    x = gt.asarray(value)
    with gt.GradientTape() as tape:
        tape.watch(x)
        yield x


@pytest.mark.parametrize(
    ("f", "gradient"),
    [
        (np.sin, np.cos(VALUES)),
        (np.sum, [1, 1, 1]),
        (lambda x: np.mean(a=x, axis=0, out=None), [1 / 3] * 3),
        (lambda x: MATRIX @ x, [3, 5, 7]),
        (lambda x: MATRIX * x, [3, 5, 7]),
        (lambda x: np.float64(2) ** x, np.log(2) * 2**VALUES),
        (lambda x: np.concatenate([x, VALUES, 2 * x]), [3, 3, 3]),
        (lambda x: np.where(VALUES > 0.7, x, 0), [0, 1, 1]),
        (lambda x: np.linspace(0, x[0], 3), [1.5, 0, 0]),
        (lambda x: np.fft.fft(x).real, [3, 0, 0]),
        (lambda x: np.add.reduce(MATRIX * x)[1], [0, 5, 0]),
        (np.multiply.accumulate, [4, 1.5, 0.5]),
        (lambda x: np.subtract.outer([1, 2], x)[1], [-1, -1, -1]),
        (lambda x: gt.asarray([x, 2 * x]), [3, 3, 3]),
        (lambda x: gt.array([[x[0], 1], [0, x[2]]]), [1, 0, 1]),
    ],
)
def test_numpy_records_a_tracked_tensor_or_variable(f, gradient):
    for x in (gt.asarray(VALUES), gt.Variable(VALUES)):
        with gt.GradientTape() as tape:
            tape.watch(x)
            y = f(x)
        np.testing.assert_allclose(tape.gradient(y, x), gradient, atol=1e-15)


def add_in_place(x):
    array = np.ones(3)
    array += x
    return array


@pytest.mark.parametrize(
    "cut",
    [
        lambda x: math.sin(x[0]),
        lambda x: float(x[0]),
        lambda x: complex(x[0]),
        lambda x: np.float64(x[0]),
        np.asarray,
        lambda x: np.array([x[0], x[1]]),
        lambda x: np.sum([x, x]),
        lambda x: np.full(3, x[0], float),
        lambda x: np.ones(3).__setitem__(slice(None), x),
        lambda x: np.pad(VALUES, 1, constant_values=x[0]),
        lambda x: np.r_[x, 1],
        lambda x: np.sin(x, dtype=np.float32),
        lambda x: np.add.at(np.ones(3), [0, 0, 1], x),
        lambda x: np.add.reduceat(x, [0, 2]),
        MATRIX.dot,
        np.vectorize(abs),
        np.histogram,
        np.ma.array,
        special.zeta,
        stats.norm.pdf,
        add_in_place,
    ],
)
def test_what_would_cut_the_tape_raises_and_names_the_ways_out(cut):
    with tracked() as x:
        with pytest.raises(TypeError, match=WAYS_OUT):
            cut(x)
        cut(gt.stop_gradient(x))
    cut(x)


def test_storing_a_tracked_element_raises():
    # NumPy replaces our error with its own, and keeps ours as the cause.
    with tracked() as x, pytest.raises(ValueError, match="setting an array element") as error:
        np.zeros(3)[0] = x[0]
    assert "stop_gradient" in str(error.value.__cause__)


def test_looking_at_a_tracked_tensor_works():
    with tracked(0.25) as x:
        assert (str(x), f"{x:.3f}") == ("Tensor(0.25, dtype=float64)", "0.250")
        assert (bool(x > 0), x.item(), x.numpy()) == (True, 0.25, 0.25)
        assert (np.shape(a=x), np.ndim(x), np.size(x), np.iscomplexobj(x)) == ((), 0, 1, False)


def test_an_argument_that_we_lack_is_refused_by_name():
    with tracked() as x:
        for name, value in {"out": np.zeros(()), "where": True, "initial": 1.0}.items():
            with pytest.raises(TypeError, match=name):
                np.sum(x, **{name: value})


def untaped_results(value):
    """Call all that NumPy lets us override. Return the floats that come back outside tensors."""
    functions = overrides.get_overridable_numpy_array_functions()
    functions |= overrides.get_overridable_numpy_ufuncs()
    # These would take their arguments for files, or return uninitialised memory.
    left_out = ("save", "load", "from", "gen", "empty")
    results = {}
    with tracked(value) as x, warnings.catch_warnings(action="ignore"):
        m = x + np.eye(3)
        for f in (f for f in functions if not f.__name__.startswith(left_out)):
            forms = [(x,), (m,), (x, x), (m, 1), (x, np.ones(3)), (np.eye(3), m), ([x, x],)]
            for form, args in enumerate(forms):
                with contextlib.suppress(Exception):  # any error is loud enough
                    leaves = jax.tree.leaves(f(*args))
                    floats = np.ndarray | np.inexact | float | complex
                    results[f, form] = [repr(y) for y in leaves if isinstance(y, floats)]
    return results


def test_no_numpy_function_passes_on_a_tracked_value_without_recording():
    first, second = untaped_results(VALUES), untaped_results(VALUES + 0.25)
    assert len({f for f, _ in first}) > 150
    assert [call for call in first if first[call] != second[call]] == []


def test_positional_arguments_mean_what_they_mean_to_numpy():
    def positional(f):
        parameters = inspect.signature(f).parameters.values()
        return [p for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD][1:]

    for theirs, ours in counterparts.items():
        # Before 2.4, NumPy has no signatures for the functions that it implements in C.
        if inspect.isfunction(getattr(theirs, "__wrapped__", None)):
            for our, their in zip(positional(ours), positional(theirs)):
                assert their.kind == their.POSITIONAL_ONLY or our.name == their.name, ours


def test_untracked_tensors_give_tensors_from_ufuncs_and_arrays_from_the_rest():
    x = gt.asarray(VALUES)
    assert {type(y) for y in (np.sin(x), MATRIX @ x, VALUES + x)} == {gt.Tensor}
    others = np.concatenate([x, x]), np.sort(x), special.zeta(x + 1), np.add.accumulate(x)
    assert {type(y) for y in (*others, add_in_place(x))} == {np.ndarray}
    assert add_in_place(x).tolist() == [1.5, 2, 3]
    assert np.add(np.ma.array(VALUES, mask=[0, 1, 0]), x).tolist() == [1, None, 4]
    assert np.multiply(x, np.timedelta64(2, "s")).astype(int).tolist() == [1, 2, 4]
    assert type(np.eye(2, like=x)) is gt.Tensor


def test_numpys_float_scalars_do_not_widen_from_the_left():
    assert (np.sqrt(2.0) * gt.ones(2, np.float32)).dtype == np.float32


def test_numpy_cannot_change_a_tensor():
    x = gt.asarray(VALUES)
    np.ravel(x)[0] = np.asarray(x)[1] = 9
    for write in (
        lambda: np.sin(VALUES, out=x),
        lambda: np.cumsum(VALUES, out=x),
        lambda: np.add.at(x, 0, 1),
        lambda: np.copyto(x, 0),
        lambda: np.put(v=1, ind=0, a=x),
    ):
        with pytest.raises(TypeError, match="immutable"):
            write()
    assert x.tolist() == VALUES.tolist()


def test_tensors_in_an_unusual_container_are_recorded_or_refused():
    with tracked() as x:
        assert np.concatenate(collections.deque([x, x]))._tracked()
        with pytest.raises(TypeError, match="in a list or a tuple"):
            np.histogramdd(collections.deque([x, x]))


@pytest.mark.parametrize("method", ["BFGS", "L-BFGS-B", "CG", "SLSQP", "Newton-CG"])
def test_scipy_minimizes_with_tensors(method):
    loss = gt.value_and_grad(lambda x: np.sum((x - VALUES) ** 2 * [1, 2, 3]))
    result = optimize.minimize(loss, gt.zeros(3), jac=True, method=method)
    np.testing.assert_allclose(result.x, VALUES, atol=1e-3)


def test_matplotlib_draws_tensors():
    def pixels(convert):
        x, image = convert(VALUES), convert(MATRIX)
        figure = Figure((2, 2), dpi=40)
        left, right = figure.subplots(1, 2)
        left.plot(x, x * x)
        left.plot([x[0], x[2]])
        left.scatter(x, x, c=x)
        left.hist(x)
        left.bar(x, x)
        left.fill_between(x, x - 1, x + 1)
        left.errorbar(x, x, yerr=x)
        left.axhline(x[0])
        right.imshow(image)
        right.contour(image)
        figure.savefig(buffer := io.BytesIO(), format="raw")
        return buffer.getvalue()

    assert pixels(gt.asarray) == pixels(np.asarray)


def test_scikit_learn_scores_tensors():
    labels, scores = gt.asarray([0, 1, 1, 0]), gt.asarray([0.1, 0.4, 0.8, 0.6])
    guesses = (scores > 0.5).astype(int)
    assert metrics.accuracy_score(labels, guesses) == metrics.f1_score(labels, guesses) == 0.5
    assert metrics.confusion_matrix(labels, guesses).tolist() == [[1, 1], [1, 1]]
    assert metrics.roc_auc_score(labels, scores) == 0.75
    assert metrics.mean_absolute_error(labels, scores) == pytest.approx(0.375)
    assert metrics.log_loss(labels, scores) == pytest.approx(-np.log(0.9 * 0.4 * 0.8 * 0.4) / 4)
