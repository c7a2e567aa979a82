"""`detect_anomaly` raises for the NaNs that matter, and names where each was made."""

import threading
import weakref

import numpy as np
import pytest

import gradtape as gt
from tests.support import assert_nests_close, counting, descend

X = np.array([4.0, 0.0, -1.0])


def blame(function, *args):
    """Return the error that a call ends in. Its result is held to the end of the block."""
    with pytest.raises(gt.AnomalyError) as caught, gt.detect_anomaly():
        _held = function(*args)
    return caught.value


def assert_blames(error, op_name, backward=False):
    """The line to blame is marked with the op's name in a comment."""
    assert (error.op_name, error.backward) == (op_name, backward), str(error)
    assert error.line.file == __file__ and error.line.text.endswith(f"# {op_name}"), str(error)
    assert f"line {error.line.number}" in str(error)


def guarded(x):
    root = gt.sqrt(x)
    return gt.sum(gt.where(x > 0, root, 0))


def leaky(x):
    root = gt.sqrt(x)  # Sqrt
    return gt.sum(2 * root + 1)


def kinked(x):
    """Its value at 0 is fine, and its gradient there is 0 / 0."""
    root = gt.sqrt(x)  # Sqrt
    return gt.sum(root**2)


def scanned(f):
    return lambda xs: gt.scan(lambda total, x: (total + f(x), None), 0.0, xs)[0]


WRAPPERS = {
    "plain": lambda f: f,
    "function": gt.function,
    "vmap": lambda f: lambda xs: gt.sum(gt.vmap(f)(xs)),
    "scan": scanned,
    "recompute": gt.recompute_grad,
    "scan in vmap": lambda f: lambda xs: gt.sum(gt.vmap(scanned(f))(xs[:, None])),
}
wrapped = pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)


@wrapped
def test_a_nan_that_is_masked_away_raises_nothing(wrap):
    with gt.detect_anomaly():
        value, gradient = gt.value_and_grad(wrap(guarded))(X)
    assert (value.item(), gradient.tolist()) == (2.0, [0.25, 0, 0])


@wrapped
def test_a_forward_nan_is_blamed_on_its_op_and_line(wrap):
    error = blame(wrap(leaky), X)
    assert_blames(error, "Sqrt")
    assert "-1.0" in str(error)


@wrapped
def test_a_backward_nan_is_blamed_on_the_forward_op(wrap):
    error = blame(gt.grad(wrap(kinked)), X[:2])
    assert_blames(error, "Sqrt", backward=True)
    assert "the gradient of source 0" in str(error)


@pytest.mark.parametrize(
    ("function", "where"),
    [
        (gt.vmap(leaky), "example 2 of a vmap"),
        (lambda x: gt.scan(lambda c, x: (c, leaky(x)), 0.0, x)[1], "iteration 2 of a scan"),
        (lambda x: gt.scan(lambda c, x: (leaky(c - x), c), 0.0, 2 * x, 3, True), "iteration 0"),
        (lambda x: gt.vmap(gt.grad(kinked))(x[:2]), "example 1 of a vmap"),
        (lambda x: gt.jacobian(lambda x: gt.stack([x[0], kinked(x)]))(x[:2]), "row 1 of a Jacob"),
    ],
)
def test_the_iteration_or_example_is_named(function, where):
    error = blame(function, X)
    assert_blames(error, "Sqrt", error.backward)
    assert where in str(error)


def test_a_function_that_was_traced_earlier_still_shows_its_lines():
    step = gt.function(leaky)
    step(np.ones(3))
    assert_blames(blame(step, X), "Sqrt")


def test_a_nan_is_followed_through_a_scan_to_its_element():
    def f(x):
        roots = gt.sqrt(x)  # Sqrt
        return gt.scan(lambda c, row: (c, 2 * row), 0.0, roots)[1][1, 1]

    error = blame(f, np.array([[-1.0, -2.0], [-3.0, -4.0]]))
    assert_blames(error, "Sqrt")
    assert "element [1, 1]" in str(error)


def test_of_several_nans_the_one_that_gets_through_is_blamed():
    def chosen(x):
        root = gt.sqrt(x)
        log = gt.log(x)  # Log
        return gt.where(x > 0, root, log)

    def same_tensor(x):
        root = gt.sqrt(x)
        ratio = root / x  # RealDiv
        return gt.where(x >= 0, ratio, 0)

    def contracted(x):
        root = gt.sqrt(x)
        log = gt.log(x)  # Log
        return (gt.stack([root, log]) @ np.ones((3, 2)))[1]

    assert_blames(blame(chosen, X), "Log")
    assert_blames(blame(same_tensor, X), "RealDiv")
    assert_blames(blame(contracted, X), "Log")


def test_a_nan_is_followed_through_an_op_that_spreads_it():
    def f(x):
        root = gt.sqrt(x)  # Sqrt
        return gt.linalg.cholesky(root)

    assert_blames(blame(f, np.array([[0.01, 4.0], [-4.0, 0.01]])), "Sqrt")


@pytest.mark.parametrize("read", [float, str, np.asarray, gt.Tensor.item, gt.Tensor.numpy])
def test_reading_counts(read):
    assert "a value that is read" in str(blame(lambda: read(leaky(X))))


def test_a_nan_target_counts_though_its_gradient_is_finite():
    assert "the target of a gradient" in str(blame(gt.grad(gt.log), -1.0))


def test_what_is_dropped_or_dealt_with_does_not_count():
    x = gt.Variable(X)
    with gt.detect_anomaly():
        gt.log(x)
        with gt.GradientTape() as tape:
            root = gt.sqrt(x)
            y = gt.where(gt.isnan(root), 0, root)[::2]
        _, slope = gt.jvp(gt.sqrt, (0.0,), (1.0,))  # its first pass gives 0 / 0, which is unused
        second = gt.hessian(guarded)(X)
    assert tape.gradient(y, x).tolist() == [0.25, 0, 0]
    assert slope.item() == np.inf
    assert second.tolist() == np.diag([-1 / 32, 0, 0]).tolist()


def test_variables_and_the_optimizer_are_left_as_they_were(mode):
    w, b = gt.Variable([4.0, 0.0], name="w"), gt.Variable(1.0)
    optimizer = gt.optim.Adam([b, w], lr=0.5)
    assert "the gradient of variable 'w'" in str(blame(descend, optimizer, lambda: b * kinked(w)))
    error = blame(optimizer.step, [1.0, np.array([np.inf, 1.0])])
    assert "(in Optimizer.step) made a NaN" in str(error) and "variable 'w'" in str(error)
    assert "variable 'w'" in str(blame(lambda: w.assign_add(gt.log(w - 1))))
    assert (w.tolist(), b.item()) == ([4.0, 0.0], 1.0)
    optimizer.step([1.0, np.ones(2)])
    assert b.item() == pytest.approx(0.5)  # Adam's first step has the size of `lr`


def test_a_nan_from_outside_is_not_blamed_on_an_op():
    w = gt.Variable(np.where(np.arange(20) == 7, np.nan, 1.0), name="weights")
    message = str(blame(lambda: gt.sum(w * 2)))
    assert "Mul was given a NaN" in message
    assert "variable 'weights', 1 NaN, from 1.0 to 1.0, with nan at [7]" in message


def test_the_op_that_overflowed_is_named():
    def softmax(x):
        e = gt.exp(x)
        return e / gt.sum(e)  # RealDiv

    error = blame(softmax, 1000 * X)
    assert_blames(error, "RealDiv")
    assert f"infinite since Exp at {__file__}:{error.line.number - 1}" in str(error)


@pytest.mark.parametrize("wrap", [WRAPPERS["plain"], scanned])
def test_a_custom_gradient_shows_both_lines(wrap):
    @gt.custom_gradient
    def f(x):
        return x, lambda g: g * gt.log(x)

    error = blame(gt.grad(wrap(lambda x: gt.sum(f(x)))), X[::2])
    assert (error.op_name, error.backward) == ("CustomGradient(f)", True)
    assert "gt.sum(f(x))" in str(error) and "g * gt.log(x)" in str(error)


def test_a_second_derivative_is_blamed_on_the_forward_op():
    def f(x):
        return gt.linalg.norm(x) ** 2

    error = blame(gt.hvp, f, (np.zeros(2),), (np.ones(2),))
    assert error.backward and "gt.linalg.norm" in error.line.text


def test_a_tape_from_before_the_block_names_the_op():
    x = gt.Variable(0.0)
    with gt.GradientTape() as tape:
        y = kinked(x)
    error = blame(tape.gradient, y, x)
    assert (error.op_name, error.line) == ("Sqrt", None)


@pytest.mark.parametrize("dtype", [np.float16, gt.bfloat16, np.float32])
def test_narrow_floats(dtype):
    assert_blames(blame(leaky, np.tile(X, 4).astype(dtype)), "Sqrt")


def test_results_and_draws_are_those_of_an_unwatched_run():
    def train():
        gt.random.seed(0)
        w = gt.Variable(gt.random.normal((3, 2), dtype=np.float64))
        optimizer = gt.optim.SGD([w], lr=0.1, momentum=0.9)
        for _ in range(3):
            descend(optimizer, lambda: gt.sum(gt.tanh(gt.random.normal((4, 3)) @ w)[:, 0] ** 2))
        return w.numpy()

    with gt.detect_anomaly():
        watched = train()
    assert_nests_close(watched, train())


def test_a_caught_error_is_not_raised_again():
    with gt.detect_anomaly():
        y = leaky(X)
        with pytest.raises(gt.AnomalyError):
            y.item()
    assert np.isnan(y.item())


def test_the_block_keeps_no_tensor_alive_and_leaves_nothing_behind():
    with gt.detect_anomaly():
        reference = weakref.ref(gt.sqrt(X))
        assert reference() is None
    blame(leaky, X)
    with counting() as counts:
        assert np.isnan(leaky(X).item())
    assert counts["cold_runs"] + counts["compiled_runs"] == 1


def test_other_threads_are_not_watched():
    results = []
    with gt.detect_anomaly():
        other = threading.Thread(target=lambda: results.append(leaky(X).item()))
        other.start()
        other.join()
    assert np.isnan(results).all() and results


def test_another_execution_mode_inside_is_still_watched():
    def f(x):
        with gt.execution("compiled"):
            return leaky(x)

    assert_blames(blame(f, X), "Sqrt")


def test_a_long_history_needs_no_recursion():
    def f(x):
        y = leaky(x)
        for _ in range(2000):
            y = y + 1.0
        return y

    assert_blames(blame(f, X), "Sqrt")


def test_a_block_inside_a_traced_function_says_where_to_put_it():
    def f(x):
        with gt.detect_anomaly():
            return x

    with pytest.raises(RuntimeError, match="around the call"):
        gt.vmap(f)(X)


def test_an_index_out_of_range_raises_as_ever():
    with gt.detect_anomaly():
        with pytest.raises(IndexError):
            gt.asarray(X)[gt.asarray(2) + 1]
        assert gt.sum(X).item() == 3
