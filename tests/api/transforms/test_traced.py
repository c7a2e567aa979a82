"""What vmap, scan, recompute_grad and function must all preserve of the function they trace."""

import math

import numpy as np
import pytest

import gradtape as gt
from tests.support import assert_nests_close

X = np.array([0.5, -1.0, 2.0])


def scanned(f):
    return lambda xs: gt.scan(lambda _, x: (None, f(x)), None, xs)[1]


TRANSFORMS = {
    "vmap": gt.vmap,
    "scan": scanned,
    "recompute_grad": gt.recompute_grad,
    "function": gt.function,
    "function of vmap": lambda f: gt.function(gt.vmap(f)),
    "scan of recompute_grad": lambda f: scanned(gt.recompute_grad(f)),
}


@pytest.fixture(params=TRANSFORMS)
def transform(request):
    """Something that leaves an elementwise function as it is."""
    return TRANSFORMS[request.param]


def derivative(f, x=X, order=1):
    for _ in range(order):
        f = gt.grad(lambda x, f=f: gt.sum(f(x)))
    return f(x)


def test_closed_over_tensors_and_variables_get_gradients(transform, mode):
    w, c = gt.Variable(3.0), gt.asarray(2.0)
    with gt.GradientTape() as tape:
        tape.watch(c)
        d = c * c
        y = transform(lambda x: w * x * x * d + np.sum(c))(X)
    assert_nests_close(tape.gradient(y, [w, c]), [4 * X @ X, 12 * X @ X + 3])


def test_third_derivatives(transform):
    assert_nests_close(derivative(transform(lambda x: x**4), order=3), 24 * X)


def test_no_grad_and_stop_gradient_still_cut(transform):
    def f(x):
        with gt.no_grad():
            constant = x * x
        return x * constant * gt.stop_gradient(x)

    assert_nests_close(derivative(transform(f)), X**3)


def test_a_custom_gradient_is_used_to_second_order(transform):
    @gt.custom_gradient
    def odd(x):
        saved = x * x
        return x, lambda g: 5 * saved * g

    f = transform(odd)
    assert_nests_close([derivative(f), derivative(f, order=2)], [5 * X * X, 10 * X])


def test_a_custom_gradient_may_call_itself(transform):
    @gt.custom_gradient
    def exp(x):
        return gt.stop_gradient(gt.exp(x)), lambda g: g * exp(x)

    assert_nests_close(derivative(transform(exp), order=2), np.exp(X))


def test_a_custom_gradient_cannot_drop_what_it_captures(transform):
    w = gt.Variable(2.0)
    scale = gt.custom_gradient(lambda x: (w * x, lambda g: w * g))
    assert_nests_close(derivative(transform(scale)), np.full(3, 2.0))
    with pytest.raises(ValueError, match="would be dropped"):
        with gt.GradientTape() as tape:
            y = transform(scale)(X)
        tape.gradient(y, w)


def test_a_tapes_own_registry_applies_inside(transform):
    registry = gt.default_registry.copy()
    registry.register("Sin", lambda operation: lambda g: [7 * g], override=True)
    x = gt.Variable(X)
    with gt.GradientTape(registry=registry) as tape:
        y = transform(gt.sin)(x)
    assert tape.gradient(y, x).tolist() == [7, 7, 7]


def test_what_is_not_selected_outside_contributes_nothing_inside(transform):
    assert_nests_close(
        derivative(lambda x: gt.where(x > 0, transform(gt.sqrt)(x), 0)),
        np.array([0.5**0.5, 0, 8**-0.5]),
    )


def test_draws_differ_and_the_backward_pass_sees_the_same_ones(transform, mode):
    f = transform(lambda x: x * gt.random.uniform(x.shape, dtype=np.float64))
    x = gt.Variable(np.ones(3))
    with gt.GradientTape() as tape:
        y, z = f(x), f(x)
    assert len({*y.tolist(), *z.tolist()}) == 6
    assert_nests_close(tape.gradient(y, x), y)


def test_the_backward_pass_sees_the_variables_as_they_were(transform):
    w, x = gt.Variable(3.0), gt.Variable(X)
    with gt.GradientTape() as tape:
        y = transform(lambda x: w * x)(x)
    w.assign(10.0)
    assert tape.gradient(y, x).tolist() == [3, 3, 3]


def test_an_unused_variable_is_still_unconnected(transform):
    w, x = gt.Variable(3.0, name="w"), gt.Variable(X)
    with gt.GradientTape() as tape:
        y = transform(lambda x: x * (w > 0))(x)
    assert tape.gradient(y, w, unconnected_gradients="none") is None


def test_an_index_out_of_range_raises(transform, mode):
    table = gt.Variable(X)
    f = transform(lambda i: table[i + 1])
    with gt.GradientTape():
        assert f(np.array([1, 0])).tolist() == [2, -1]
        with pytest.raises(IndexError, match="index 3 is out of range"):
            f(np.array([1, 2])).numpy()


@pytest.mark.parametrize("read", [bool, float, math.sin, np.asarray, lambda x: x.item()])
def test_reading_a_value_raises_with_the_remedy(transform, read):
    with pytest.raises(RuntimeError, match=r"no value.*gt\.where"):
        derivative(transform(lambda x: x * read(gt.sum(x))))


def test_a_closed_over_tensor_cannot_be_cut_silently(transform):
    c = gt.asarray(2.0)
    with gt.GradientTape() as tape, pytest.raises(TypeError, match="would cut"):
        tape.watch(c)
        transform(lambda x: x * math.sin(c))(X)


def test_a_failure_while_tracing_changes_nothing(transform):
    count = gt.Variable(0.0, trainable=False)

    def f(x):
        count.assign_add(1.0)
        raise KeyError("inside")

    with pytest.raises(KeyError):
        derivative(transform(f))
    assert (count + 1).item() == 1
