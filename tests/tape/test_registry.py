"""The registry, and what gradient functions are given and must return."""

import numpy as np
import pytest

import gradtape as gt


@pytest.fixture
def registry():
    return gt.default_registry.copy()


def times(factor):
    return lambda operation: lambda g: [factor * g]


def slope_of_sin(registry=None):
    x = gt.Variable(0.0)
    with gt.GradientTape(registry=registry) as tape:
        y = gt.sin(x)
    return tape.gradient(y, x).item()


def test_a_duplicate_needs_override_and_a_copy_is_independent(registry):
    with pytest.raises(ValueError, match=r"'Sin'.*override=True"):
        registry.register("Sin", times(5))
    registry.register("Sin", override=True)(times(5))
    assert (slope_of_sin(registry), slope_of_sin()) == (5, 1)


def test_membership_and_iteration():
    registry = gt.GradientRegistry()
    registry.register("A", times(1))
    registry.register_not_differentiable("B")
    assert list(registry) == ["A", "B"]
    assert "A" in registry and "Sin" not in registry


def test_the_default_registry_has_tensorflows_names():
    names = {"Add", "Mul", "Log1p", "DivNoNan", "MatMul", "Relu", "BiasAdd", "IdentityN"}
    assert names | {"SparseSoftmaxCrossEntropyWithLogits"} <= set(gt.default_registry)


def test_a_block_applies_to_everything_inside_it(registry):
    registry.register("Sin", times(5), override=True)
    with registry:
        assert slope_of_sin() == gt.grad(gt.sin)(0.0).item() == 5
        assert slope_of_sin(gt.default_registry) == 1
    assert slope_of_sin() == 1


def test_an_empty_registry_is_not_mistaken_for_none():
    with pytest.raises(LookupError, match="'Sin'"):
        slope_of_sin(gt.GradientRegistry())


def test_a_change_reaches_a_backward_pass_that_was_memoised(mode, registry):
    assert [slope_of_sin(registry) for _ in range(4)] == [1] * 4
    registry.register("Sin", times(5), override=True)
    assert slope_of_sin(registry) == 5
    registry.register_not_differentiable("Sin", override=True)
    with pytest.raises(ValueError, match="cut by Sin, which is not differentiable"):
        slope_of_sin(registry)


def test_a_users_gradient_function_runs_every_time(mode, registry):
    factors = iter(range(6))
    registry.register("Sin", lambda operation: lambda g: [next(factors) * g], override=True)
    with registry:
        slopes = [gt.grad(lambda x: 2 * gt.sin(3 * x))(0.0).item() for _ in range(6)]
    assert slopes == [0, 6, 12, 18, 24, 30]


def test_a_missing_gradient_matters_only_where_it_is_needed():
    mystery = gt.define_op("Mystery", lambda x: x + 1)
    a, b = gt.Variable(1.0), gt.Variable(2.0)
    with gt.GradientTape(persistent=True) as tape:
        y = mystery(a) * b
    assert tape.gradient(y, b).item() == 2
    with pytest.raises(LookupError, match=r"'Mystery'.*register"):
        tape.gradient(y, a)


def test_inputs_that_lead_to_no_source_are_skipped_and_their_branches_do_not_run(registry):
    skipped = []

    @registry.register("Mul", override=True)
    def spy(operation):
        skipped.append(list(operation.skip_input_indices))
        return gt.default_registry.lookup(operation)

    registry.register("Exp", lambda operation: pytest.fail("this branch ran"), override=True)
    a, b = gt.Variable(0.0), gt.Variable(2.0)
    with gt.GradientTape(registry=registry) as tape:
        y = gt.exp(a) * b
    assert tape.gradient(y, b).item() == 1
    assert skipped == [[0]]


def test_a_skipped_gradient_is_not_computed():
    w = gt.Variable(np.ones((3, 2)))
    with gt.execution("compiled"):
        with gt.GradientTape() as tape:
            y = gt.sum(np.ones((4, 3)) @ w)
        tape.gradient(y, w).numpy()
        assert gt.stats().recent[-1].ops.count("MatMul") == 2  # the product, and w's gradient


def test_unused_outputs_get_zeros(registry):
    seen = []

    def gradient_function(*upstream):
        seen.extend(g.tolist() for g in upstream)
        return upstream

    registry.register("IdentityN", lambda operation: gradient_function, override=True)
    a, b = gt.Variable([1.0, 2.0]), gt.Variable(3.0)
    with gt.GradientTape(registry=registry) as tape:
        _, y = gt.identity_n([a, b])
    tape.gradient(y, b)
    assert seen == [[0, 0], 1]


@pytest.mark.parametrize(
    ("gradient_function", "message"),
    [
        (lambda g: [g, g], r"'Sin' returned 2 gradient\(s\) for 1 input"),
        (lambda g: [], r"'Sin' returned 0 gradient\(s\) for 1 input"),
        (lambda g: [gt.sum(g)], r"'Sin' returned shape \(\).*\(3,\)"),
        (lambda g: [gt.stack([g, g])], r"'Sin' returned shape \(2, 3\).*\(3,\)"),
        (lambda g: [None], "cut by Sin, whose gradient function returned None"),
    ],
)
def test_what_a_gradient_function_returns_is_checked(registry, gradient_function, message):
    registry.register("Sin", lambda operation: gradient_function, override=True)
    x = gt.Variable(np.ones(3))
    with gt.GradientTape(registry=registry) as tape:
        y = gt.sin(x)
    with pytest.raises(ValueError, match=message):
        tape.gradient(y, x)


def test_the_ops_that_the_contract_describes():
    x, bias = gt.Variable(np.zeros((2, 3, 4))), gt.Variable([1.0, 2.0, 3.0])
    with gt.GradientTape(persistent=True) as tape:
        biased = gt.nn.bias_add(x, bias, data_format="NCHW")
        product = x[0] @ np.ones((4, 2))
        loss = gt.nn.sparse_softmax_cross_entropy(product, [0, 1, 0])
        quotient = gt.divide_no_nan(bias, bias - 2)
        _, second = gt.identity_n([x, bias])
    operations = {operation.op_name: operation for operation in tape.operations}

    assert operations["BiasAdd"].attrs["data_format"] == "NCHW"
    assert biased[0, :, 0].tolist() == [1, 2, 3]
    assert tape.gradient(biased, bias).tolist() == [8, 8, 8]
    assert dict(operations["MatMul"].attrs) == {"transpose_a": False, "transpose_b": False}
    returned, backprop = operations["SparseSoftmaxCrossEntropyWithLogits"].outputs
    assert returned is loss
    np.testing.assert_allclose(backprop.numpy(), [[-0.5, 0.5], [0.5, -0.5], [-0.5, 0.5]])
    assert quotient.tolist() == [-1, 0, 3]
    assert tape.gradient(quotient, bias).tolist() == [-2, 0, -2]
    dx, dbias = tape.gradient(second, [x, bias], unconnected_gradients="zero")
    assert not dx.numpy().any() and dbias.tolist() == [1, 1, 1]
