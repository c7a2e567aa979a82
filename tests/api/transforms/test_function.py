import dataclasses
import itertools
import random
import types

import numpy as np
import pytest

import gradtape as gt
from tests.support import assert_nests_close, counting, descend
from tests.tape.engine import test_donation

SCALE = 2.0
ONES = np.ones(2, np.float32)


def last_reason():
    return gt.stats().retrace_reasons[-1]


def test_python_runs_once_per_signature(mode):
    calls, count, tally = [], 0, {"calls": 0}

    @gt.function
    def f(x, rate, *, power=1):
        nonlocal count
        calls.append(x.shape)
        count += 1
        tally["calls"] += 1
        return {"y": (x * (1 - rate) * np.sqrt(rate * rate)) ** power, "name": "y", "none": None}

    for rate in (0.5, 0.25):
        result = f(ONES, rate)
        assert (result["y"].tolist(), result["y"].dtype) == ([rate * (1 - rate)] * 2, np.float32)
    assert (result["name"], result["none"], count) == ("y", None, 1)
    f(gt.ones(3, np.float32), 0.5)
    assert last_reason() == "f: args[0] was float32[2] and is now float32[3]"
    f(ONES, 0.5, power=2), f(ONES, 0.5, power=3)
    assert last_reason() == "f: kwargs['power'] was 2 and is now 3"
    f(ONES, 0.1)
    assert len(calls) == count == tally["calls"] == 4


def test_a_whole_step_matches_plain_code_and_runs_as_one_program():
    def train(wrap):
        gt.random.seed(1)
        w = gt.Variable(np.ones((4, 3), np.float32))
        optimizer, traces = gt.optim.Adam([w]), []

        def loss_of(x, labels):
            traces.append(1)
            logits = gt.nn.dropout(x, 0.3) @ w
            return gt.mean(gt.nn.sparse_softmax_cross_entropy(logits, labels))

        step, rng = (
            wrap(lambda *batch: descend(optimizer, loss_of, *batch)),
            np.random.default_rng(0),
        )
        with gt.execution("compiled"), counting() as counts:
            for i in range(6):
                optimizer.lr = 0.1 / (1 + i)
                step(rng.normal(size=(8, 4)).astype(np.float32), rng.integers(3, size=8)).item()
        before = w.numpy()
        with pytest.raises(IndexError, match="label 3"):
            step(np.ones((8, 4), np.float32), np.full(8, 3))
        np.testing.assert_array_equal(w.numpy(), before)
        return before, len(traces), counts

    (plain, _, _), (traced, traces, counts) = train(lambda f: f), train(gt.function)
    np.testing.assert_allclose(traced, plain, rtol=1e-5)
    assert (traces, counts["compiled_runs"], counts["compilations"]) == (1, 6, 1)


def test_the_learning_rate_can_be_set_and_read_inside():
    w = gt.Variable(0.0)
    optimizer = gt.optim.SGD([w])

    @gt.function
    def step(lr):
        optimizer.lr = lr
        optimizer.step([gt.asarray(-1.0)])
        return optimizer.lr

    before = gt.stats().retraces
    assert [step(1.0).item(), step(2.0).item(), optimizer.lr, w.item()] == [1, 2, 2, 3]
    assert gt.stats().retraces == before


def test_it_nests_and_skips_its_python_under_a_tape():
    calls = []
    w = gt.Variable(2.0)
    inner = gt.function(lambda x: x * w)

    @gt.function
    def outer(x):
        calls.append(1)
        return inner(inner(x))

    for x in (1.0, 3.0):
        with gt.GradientTape() as tape:
            y = outer(x)
        assert tape.gradient(y, w).item() == 4 * x
    assert len(calls) == 1


def test_a_tape_sees_every_value_of_a_variable_assigned_inside():
    w = gt.Variable(2.0)
    with gt.GradientTape() as tape:
        y = gt.function(lambda: w * w + w.assign(5.0) * w)()
    assert (tape.gradient(y, w).item(), w.item()) == (14, 5)


def scaled_by_a_global(x):
    return x * SCALE


@dataclasses.dataclass(slots=True)
class Slotted:
    scale: float


class Model:
    depth = 1.0

    def __init__(self):
        self._scale, self.step = 2.0, 0
        self.options = {"factors": [1.0], "slotted": Slotted(1.0)}

    @property
    def scale(self):
        return self._scale

    def __call__(self, x):
        return (
            x
            * self.scale
            * self.depth
            * sum(self.options["factors"])
            * self.options["slotted"].scale
        )

    @gt.function
    def forward(self, x):
        return self(x)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda m, patch: setattr(m, "_scale", 6.0), "args[0]._scale"),
        (lambda m, patch: patch.setattr(Model, "depth", 3.0), "Model.depth"),
        (lambda m, patch: setattr(m, "depth", 3.0), "the set of attributes of args[0]"),
        (
            lambda m, patch: m.options["factors"].append(2.0),
            "the length of args[0].options['factors']",
        ),
        (
            lambda m, patch: m.options["factors"].__setitem__(0, 3.0),
            "args[0].options['factors'][0]",
        ),
        (
            lambda m, patch: setattr(m.options["slotted"], "scale", 3.0),
            "args[0].options['slotted'].scale",
        ),
        (
            lambda m, patch: patch.setattr(Model, "__call__", lambda self, x: 6 * x),
            "Model.__call__",
        ),
    ],
)
def test_a_changed_attribute_takes_effect(change, reason, monkeypatch):
    model = Model()
    assert model.forward(1.0).item() == 2
    before = gt.stats().retraces
    model.step += 1  # which it does not read
    assert (model.forward(1.0).item(), gt.stats().retraces) == (2, before)
    change(model, monkeypatch)
    assert (model.forward(1.0).item(), last_reason()) == (6, f"forward: {reason} changed")


def test_changed_globals_closures_and_arrays_take_effect(monkeypatch):
    shift, array, settings = 0.0, np.ones((2, 2))[:, 0], types.SimpleNamespace(on=True)
    f = gt.function(lambda x: scaled_by_a_global(x) * array.sum() * settings.on + shift)
    seen = [f(1.0).item()]
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    seen.append(f(1.0).item())
    shift = 1.0
    seen.append(f(1.0).item())
    array.base[0] = 2
    seen.append(f(1.0).item())
    settings.on = False
    assert [*seen, f(1.0).item()] == [4, 6, 7, 10, 1]


def test_state_that_it_changes_itself_is_not_stale():
    count, rng, items, stack = 0, np.random.default_rng(0), iter([1.0, 2.0]), [1.0, 2.0]

    def counter(x):
        nonlocal count
        count += 1
        return x * count

    for f in (
        counter,
        lambda x: x * rng.random(),
        lambda x: x * next(items),
        lambda x: x * stack.pop(),
    ):
        f = gt.function(f)
        assert f(1.0).item() != f(1.0).item()


def test_hyperparameters_freezing_and_new_rules_take_effect():
    w = gt.Variable(1.0)
    optimizer = gt.optim.SGD([w], lr=0.5)
    double = gt.define_op("DoubleInFunction", lambda x: 2 * x)
    gt.default_registry.register("DoubleInFunction", lambda operation: lambda g: [2 * g])
    step = gt.function(lambda: descend(optimizer, lambda: double(w)))
    step()
    gt.default_registry.register("DoubleInFunction", lambda operation: lambda g: [-8 * g], True)
    step()
    optimizer.weight_decay = 1.0
    step()
    assert w.item() == 6
    w.trainable = False
    with pytest.raises(ValueError, match="never watched"):
        step()


@pytest.mark.parametrize("draw", [np.random.rand, random.random, lambda: np.random.normal()])
def test_the_global_generators_are_refused(draw):
    with pytest.raises(RuntimeError, match=r"use gt\.random"):
        gt.function(lambda x: x * draw())(1.0)


def test_variables_made_inside():
    holder = types.SimpleNamespace(total=None)

    @gt.function
    def lazily(x):
        if holder.total is None:
            holder.total = gt.Variable(10 * x)
        return holder.total.assign_add(x) + 0

    afresh = gt.function(lambda x: gt.Variable(0.0).assign_add(x) + 0)
    assert_nests_close([lazily(1.0) for _ in range(3)], [11.0, 12.0, 13.0])
    assert_nests_close([afresh(1.0) for _ in range(3)], [1.0, 1.0, 1.0])


def test_variables_as_arguments_and_results_that_share_a_value():
    f = gt.function(lambda v, x: (v.assign(x) + 0, x, x))
    a, b = gt.Variable(ONES), gt.Variable(ONES)
    with gt.execution("compiled"):
        results = [f(v, ONES * i) for i in range(4) for v in (a, b)]
    assert [[y.tolist()[0] for y in ys] for ys in results[::2]] == [[i] * 3 for i in range(4)]


def test_a_hot_step_spares_old_values_and_survives_ctrl_c():
    model = test_donation.Model(10)
    step = gt.function(lambda scale: model.record_step() * scale)
    with gt.execution("compiled"):
        held = []
        for count in range(1, 7):
            assert step(2.0).item() == -26 * (count - 1)
            held.append(gt.asarray(model.a))
            gt.sync()
        assert [x.tolist()[0] for x in held] == [1, 2, 3, 4, 5, 6]
        for moment in itertools.count():
            before = model.steps_taken()
            try:
                with test_donation.interrupt_at(moment):
                    step(2.0)
                break
            except KeyboardInterrupt:
                assert model.steps_taken() in (before, before + 1)
