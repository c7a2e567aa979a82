"""The optax adapter, against optax run on its own."""

import jax
import numpy as np
import optax
import pytest

import gradtape as gt
from tests.support import assert_nests_close, counting, descend


def matrices(weights):
    return {name: name.endswith("weight") for name in weights}


TRANSFORMATIONS = {
    "masked by name": optax.adamw(
        optax.linear_schedule(0.1, 0.0, 4), weight_decay=1, mask=matrices
    ),
    "with a cond": optax.MultiSteps(optax.lion(0.1), 2),
    "with a random key": optax.noisy_sgd(0.1, key=0),
    "without state": optax.sgd(0.1),
}


@pytest.mark.parametrize("transformation", TRANSFORMATIONS.values(), ids=TRANSFORMATIONS)
def test_a_run_that_is_resumed_halfway_equals_optaxs(transformation):
    model, rng = gt.nn.Linear(3, 2), np.random.default_rng(0)
    weights = {name: v.numpy() for name, v in model.named_variables().items()}
    state, update = transformation.init(weights), jax.jit(transformation.update)
    optimizer = gt.optim.Optax(model, transformation)
    for step in range(4):
        if step == 3:
            saved, optimizer = optimizer.state_dict(), gt.optim.Optax(model, transformation)
            optimizer.load_state_dict(saved)
        gradients = {name: rng.standard_normal(w.shape, np.float32) for name, w in weights.items()}
        optimizer.step([gradients["weight"], gradients["bias"]])
        updates, state = update(gradients, state, weights)
        weights = optax.apply_updates(weights, updates)
    assert_nests_close(model.named_variables(), weights, rtol=2e-5)


@pytest.mark.parametrize(("x64", "dtype"), [(False, np.float32), (True, np.float64)])
def test_the_state_has_the_dtypes_that_the_callers_setting_gives(x64, dtype):
    total = optax.GradientTransformation(
        lambda _: {"total": jax.numpy.zeros(())}, lambda g, s, _: (g, {"total": s["total"] + 0.1})
    )
    w = gt.Variable(np.float32(1))
    with jax.enable_x64(x64):
        optimizer = gt.optim.Optax([w], total)
        optimizer.step([1.0])
    assert_nests_close(optimizer.state_dict()["state.total"], dtype(0.1), rtol=0)
    assert_nests_close(w, np.float32(2))


def test_a_step_is_one_program_whatever_the_rate_and_the_extra_numbers():
    w, expected = gt.Variable(2.0), 2.0
    optimizer = gt.optim.Optax({"w": w}, optax.polyak_sgd(max_learning_rate=10))
    with gt.execution("compiled"), counting() as counts:
        for lr in (1.0, 0.5, 0.25):
            with gt.GradientTape() as tape:
                loss = w**2
            optimizer.lr = lr
            optimizer.step(tape.gradient(loss, optimizer.variables), value=loss)
            expected -= lr * expected / 2  # the loss over its slope
    assert w.item() == pytest.approx(expected, rel=1e-14)
    assert counts["compiled_runs"] == 3 and counts["compilations"] <= 2  # the last keeps `loss`


def test_a_function_is_traced_once():
    w, traced = gt.Variable(np.float32(1)), []
    optimizer = gt.optim.Optax([w], optax.sgd(1.0, momentum=0.5))

    @gt.function
    def step():
        traced.append(None)
        descend(optimizer, lambda: w * 1)

    for _ in range(3):
        step()
    assert (w.item(), len(traced)) == (1 - 1 - 1.5 - 1.75, 1)


def test_mistakes():
    a, b = gt.Variable(1.0), gt.Variable(1.0)
    with pytest.raises(TypeError, match=r"function; call it"):
        gt.optim.Optax([a], optax.lion)
    with pytest.raises(ValueError, match=r"'b' is None.*zero"):
        gt.optim.Optax({"a": a, "b": b}, optax.sgd(1.0)).step({"a": 1.0, "b": None})
    growing = optax.GradientTransformation(lambda _: 0.0, lambda g, s, _: (g, g[0][None]))
    with pytest.raises(ValueError, match=r"starts with shape \(\) and comes back with \(1,\)"):
        gt.optim.Optax([a], growing).step([1.0])
    assert a.item() == 1
