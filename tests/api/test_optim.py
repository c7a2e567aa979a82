"""SGD and Adam, against their published formulas in NumPy."""

import copy
import pickle
from functools import partial

import numpy as np
import pytest

import gradtape as gt
from tests.support import counting, descend


def sgd(w, gradients, lr, momentum=0.0, dampening=0.0, weight_decay=0.0, nesterov=False):
    velocity = 0
    for t, g in enumerate(gradients):
        g = g + weight_decay * w
        velocity = momentum * velocity + (1 - dampening) * g if t else g
        w = w - lr * (g + momentum * velocity if nesterov else velocity)
    return w


def adam(w, gradients, lr, betas=(0.9, 0.999), eps=1e-8, weight_decay=0.0, shrink=0.0):
    mean = square = 0
    for t, g in enumerate(gradients, start=1):
        g, w = g + weight_decay * w, w * (1 - lr * shrink)
        mean = betas[0] * mean + (1 - betas[0]) * g
        square = betas[1] * square + (1 - betas[1]) * g * g
        w = w - lr * mean / (1 - betas[0] ** t) / (np.sqrt(square / (1 - betas[1] ** t)) + eps)
    return w


CASES = {
    "sgd": (gt.optim.SGD, sgd, {}),
    "momentum": (gt.optim.SGD, sgd, {"momentum": 0.9, "weight_decay": 0.1}),
    "nesterov": (gt.optim.SGD, sgd, {"momentum": 0.5, "nesterov": True}),
    "dampening": (gt.optim.SGD, sgd, {"momentum": 0.5, "dampening": 0.25}),
    "adamw": (gt.optim.AdamW, partial(adam, shrink=0.01), {}),
    "adam": (gt.optim.Adam, adam, {}),
    "adam options": (gt.optim.Adam, adam, {"betas": (0, 0.5), "eps": 0.1, "weight_decay": 0.1}),
}
every_optimizer = pytest.mark.parametrize(("make", "formula", "options"), CASES.values(), ids=CASES)


@every_optimizer
def test_steps_follow_the_formula(mode, make, formula, options):
    rng = np.random.default_rng(0)
    # The state of small variables shares a buffer per dtype, and a large one has its own.
    specs = [((2, 3), "f8"), ((), "f8"), ((0,), "f8"), ((4,), "f4"), ((40_000,), "f8")]
    starts = [rng.normal(size=shape).astype(dtype) for shape, dtype in specs]
    steps = [[rng.normal(size=shape).astype(dtype) for shape, dtype in specs] for _ in range(5)]
    variables = [gt.Variable(start) for start in starts]
    optimizer = make(variables, lr=0.1, **options)
    for gradients in steps:
        optimizer.step(gradients)
        gt.sync()
    for v, start, gradients in zip(variables, starts, zip(*steps)):
        expected, tolerance = formula(start, gradients, 0.1, **options), 50 * np.finfo(v.dtype).eps
        np.testing.assert_allclose(v.numpy(), expected, tolerance, tolerance, strict=True)


@every_optimizer
def test_a_gradient_of_none_leaves_the_variable_and_its_state(make, formula, options):
    a, b = gt.Variable(1.0), gt.Variable(1.0)
    optimizer = make({"a": a, "b": b}, lr=0.1, **options)
    for da, db in [(1.0, None), (2.0, 3.0), (None, None), (3.0, None), (None, -1.0)]:
        optimizer.step({"a": da, "b": db})
    assert a.item() == pytest.approx(formula(1.0, [1, 2, 3], 0.1, **options), rel=1e-13)
    assert b.item() == pytest.approx(formula(1.0, [3, -1], 0.1, **options), rel=1e-13)


@every_optimizer
def test_a_complex_variable_is_two_real_ones(make, formula, options):
    z, gradients = gt.Variable(1 + 2j), np.array([3 - 1j, 0.5 + 4j])
    optimizer = make([z], lr=0.1, **options)
    for g in gradients:
        optimizer.step([g])
    parts = formula(1, gradients.real, 0.1, **options), formula(2, gradients.imag, 0.1, **options)
    assert z.item() == pytest.approx(complex(*parts), rel=1e-13)


def test_adams_state_does_not_underflow_in_half_precision():
    w = gt.Variable(np.ones(2, np.float16))
    gt.optim.Adam([w], lr=0.25).step([np.array([1e-4, 0], np.float16)])
    assert (w.tolist(), w.dtype) == ([0.75, 1], np.float16)


def test_gradient_descent_on_a_quadratic_decays_geometrically(mode):
    w = gt.Variable([1.0, -2.0])
    optimizer = gt.optim.SGD([w], lr=0.1)
    for _ in range(20):
        descend(optimizer, lambda: gt.sum(w * w))
    np.testing.assert_allclose(w.numpy(), 0.8**20 * np.array([1, -2]), rtol=1e-13)


@pytest.mark.parametrize("convert", [float, np.float32, gt.asarray, gt.Variable])
def test_a_changing_learning_rate_is_data(convert):
    w, rates = gt.Variable(np.zeros(3, np.float32)), np.arange(12) / 4
    optimizer = gt.optim.SGD([w])
    with gt.execution("compiled"), counting() as counts:
        for rate in rates:
            optimizer.lr = convert(rate)
            descend(optimizer, gt.sum, w)
    assert counts["compilations"] <= 1 and counts["compiled_runs"] == len(rates)
    assert (w.tolist(), w.dtype) == ([-rates.sum()] * 3, np.float32)


def test_momentum_can_be_switched_on_later():
    w = gt.Variable(0.0)
    optimizer = gt.optim.SGD([w], lr=1)
    for momentum in (0, 0.5, 0.5):
        optimizer.momentum = momentum
        optimizer.step([1.0])
    assert w.item() == -(1 + 1 + 1.5)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_goes_on_from_the_same_state(duplicate):
    original = gt.optim.Adam([gt.Variable(1.0)], lr=0.1)
    original.step([1.0])
    twin = duplicate(original)
    for optimizer, g in [(original, 2.0), (twin, -3.0)]:
        optimizer.step([g])
        assert optimizer.variables[0].item() == pytest.approx(adam(1.0, [1, g], 0.1), rel=1e-13)


@pytest.mark.parametrize(
    ("gradients", "message"),
    [
        ([np.ones(2)], "one gradient for each of the 2"),
        ({"a": np.ones(2), "b": np.ones(3)}, "one gradient for each of the 2"),
        ([np.ones(2), np.ones(1)], r"'b' is float64\[3\].*float64\[1\].*order"),
        ([np.ones(2), np.ones(3) * 1j], r"'b'.*complex128"),
    ],
)
def test_wrong_gradients_change_nothing(gradients, message):
    a, b = gt.Variable(np.zeros(2)), gt.Variable(np.zeros(3), name="b")
    optimizer = gt.optim.Adam([a, b], lr=0.1)
    with pytest.raises(ValueError, match=f"Adam.step.*{message}"):
        optimizer.step(gradients)
    optimizer.step([np.ones(2), np.ones(3)])
    np.testing.assert_allclose([*a.numpy(), *b.numpy()], adam(0, [1], 0.1))


@pytest.mark.parametrize(
    ("make", "kind", "message"),
    [
        (lambda w: gt.optim.SGD([]), ValueError, "SGD: there are no variables"),
        (lambda w: gt.optim.SGD([w, w]), ValueError, "'w' is given twice"),
        (lambda w: gt.optim.SGD([w * 2]), TypeError, r"Tensor.*gt\.Variable"),
        (lambda w: gt.optim.SGD([gt.Variable(1)]), TypeError, "int64; make it a float"),
        (lambda w: gt.optim.SGD([w], lr=-1), ValueError, "lr is -1"),
        (lambda w: gt.optim.SGD([w], lr=np.nan), ValueError, "lr is nan"),
        (lambda w: gt.optim.Adam([w], lr=lambda step: 0.1), ValueError, r"lr = schedule\(step\)"),
        (lambda w: gt.optim.SGD([w], nesterov=True), ValueError, "momentum is 0"),
        (lambda w: gt.optim.Adam([w], betas=(0.9, 1)), ValueError, r"betas is \(0.9, 1\)"),
        (lambda w: gt.optim.SGD([w], 1, 1, 1, nesterov=True), ValueError, "dampening is 1"),
        (lambda w: gt.optim.Adam([w], eps=-1), ValueError, "eps is -1"),
        (lambda w: gt.optim.Adam([w], lr=np.ones(2)).step([1.0]), ValueError, r"\(2,\)"),
    ],
)
def test_wrong_settings(make, kind, message):
    with pytest.raises(kind, match=message):
        make(gt.Variable(1.0, name="w"))


@pytest.mark.parametrize("nest", [lambda x: x, lambda x: [x]])
def test_a_flat_list_is_never_matched_with_a_dict(nest):
    named = {"w": gt.Variable(1.0), "b": gt.Variable(1.0)}
    optimizer = gt.optim.SGD(nest(named), lr=1)
    with pytest.raises(ValueError, match=r"optimizer\.variables"):
        optimizer.step([gt.asarray(2.0), gt.asarray(3.0)])
    descend(optimizer, lambda: 2 * named["w"] + 3 * named["b"])
    assert (named["w"].item(), named["b"].item()) == (-1, -2)


def holder():
    module = gt.nn.Module()
    module.w, module.large = gt.Variable(np.ones((2, 3))), gt.Variable(np.ones(40_000))
    module.count, module.b = gt.Variable(0, trainable=False), gt.Variable(1.0)
    return module


@every_optimizer
def test_a_run_resumes_from_its_state_dict(make, formula, options):
    model = holder()
    first = make(model, lr=0.1, **options)
    first.step([np.ones((2, 3)), None, 1.0])
    saved = {name: x.numpy() for name, x in first.state_dict().items()}
    second = make(model, lr=7, **options)
    second.load_state_dict(saved)
    second.step([np.full((2, 3), 2.0), np.full(40_000, 3.0), None])
    np.testing.assert_allclose(model.w.numpy(), formula(1, [1, 2], 0.1, **options), rtol=1e-13)
    np.testing.assert_allclose(model.large.numpy(), formula(1, [3], 0.1, **options), rtol=1e-13)


def test_the_names_of_the_state_do_not_show_its_layout():
    optimizer = gt.optim.Adam({"net": holder(), "extra": [gt.Variable(np.ones(4))]})
    shapes = {"extra.0": (4,), "net.w": (2, 3), "net.large": (40_000,), "net.b": ()}
    assert {name: x.shape for name, x in optimizer.state_dict().items()} == {
        "lr": (),
        **{
            f"{state}.{k}": shape
            for k, shape in shapes.items()
            for state in ("mean", "mean_square")
        },
        **{f"steps.{k}": () for k in shapes},
    }


def test_a_state_that_does_not_fit_changes_nothing():
    optimizer = gt.optim.Adam([gt.Variable(1.0)], lr=0.5)
    with pytest.raises(
        ValueError, match=r"'steps.0' is missing, 'mean.0' has shape .*'x' is extra"
    ):
        optimizer.load_state_dict({"lr": 1.0, "mean.0": np.ones(2), "mean_square.0": 1.0, "x": 0})
    assert optimizer.lr == 0.5


@pytest.mark.parametrize("scale", [0.0, 0.1, 1.0, 1e18])
def test_clipping_scales_all_gradients_alike(mode, scale):
    gradients = {"a": np.float32([3, 0]) * scale, "b": [np.float32(4 * scale), None]}
    clipped, norm = gt.optim.clip_by_global_norm(gradients, 2.0)
    assert norm.item() == pytest.approx(5 * scale)
    found = [*clipped["a"].tolist(), clipped["b"][0].item()]
    assert found == pytest.approx(np.array([3, 0, 4]) * min(scale, 0.4), rel=1e-5)
    assert (clipped["a"].dtype, clipped["b"][1]) == (np.float32, None)


def test_the_norm_of_half_precision_gradients_does_not_overflow():
    (clipped,), norm = gt.optim.clip_by_global_norm([np.full(4, 60_000, np.float16)], 1.0)
    assert (clipped.tolist(), clipped.dtype, norm.item()) == ([0.5] * 4, np.float16, 120_000)


def test_clipping_mixed_dtypes_and_overflowing_squares():
    assert gt.optim.global_norm([3j, np.float32(4)]).item() == 5
    (clipped,), norm = gt.optim.clip_by_global_norm([np.float32(1e30)], 1.0)
    assert np.isnan(clipped.item()) and norm.item() == np.inf


def test_schedules():
    cosine = gt.optim.cosine_schedule(3.0, steps=8, warmup=2, final=1.0)
    assert list(map(cosine, [0, 1, 2, 4, 5, 8, 99])) == pytest.approx([0, 1.5, 3, 2.5, 2, 1, 1])
    assert list(map(gt.optim.step_schedule(8, 0.5, every=2), range(5))) == [8, 8, 4, 4, 2]
    with pytest.raises(ValueError, match="linear_schedule: warmup is 5"):
        gt.optim.linear_schedule(1.0, steps=4, warmup=5)
