"""`AttrBuilder`: typed attrs."""

import numpy as np
import pytest

import gradtape as gt


@pytest.mark.parametrize("value", ["a", 1, 1.5, True, np.dtype("f4"), (2, 3), [1, 2], [(1,), ()]])
def test_a_value_comes_back_with_its_type(value):
    attrs = gt.AttrBuilder()
    attrs.set("a", value)
    assert attrs["a"] == value
    assert type(attrs["a"]) is type(value)
    assert hash(attrs) == hash(gt.AttrBuilder(a=value))


def test_values_that_python_takes_for_equal_are_told_apart():
    assert len({gt.AttrBuilder(a=value) for value in (1, 1.0, True, 0.0, -0.0, 1)}) == 5


def test_attrs_do_not_change_once_hashed():
    given = [1, 2]
    attrs = gt.AttrBuilder(axes=given)
    hash(attrs)
    given.append(3)
    attrs["axes"].append(4)
    with pytest.raises(RuntimeError, match="'axes'"):
        attrs.set("axes", [])
    assert attrs["axes"] == [1, 2]


def test_errors_name_the_attr():
    with pytest.raises(KeyError, match=r"'axsi'.*'axis'"):
        gt.AttrBuilder(axis=0)["axsi"]
    for value in (np.ones(2), {"a": 1}, [object()]):
        with pytest.raises(TypeError, match="attr 'table'"):
            gt.AttrBuilder().set("table", value)


def test_the_attrs_of_recorded_ops_are_hashable():
    with gt.GradientTape() as tape:
        x = gt.Variable(np.ones((2, 2)))
        gt.sum((x @ x.T)[:1, ::-1].reshape(2).astype(np.float32), axis=0)
    assert len({operation.attrs for operation in tape.operations}) >= 5
