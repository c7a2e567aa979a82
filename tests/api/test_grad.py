"""`gt.grad` and `gt.value_and_grad`."""

import numpy as np
import pytest

import gradtape as gt


def test_a_tensor_passed_twice_has_two_identities(mode):
    x = gt.asarray(1.0)
    assert [g.item() for g in gt.grad(lambda a, b: a * b, argnums=(0, 1))(x, x)] == [1, 1]


def test_nested_gradients_do_not_confuse_their_arguments(mode):
    assert gt.grad(lambda x: x * gt.grad(lambda y: x + y)(x))(1.0).item() == 1
    assert gt.grad(lambda x: x * gt.grad(lambda y: x * y)(x))(3.0).item() == 6


def test_any_order(mode):
    f, expected = gt.sin, [np.cos(1), -np.sin(1), -np.cos(1), np.sin(1)]
    for value in expected:
        f = gt.grad(f)
        assert f(1.0).item() == pytest.approx(value, rel=1e-14)


def test_an_unused_argument_gets_zeros():
    assert gt.grad(gt.grad(lambda x: 2 * x))(1.0).item() == 0
    zeros = gt.grad(lambda x: 5.0)(np.ones(2, np.float32))
    assert (zeros.tolist(), zeros.dtype) == ([0, 0], np.float32)


def test_nests_keywords_and_other_arguments():
    def f(label, p, *, scale):
        return scale * len(label) * gt.sum(p["w"] * p["rest"][0])

    gradient = gt.grad(f, argnums=-1)(
        "ab", {"w": np.array([1.0, 2.0]), "rest": (3.0, None)}, scale=5
    )
    assert gradient["w"].tolist() == [30, 30]
    assert (gradient["rest"][0].item(), gradient["rest"][1]) == (30, None)


def test_value_and_aux(mode):
    def f(x, y):
        return x * y**2, {"note": "kept", "sum": x + y}

    (value, aux), (dy, dx) = gt.value_and_grad(f, (1, 0), has_aux=True)(2.0, 3.0)
    assert [x.item() for x in (value, aux["sum"], dx, dy)] == [18, 5, 9, 12]
    gradient, aux = gt.grad(f, has_aux=True)(2.0, 3.0)
    assert (gradient.item(), aux["note"]) == (9, "kept")


def test_python_control_flow_and_recursion(mode):
    def square_root(x, guess=1.0):
        return guess if abs(guess * guess - x) < 1e-12 else square_root(x, (guess + x / guess) / 2)

    assert gt.grad(square_root)(4.0).item() == pytest.approx(0.25)


def test_variables_as_arguments_and_under_a_tape(mode):
    w = gt.Variable(3.0)
    with gt.GradientTape() as tape:
        penalty = gt.grad(lambda x: w * x**2)(w) ** 2  # (2 w w)²
    assert tape.gradient(penalty, w).item() == 16 * 3**3


def test_a_gradient_inside_no_grad():
    with gt.no_grad():
        assert gt.grad(gt.square)(3.0).item() == 6


def test_reaching_the_argument_only_through_a_closure_raises():
    w = gt.Variable(3.0, name="w")
    with pytest.raises(ValueError, match="'w' through a closure"):
        gt.grad(lambda _: w * w)(w)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: gt.grad(gt.square)(3), TypeError, r"grad.*int64.*3\.0"),
        (lambda: gt.grad(lambda p: p["a"])({"a": 1.0, "n": 2}), TypeError, r"\['n'\] is int64"),
        (lambda: gt.grad(gt.sin)(gt.nn.Linear(1, 1)), TypeError, "grad: .*Linear.*with_weights"),
        (lambda: gt.grad(gt.sin)("one"), TypeError, "U3 is not supported"),
        (lambda: gt.grad(gt.sin)(np.ones(2)), TypeError, r"float64\[2\].*gt\.sum"),
        (lambda: gt.grad(lambda x: x * 1j)(1.0), TypeError, "complex128.*real number"),
        (lambda: gt.grad(lambda x: (x, x))(1.0), TypeError, "has_aux=True"),
        (lambda: gt.grad(lambda x: None)(1.0), TypeError, "returned None"),
        (lambda: gt.grad(gt.sin, has_aux=True)(1.0), TypeError, r"\(value, aux\)"),
        (lambda: gt.value_and_grad(gt.sin, 1)(1.0), ValueError, "value_and_grad: argnums is 1"),
        (lambda: gt.grad(gt.add, (0, -2))(1.0, 1.0), ValueError, "once"),
        (lambda: gt.grad(lambda x: np.sin(x.numpy()))(1.0), ValueError, r"\.numpy\(\)"),
        (lambda: gt.grad(lambda x: gt.asarray(x.item()) ** 2)(1.0), ValueError, r"\.item\(\)"),
    ],
)
def test_mistakes(call, kind, message):
    with pytest.raises(kind, match=message):
        call()
