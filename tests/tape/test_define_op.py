"""Users' ops."""

import jax.numpy as jnp
import numpy as np
import pytest

import gradtape as gt


def test_keywords_become_attrs_and_the_gradient_works_at_any_order(mode):
    raised = gt.define_op("Raised", lambda x, exponent: x**exponent)
    registry = gt.default_registry.copy()

    @registry.register("Raised")
    def factory(operation):
        (x,), n = operation.inputs, operation.attrs["exponent"]
        return lambda g: [g * n * raised(x, exponent=n - 1)]

    with registry:
        assert gt.grad(gt.grad(lambda x: raised(x, exponent=4)))(2.0).item() == 48


def test_several_outputs_and_dtypes(mode):
    both = gt.define_op("Both", lambda x, y: (x + y, jnp.argmax(x)))
    total, position = both(np.array([1, 3], np.float32), 0.5)
    assert (total.tolist(), total.dtype, position.item()) == ([1.5, 3.5], np.float32, 1)
    assert both(np.array([1.0]), 1e-12)[0].item() == 1 + 1e-12


def test_defining_again_drops_the_gradient_and_the_cached_programs(mode):
    x = gt.Variable(1.0)
    for factor in (2, 3):
        scaled = gt.define_op("Scaled", lambda x, factor=factor: factor * x)
        assert "Scaled" not in gt.default_registry
        gt.default_registry.register("Scaled", lambda op, factor=factor: lambda g: [factor * g])
        for _ in range(3):
            with gt.GradientTape() as tape:
                y = scaled(x)
            assert tape.gradient(y, x).item() == y.item() == factor
    gt.define_op("Scaled", lambda x: x)


def test_an_old_tape_does_not_get_the_gradient_of_a_new_kernel():
    x, registry = gt.Variable(1.0), gt.GradientRegistry()
    with gt.GradientTape(registry=registry) as tape:
        y = gt.define_op("Replaced", lambda x: 2 * x)(x)
    gt.define_op("Replaced", lambda x: 3 * x)
    registry.register("Replaced", lambda operation: lambda g: [3 * g])
    with pytest.raises(RuntimeError, match="'Replaced' was defined again"):
        tape.gradient(y, x)


def test_errors_name_the_op():
    with pytest.raises(ValueError, match="'Add' is a built-in op"):
        gt.define_op("Add", jnp.add)
    inner = gt.define_op("InnerProduct", lambda x, y: x @ y)
    with pytest.raises(TypeError, match=r"InnerProduct.*\(2,\).*\(3,\)"):
        inner(np.ones(2), np.ones(3))
    with pytest.raises(TypeError, match="InnerProduct: attr 'y'"):
        inner(np.ones(2), y=np.ones(2))
