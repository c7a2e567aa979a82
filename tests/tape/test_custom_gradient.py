"""Functions that bring their own backward pass."""

from collections import OrderedDict

import jax
import numpy as np
import pytest

import gradtape as gt


@gt.custom_gradient
def cube(x):
    square = x * x
    return square * x, lambda g: 3 * square * g


def test_higher_orders_go_through_what_backward_closes_over(mode):
    for _ in range(3):
        assert gt.grad(gt.grad(lambda x: cube(x) + x * x))(2.0).item() == 14


def test_backward_replaces_the_gradient_of_the_body(mode):
    @gt.custom_gradient
    def softplus(x):
        return gt.log(1 + gt.exp(x)), lambda g: g * gt.nn.sigmoid(x)

    assert gt.grad(softplus)(1000.0).item() == 1  # the body's own gradient is NaN


def test_each_call_keeps_its_own_backward(mode):
    @gt.custom_gradient
    def scale_gradient(x, *, by):
        return x, lambda g: by * g

    for a in (2.0, 3.0, 4.0, 5.0):
        slope = gt.grad(lambda x, a: scale_gradient(scale_gradient(x, by=a), by=10.0))(1.0, a)
        assert slope.item() == 10 * a


def test_nested_arguments_and_several_results():
    @gt.custom_gradient
    def f(pair, n):
        a, b = pair["a"], pair["b"]
        return (a * b, n * a), lambda g, h: ({"a": g * b + n * h, "b": g * a}, None)

    a, b = gt.Variable(2.0), gt.Variable(3.0)
    with gt.GradientTape(persistent=True) as tape:
        product, multiple = f({"a": a, "b": b}, 10)
    assert [g.item() for g in tape.gradient([product, multiple], [a, b])] == [13, 2]
    assert [g.item() for g in tape.gradient(multiple, [a, b])] == [10, 0]


@pytest.mark.parametrize("kind", ["variable", "tensor", "keyword", "the argument itself"])
def test_a_tracked_value_that_is_not_an_argument_is_an_error(mode, kind):
    w = gt.Variable(2.0, name="w")
    with gt.GradientTape():
        x = w * 1
        outside = {"variable": w, "the argument itself": x}.get(kind, w * 3)

        @gt.custom_gradient
        def leaky(x, other=outside):
            return x * other, lambda g: g

        with pytest.raises(ValueError, match=r"leaky uses.*Pass it as an argument"):
            leaky(x, other=outside) if kind == "keyword" else leaky(x)


def test_a_closed_over_value_is_fine_once_its_gradient_is_stopped():
    w = gt.Variable(2.0)

    @gt.custom_gradient
    def f(x):
        return x * gt.stop_gradient(w), lambda g: g * w

    x = gt.Variable(1.0)
    with gt.GradientTape() as tape:
        y = f(x)
    assert tape.gradient(y, x).item() == 2


def test_the_body_may_leave_for_numpy():
    @gt.custom_gradient
    def sine(x):
        value = x.numpy()
        return np.sin(value), lambda g: g * np.cos(value)

    assert gt.grad(sine)(1.0).item() == np.cos(1.0)


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: x, TypeError, r"must return \(value, backward"),
        (lambda x: (x, lambda g: (g, g)), ValueError, r"2 gradient\(s\) for 1 argument"),
        (lambda x: (x, lambda g: g[:1]), ValueError, r"shape \(1,\).*shape \(2,\)"),
    ],
)
def test_what_the_function_returns_is_checked(function, error, message):
    with pytest.raises(error, match=message):
        gt.grad(lambda x: gt.sum(gt.custom_gradient(function)(x)))(np.ones(2))


def test_the_function_may_use_numpy_while_no_tape_is_open():
    f = gt.custom_gradient(lambda x: (np.cos(np.asarray(x)), lambda g: g))
    assert f(gt.asarray(0.0)).item() == 1


def slopes(backward, *args):
    """Differentiate a function of two leaves by its first argument."""
    f = gt.custom_gradient(lambda *args: (gt.add_n(jax.tree.leaves(args)[:2]), backward))
    return jax.tree.map(gt.Tensor.item, gt.grad(f)(*args))


@pytest.mark.parametrize(
    ("backward", "args"),
    [
        (lambda g: (2 * g, 3 * g), [{"w": 1.0, "b": 1.0}]),
        (lambda g: (2 * g, None), [{"w": 1.0, "b": 1.0}]),
        (lambda g: {"a": 2 * g, "c": 3 * g}, [{"w": 1.0, "b": 1.0}]),
        (lambda g: {"y": 2 * g, "x": 3 * g}, [1.0, 1.0]),
    ],
)
def test_gradients_are_never_paired_by_sorting_keys(backward, args):
    with pytest.raises(ValueError, match="could be swapped; return a dict with the same keys"):
        slopes(backward, *args)


@pytest.mark.parametrize(
    ("backward", "args", "expected"),
    [
        (lambda g: {"w": 2 * g, "b": 3 * g}, [{"w": 1.0, "b": 1.0}], {"w": 2, "b": 3}),
        (lambda g: (2 * g, 3 * g), [[1.0, 1.0]], [2, 3]),
        (lambda g: [2 * g, 3 * g], [{"w": 1.0}, 1.0], {"w": 2}),
        (lambda g: (2 * g, None, None), [1.0, {"z": 1.0, "a": 1.0}], 2),
    ],
)
def test_gradients_may_be_nested_otherwise_if_their_order_is_plain(backward, args, expected):
    assert slopes(backward, *args) == expected


def test_a_dict_of_results_has_its_keys_in_the_order_of_their_gradients():
    def slope(kind, first, second):
        f = gt.custom_gradient(lambda x: ([kind({first: x, second: x})], lambda g, h: 2 * g + h))
        return gt.grad(lambda x: f(x)[0][first])(1.0).item()

    assert slope(dict, "a", "b") == slope(OrderedDict, "b", "a") == 2
    with pytest.raises(ValueError, match=r"keys \['b', 'a'\].*sorted order.*return a tuple"):
        slope(dict, "b", "a")
