"""A gradient is never dropped in silence: a cut tape raises, and says why."""

import math
import pickle

import numpy as np
import pytest

import gradtape as gt


def paused(x):
    with gt.no_grad():
        return x * x


@pytest.mark.parametrize(
    ("f", "cause"),
    [
        (lambda x: gt.stop_gradient(x) * 2, "cut by StopGradient"),
        (lambda x: x.astype(int) * 2.0, "cut by Cast"),
        (lambda x: gt.argmax(x) * 2.0, "cut by ArgMax"),
        (lambda x: (x > 0) * 2.0, "cut by Greater"),
        (lambda x: gt.asarray(x.numpy()) * 2, r"\.numpy\(\)"),
        (paused, "while the tape was paused"),
        (lambda x: gt.Variable(1.0) * 2, "computed without it"),
    ],
)
def test_the_error_names_the_source_and_the_cause(f, cause):
    x = gt.Variable([1.0, 2.0], name="weights")
    with gt.GradientTape() as tape:
        tape.watch(x)
        y = f(x)
    with pytest.raises(ValueError, match=f"'weights'.*{cause}.*unconnected_gradients"):
        tape.gradient(y, x)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (lambda: gt.asarray(2.0), "never watched"),
        (lambda: gt.Variable(2.0, trainable=False), "never watched"),
        (lambda: gt.Variable(2), "integer"),
    ],
)
def test_a_source_that_was_not_tracked(source, cause):
    w, x = gt.Variable(1.0), source()
    with gt.GradientTape() as tape:
        y = w * x
    with pytest.raises(ValueError, match=rf"sources\['x'\].*{cause}"):
        tape.gradient(y, {"w": w, "x": x})
    assert tape.gradient(y, w).item() == 2  # the failed call did not use the tape up


def test_a_target_computed_after_the_block():
    x = gt.Variable([1.0, 2.0])
    with gt.GradientTape() as tape:
        squares = x * x
    with pytest.raises(ValueError, match="outside the `with` block"):
        tape.gradient(gt.sum(squares), x)


def test_zeros_or_none_on_request():
    x, unused = gt.Variable(1.0), gt.Variable(np.ones(2, np.float32))
    with gt.GradientTape(persistent=True) as tape:
        y = 2 * x
    zeros = tape.gradient(y, unused, unconnected_gradients="zero")
    assert (zeros.tolist(), zeros.dtype) == ([0, 0], np.float32)
    assert tape.gradient(y, [unused], unconnected_gradients="none") == [None]


@pytest.mark.parametrize("cut", [math.sin, float, complex, np.asarray, np.array, pickle.dumps])
def test_taking_a_tracked_value_out_by_accident_raises(cut):
    with gt.GradientTape():
        x = gt.Variable(1.0) * 2
        with pytest.raises(TypeError, match=r"\.item\(\), \.numpy\(\) or gt\.stop_gradient"):
            cut(x)
        cut(gt.stop_gradient(x))
    cut(x)


def test_looking_at_a_tracked_value_works(mode):
    w = gt.Variable(1.5)
    with gt.GradientTape() as tape:
        x = w * 2
        assert "3." in str(x)
        assert (f"{x:.3f}", x.item(), x.numpy()) == ("3.000", 3, 3)
        y = x * x if x > 0 else x
    assert tape.gradient(y, w).item() == 12


@pytest.mark.parametrize(
    "store",
    [
        lambda v, x: v.assign(x),
        lambda v, x: v.assign_add(x),
        lambda v, x: v.assign_sub(x),
        lambda v, x: v.__imul__(x),
        lambda v, x: gt.optim.SGD([v]).step([x]),
    ],
)
@pytest.mark.parametrize("trainable", [True, False])
def test_storing_a_tracked_value_in_a_watched_variable_raises(store, trainable):
    v = gt.Variable(5.0, trainable, name="v")
    with gt.GradientTape() as tape:
        if not trainable:
            tape.watch(v)
        x = gt.Variable(1.0) * 2
        with pytest.raises(ValueError, match=r"'v'.*stop_gradient"):
            store(v, x)
        assert v.item() == 5
        store(v, gt.stop_gradient(x))
    assert v.item() != 5


def test_making_a_trainable_variable_of_a_tracked_value_raises():
    with gt.GradientTape(), pytest.raises(ValueError, match="stop_gradient"):
        gt.Variable(gt.Variable(1.0) * 2)


@pytest.mark.parametrize("how", ["assign", "assign_add", "create"])
def test_any_other_variable_takes_a_tracked_value_and_stops_the_gradient(mode, how):
    w, metric = gt.Variable(3.0), gt.Variable(0.0, trainable=False)
    with gt.GradientTape() as tape:
        x = w * w
        metric = gt.Variable(x, trainable=False) if how == "create" else getattr(metric, how)(x)
        y = metric * w
    assert tape.gradient(y, w).item() == metric.item() == 9


def test_a_list_of_tracked_tensors_is_stacked():
    x = gt.Variable(1.0)
    with gt.GradientTape() as tape:
        y = gt.asarray([[x, 2 * x], [0.0, x]])
    assert tape.gradient(y, x).item() == 4
