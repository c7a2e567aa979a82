"""`pickle` and `copy.deepcopy`."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gradtape as gt
from tests.support import descend


@pytest.fixture(
    params=[copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))], ids=["copy", "pickle"]
)
def duplicate(request):
    return request.param


class Tagged(gt.Variable):
    def __init__(self, tag):
        super().__init__([1.0], trainable=False, name="tagged")
        self.tag = tag


class Tied(gt.nn.Module):
    def __init__(self):
        self.encode = self.decode = gt.Variable([1.0, 2.0])

    def forward(self):
        return gt.sum(self.encode * self.decode**2)


def test_a_pending_tensor_keeps_its_value_and_dtype(duplicate):
    for dtype in gt.bfloat16, np.complex128, bool:
        assert_array_equal(duplicate(gt.ones(2, dtype).T).numpy(), np.ones(2, dtype), strict=True)


def test_a_variable_is_independent_and_keeps_what_it_had(duplicate):
    original = Tagged("a tag")
    with gt.name_scope("elsewhere"):
        twin = duplicate(original)
    original += 1
    assert (type(twin), twin.tag, twin.name, twin.trainable) == (Tagged, "a tag", "tagged", False)
    assert twin.tolist() == [1]


def test_a_model_and_its_optimizer_keep_their_ties_and_train_alike(duplicate):
    model = Tied()
    optimizer = gt.optim.Adam(model, lr=0.1)
    descend(optimizer, model)
    twin, twin_optimizer = duplicate((model, optimizer))
    assert twin.encode is twin.decode is twin_optimizer.variables[0]
    before = twin.encode.tolist()
    descend(optimizer, model)
    assert twin.encode.tolist() == before
    descend(twin_optimizer, twin)
    assert twin.encode.tolist() == model.encode.tolist() != before
    assert duplicate(model.freeze()).unfreeze().encode.trainable


def test_pickling_never_cuts_a_gradient():
    w = gt.Variable(1.0)
    with gt.GradientTape() as tape:
        with pytest.raises(TypeError, match="pickling it would cut the gradient"):
            pickle.dumps(w * 2)
        y = copy.deepcopy(w * 2)
    assert tape.gradient(y, w).item() == 2
