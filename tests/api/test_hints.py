"""Another library's attributes are absent, and their errors say what to write."""

import re

import pytest

import gradtape as gt
from gradtape.hints import _REMEDIES


@pytest.mark.parametrize(
    ("make", "name", "remedy"),
    [
        (lambda: gt.ones(2), "backward", "tape.gradient(loss, variables)"),
        (lambda: gt.ones(2), "exp", "gt.exp"),
        (lambda: gt.Variable(1.0), "detach", "gt.stop_gradient(x)"),
        (lambda: gt.ones(2).at[0], "get", "x[key]"),
        (lambda: gt.nn.Linear(1, 1), "parameters", "trainable_variables()"),
        (lambda: gt.optim.SGD([gt.Variable(1.0)]), "zero_grad", "nothing accumulates"),
    ],
)
def test_the_attribute_is_absent_and_has_a_remedy(make, name, remedy):
    x = make()
    assert not hasattr(x, name) and not hasattr(type(x), name) and name not in dir(x)
    with pytest.raises(AttributeError, match=f"{type(x).__name__}.*'{name}'.*{re.escape(remedy)}"):
        getattr(x, name)


def test_tensors_keep_the_fast_way_to_their_attributes():
    assert not hasattr(gt.Tensor, "__getattr__") and not hasattr(gt.Variable, "__getattr__")


def test_the_functions_that_remedies_name_exist():
    for remedies in _REMEDIES.values():
        for names, remedy in remedies.items():
            text = " ".join(remedy.format(name=name) for name in names.split())
            for in_nn, function in re.findall(r"gt\.(nn\.)?(\w+)", text):
                assert callable(getattr(gt.nn if in_nn else gt, function))


def test_a_users_own_attributes_of_those_names_work():
    class Counting:
        def parameters(self):
            return len(self.variables())

    class Model(gt.nn.Linear, Counting):
        def to(self):
            return "moved"

    model = Model(1, 1)
    model.cuda = True
    assert (model.parameters(), model.to(), model.cuda) == (2, "moved", True)
    assert {"to", "cuda", "weight"} <= set(dir(model))
