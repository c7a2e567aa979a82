"""The checker, against planted faults and against right rules at awkward points."""

import numpy as np
import pytest

import gradtape as gt
from gradtape.testing import GradientCheckError, check_gradients, numerical_gradient

RNG = np.random.default_rng(0)
X, A = RNG.normal(size=5), RNG.normal(size=(5, 5))
MANY = RNG.normal(size=(60, 50))
Z = X + 1j * X[::-1]


def with_rule(forward, backward):
    @gt.custom_gradient
    def planted(x):
        return forward(x), lambda g: backward(g, x)

    return planted


def report_of(f, *args, **options):
    with pytest.raises(GradientCheckError) as caught:
        check_gradients(f, *args, **options)
    return caught.value.report


def one_off(index):
    return 1 + 0.01 * (np.arange(MANY.size) == index).reshape(MANY.shape)


FAULTS = {
    "sign": (gt.sin, lambda g, x: -g * gt.cos(x), X),
    "factor": (gt.square, lambda g, x: g * x, X),
    "slight factor": (gt.exp, lambda g, x: g * gt.exp(x) * 1.0001, X),
    "transposition": (lambda x: A @ x, lambda g, x: A @ g, X),
    "missing term": (lambda x: x * gt.sin(x), lambda g, x: g * gt.sin(x), X),
    "no gradient": (gt.sin, lambda g, x: None, X),
    "ignores upstream": (gt.sin, lambda g, x: gt.cos(x), X),
    "reversed": (lambda x: 2 * x, lambda g, x: 2 * g[::-1], X),
    "one of thousands": (gt.tanh, lambda g, x: g * (1 - gt.tanh(x) ** 2) * one_off(1234), MANY),
    "missing conjugate": (gt.square, lambda g, x: g * 2 * x, Z),
    "tiny scale": (lambda x: 1e-6 * x, lambda g, x: -1e-6 * g, X),
    "far tinier": (lambda x: 1e-200 * x, lambda g, x: 1.01e-200 * g, X),
    "tiny beside a constant": (lambda x: 1 + 1e-20 * x, lambda g, x: -1e-20 * g, X),
    "huge scale": (lambda x: 1e100 * x * x, lambda g, x: 2.01e100 * g * x, X),
    "tiny arguments": (gt.log, lambda g, x: 1.01 * g / x, 1e-30 * abs(X)),
    "tiny arguments of a wide function": (gt.exp, lambda g, x: 1.01 * g, 1e-30 * X),
    "huge arguments": (gt.sin, lambda g, x: 1.01 * g * gt.cos(x), 1e6 * X),
    "the smallest of mixed arguments": (
        gt.sin,
        lambda g, x: g * gt.cos(x) * (abs(x) > 1e-8),
        X * [1, 1, 1e-12, 1, 1],
    ),
    "at zero": (gt.sin, lambda g, x: 2 * g, np.zeros(2)),
    "NaN": (gt.sin, lambda g, x: g * gt.cos(x) * (x - X[3]) / (x - X[3]), X),
    "straight through": (gt.round, lambda g, x: g, X),
    "beside kinks": (gt.abs, lambda g, x: g * gt.sign(x) * (x < 2), np.array([0.0, 0, 1, 0, 3])),
}


@pytest.mark.parametrize("name", FAULTS)
@pytest.mark.parametrize("summed", [False, True])
def test_planted_faults_are_caught(name, summed):
    forward, backward, x = FAULTS[name]
    f = with_rule(forward, backward)
    report = report_of((lambda x: gt.sum(f(x) * np.arange(1, x.shape[-1] + 1))) if summed else f, x)
    assert report.verdict == "wrong"


def test_the_report_names_the_element_both_values_and_the_op():
    f = with_rule(*FAULTS["one of thousands"][:2])
    report = report_of(lambda n, p: {"y": f(p["w"] * n) + p["b"]}, 1, {"w": MANY, "b": 1.0})
    slope = 1 - np.tanh(MANY[24, 34]) ** 2
    assert (report.argument, report.index, report.result) == (
        "args[1]['w']",
        (24, 34),
        "result['y'][24, 34]",
    )
    assert (report.analytical, report.numerical) == pytest.approx((1.01 * slope, slope))
    assert "CustomGradient of planted" in str(report)


def test_a_users_op_is_blamed_among_right_ones():
    right, wrong = (
        gt.define_op("RightCube", lambda x: x**3),
        gt.define_op("WrongCube", lambda x: x**3),
    )
    gt.default_registry.register("RightCube", lambda op: lambda g: [3 * op.inputs[0] ** 2 * g])
    gt.default_registry.register("WrongCube", lambda op: lambda g: [2 * op.inputs[0] ** 2 * g])
    w = gt.Variable(A.astype(np.float32), name="w")
    report = report_of(lambda: gt.sum(right(gt.sin(wrong(right(gt.tanh(X @ w)))))))
    assert (report.op, report.argument) == ("WrongCube", "variable 'w'")
    assert report_of(lambda x: x * gt.stop_gradient(x), X).op == "StopGradient"


@pytest.mark.parametrize(
    "backward",
    [lambda g, x: g * gt.stop_gradient(2 * x), lambda g, x: gt.stop_gradient(g) * 2 * x],
)
def test_a_fault_at_second_order_only(backward):
    f = with_rule(gt.square, backward)
    assert check_gradients(f, X).verdict == "right"
    report = report_of(f, X, order=2)
    assert (report.verdict, report.order) == ("wrong", 2)


RIGHT = {
    "float32": (lambda x: gt.sum(x * x), MANY.astype(np.float32)),
    "a Python float": (gt.sin, 1.0),
    "complex": (lambda z: (z * gt.conj(z * z), abs(z)), Z.astype(np.complex64)),
    "at an optimum": (gt.sin, np.pi / 2),
    "an inflection": (lambda x: x**3, np.zeros(3)),
    "a constant": (lambda x: gt.sum(gt.nn.softmax(x)), X),
    "nothing but rounding": (lambda x: gt.sum(gt.nn.softmax(x)) - 1, X),
    "piecewise constant": (gt.floor, X),
    "a large offset": (lambda x: gt.sin(x) + 1e8, X),
    "cancellation": (lambda x: (x + 1e8) - 1e8, X),
    "absorbed": (lambda x: gt.exp(x) - 1, 1e-30 * X),
    "mixed sizes": (gt.log, np.logspace(-100, 100, 21)),
    "a wide range of slopes": (gt.exp, np.linspace(-300, 300, 30)),
    "oscillating": (lambda x: gt.sin(1e5 * x), X),
    "near a kink": (gt.abs, X * [1, 1e-7, 1, 1, 1]),
    "near a hidden kink": (lambda x: gt.abs(x - 1), 1 + 1e-7 * X),
    "near the edge": (lambda x: gt.sqrt(1 - x), 1 - 1e-6 * abs(X)),
    "saturated in part": (gt.tanh, np.array([0.5, 30.0])),
    "a masked logit": (gt.nn.log_softmax, np.array([1.0, -np.inf, 2.0])),
    "a cast to float32": (lambda x: gt.sin(x.astype(np.float32)), X),
    "empty": (gt.sin, np.ones((0, 2))),
}


@pytest.mark.parametrize("name", RIGHT)
def test_right_gradients_pass(name):
    assert check_gradients(*RIGHT[name]).verdict == "right"


@pytest.mark.parametrize(
    ("f", "x", "verdict"),
    [
        (gt.abs, 0.0, "kink"),
        (gt.nn.relu, 0.0, "kink"),
        (gt.floor, 2.0, "kink"),
        (gt.sign, 0.0, "kink"),
        (lambda x: gt.maximum(x, 0.7), 0.7, "kink"),
        (gt.sqrt, 0.0, "edge"),
        (gt.arcsin, 1.0, "edge"),
    ],
)
def test_kinks_and_edges_are_told_from_faults(f, x, verdict):
    report = report_of(f, np.array([0.3, x, 0.4]))
    assert report.verdict == verdict
    assert verdict in str(report)
    assert report.index == (1,)


def test_what_cannot_be_decided_does_not_pass():
    assert report_of(gt.tanh, 30.0).verdict == "undecided"
    assert "result[1] is NaN" in str(report_of(gt.log, np.array([1.0, -1.0])))
    assert "different results" in str(report_of(lambda x: x * RNG.random(), X))
    with pytest.raises(TypeError, match="nothing to check"):
        check_gradients(gt.sin, 3)


def test_draws_are_replayed_and_nothing_changes():
    w, calls = gt.Variable(A.astype(np.float32)), gt.Variable(0, trainable=False)

    @gt.function
    def noise():
        return gt.random.normal((5,))

    def f(x):
        calls.assign_add(1)
        return gt.tanh(gt.nn.dropout(x.astype(w.dtype) @ w, 0.5) + noise()) * np.random.rand()

    gt.random.seed(3)
    expected = gt.random.normal(()).item()
    gt.random.seed(3)
    assert check_gradients(f, X, order=2).elements == 30
    assert (gt.random.normal(()).item(), calls.item(), w.dtype) == (expected, 0, np.float32)


def test_a_function_that_opens_its_own_tape_on_a_variable():
    w = gt.Variable(X)

    def penalty():
        with gt.GradientTape() as tape:
            y = gt.sum(gt.sin(w) * w[0])
        return gt.sum(tape.gradient(y, w) ** 2)

    assert check_gradients(penalty).elements == 5


def test_numerical_gradient():
    p, n, z = numerical_gradient(
        lambda p, n, z: gt.log(p["x"]) * n + abs(z) ** 2, {"x": np.array([1e-9, 2e9])}, 3, 3 + 4j
    )
    np.testing.assert_allclose(p["x"], [3e9, 1.5e-9], rtol=1e-6)
    assert (n, z.item()) == (None, pytest.approx(12 + 16j))
    assert numerical_gradient(gt.nn.relu, 0.0).item() == pytest.approx(0.5)
