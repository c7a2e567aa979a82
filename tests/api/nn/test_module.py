"""Finding, freezing and replacing a module's variables."""

import copy
import pickle
from collections import namedtuple

import numpy as np
import pytest

import gradtape as gt

Pair = namedtuple("Pair", "first second")


class Scale(gt.nn.Module):
    def __init__(self, factor):
        self.factor = factor
        self.calls = gt.Variable(0.0, trainable=False)

    def forward(self, x):
        return x * self.factor if self.training else x


class Model(gt.nn.Module):
    """Computes `x * tied**2 * other + offset`."""

    def __init__(self):
        tied = gt.Variable(2.0)
        self.stages = [Scale(tied), {"inner": Pair(Scale(gt.Variable(3.0)), "text")}]
        self.last = Scale(tied)
        self.last.owner = self
        self.offset = gt.Variable(1.0)
        self.finish = self.add_offset

    def add_offset(self, x):
        return x + self.offset

    def __call__(self, x):
        return self.finish(self.last(self.stages[1]["inner"].first(self.stages[0](x))))


def trainable(module):
    return [name for name, v in module.named_variables().items() if v.trainable]


WEIGHTS = ["stages.0.factor", "stages.1.inner.0.factor", "offset"]


def test_variables_are_found_once_by_path():
    model = Model()
    assert trainable(model) == WEIGHTS
    assert [v.item() for v in model.trainable_variables()] == [2, 3, 1]
    assert len(model.variables()) == 6 and len(model.modules()) == 4


def test_modes_reach_every_module():
    model = Model()
    assert [model(1.0).item(), model.eval()(1.0).item(), model.train()(1.0).item()] == [13, 2, 13]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_unfreezing_undoes_freezing_even_in_a_copy(duplicate):
    original = Model().freeze().freeze()
    model = duplicate(original)
    assert trainable(model) == []
    model.stages[0].unfreeze()
    assert trainable(model) == WEIGHTS[:1]
    assert trainable(model.unfreeze()) == WEIGHTS
    assert model.last.factor is model.stages[0].factor and trainable(original) == []


def test_other_weights_keep_their_ties_and_leave_the_module_alone():
    model = Model()
    weights = {"stages.0.factor": 5.0, "offset": 7.0}
    value, gradients = gt.value_and_grad(lambda w: model.with_weights(w)(1.0))(weights)
    assert value.item() == 25 * 3 + 7
    assert {name: g.item() for name, g in gradients.items()} == {"stages.0.factor": 30, "offset": 1}
    assert model(1.0).item() == 13


def test_a_function_sees_what_forward_reads():
    model = Scale(2.0)
    call = gt.function(lambda x: model(x))
    results = [call(1.0).item()]
    model.factor = 3.0
    results.append(call(1.0).item())
    model.eval()
    assert [*results, call(1.0).item()] == [2, 3, 1]


@pytest.mark.parametrize(
    ("act", "kind", "message"),
    [
        (lambda: Model().with_weights({"last.factor": 1.0}), ValueError, "no variable 'last.f"),
        (lambda: Model().with_weights({"offset": np.ones(2)}), ValueError, r"'offset'.*\(2,\)"),
        (lambda: gt.nn.Module()(1.0), NotImplementedError, "define its forward"),
        (lambda: gt.nn.Module(3), TypeError, "argument"),
        (
            lambda: Scale({0: gt.Variable(1.0), "0": gt.Variable(1.0)}).variables(),
            ValueError,
            "two",
        ),
    ],
)
def test_mistakes(act, kind, message):
    with pytest.raises(kind, match=message):
        act()


def test_forward_mode_by_a_module_says_what_to_write():
    model = Model()
    with pytest.raises(TypeError, match=r"jvp: got a Model.*with_weights"):
        gt.jvp(lambda m: m(1.0), (model,), (model,))
