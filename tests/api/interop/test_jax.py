"""JAX functions as ops, and our functions under JAX's transforms."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import gradtape as gt
from tests.support import assert_nests_close, counting, descend

X = np.array([0.5, -1.0, 2.0])
X32 = X.astype(np.float32)


def test_from_jax_is_one_op_on_nests(mode):
    @gt.from_jax
    def layer(weights, x, *, power, rate):
        y = weights["w"] * x**power * rate
        return {"y": y, "best": jnp.argmax(y), "unused": jnp.sqrt(x * 0)}

    w, x = gt.Variable(X), gt.Variable(X + 3)
    with gt.GradientTape() as tape:
        result = layer({"w": w}, x, power=2, rate=0.5)
    assert [operation.op_name for operation in tape.operations] == ["FromJax"]
    assert result["best"].item() == 2
    assert_nests_close(tape.gradient(result["y"], [w, x]), [(X + 3) ** 2 / 2, X * (X + 3)])


def test_from_jax_differentiates_to_any_order_and_under_transforms():
    sin = gt.from_jax(jnp.sin)
    assert gt.grad(gt.grad(gt.grad(sin)))(0.3).item() == pytest.approx(-np.cos(0.3), rel=1e-14)
    assert_nests_close(gt.jvp(sin, (X,), (X,))[1], np.cos(X) * X)
    assert_nests_close(gt.vmap(gt.grad(sin))(X), np.cos(X))
    scaled = gt.function(gt.from_jax(lambda x, rate: x * rate))
    assert_nests_close([scaled(X32, 2.0), scaled(X32, 4.0)], [X32 * 2, X32 * 4])


def test_from_jax_follows_our_complex_convention():
    assert gt.grad(gt.from_jax(lambda z: jnp.abs(z) ** 2))(3 + 4j).item() == pytest.approx(6 + 8j)
    gt.testing.check_gradients(gt.from_jax(lambda z: z * z * (1 + 2j)), X + 1j, order=2)


def test_from_jax_gives_what_the_callers_64_bit_setting_gives(mode):
    def f(x, labels):
        noise = jax.random.normal(jax.random.key(0), x.shape)
        total, _ = jax.lax.scan(lambda c, y: (c + y, None), jnp.zeros(()), x * noise)
        return total * x[labels], jnp.argsort(x)

    ours, labels = gt.from_jax(f), np.array([2, 0])
    assert_nests_close(ours(X32, labels), f(jnp.asarray(X32), labels), 1e-5)
    gradient = gt.grad(lambda x: ours(x, labels)[0].sum())(X32)
    assert_nests_close(gradient, jax.grad(lambda x: f(x, labels)[0].sum())(X32), 1e-5)
    with jax.enable_x64(True):
        assert gt.from_jax(lambda x: x + jnp.ones(3))(X32).dtype == np.float64
    assert gt.from_jax(jnp.astype)(X32, np.float16).dtype == np.float16
    assert_nests_close(gt.from_jax(jnp.exp)(X), np.exp(X), 1e-14)


def test_from_jax_traces_and_compiles_once_as_floats_change():
    calls = []

    @gt.from_jax
    def loss(w, target):
        calls.append(target)
        return jnp.sum((w - target) ** 2)

    w = gt.Variable(X32)
    optimizer = gt.optim.SGD([w], lr=0.5)
    with gt.execution("compiled"), counting() as counts:
        for target in range(6):
            descend(optimizer, loss, w, float(target)).item()
    assert len(calls) == 1 and counts["compilations"] <= 2
    assert w.tolist() == [5, 5, 5]


def test_from_jax_refuses_variables_in_a_closure_and_unhashable_settings():
    w = gt.Variable(X32)
    with pytest.raises(TypeError, match="as arguments"):
        gt.from_jax(lambda x: x * w)(X32)
    with pytest.raises(RuntimeError, match="while from_jax traces"):
        gt.from_jax(lambda x: x * np.asarray(w))(X32)
    with pytest.raises(TypeError, match="given a set"):
        gt.from_jax(lambda x, names: x)(X32, {"a"})


def test_to_jax_works_under_jit_grad_and_vmap():
    scale = gt.Variable(np.float32(3))

    def loss(weights, x, label, *, power):
        logits = weights["w"] * x**power * scale
        return gt.nn.sparse_softmax_cross_entropy(logits, label), gt.argmax(logits)

    def reference(weights, x, label, *, power):
        logits = weights["w"] * x**power * 3
        return -jax.nn.log_softmax(logits)[label], jnp.argmax(logits)

    def results(f):
        both = jax.value_and_grad(lambda *args: f(*args, power=2), has_aux=True)
        batch = jnp.stack([X32, X32[::-1]]) / 4
        return jax.jit(jax.vmap(both, (None, 0, 0)))({"w": X32}, batch, jnp.array([0, 2]))

    assert_nests_close(results(gt.to_jax(loss)), results(reference), 1e-5)


def test_to_jax_keeps_our_gradients_at_every_order(jax_in_float64):
    @gt.custom_gradient
    def surrogate(x):
        return x, lambda g: g * x**3

    assert jax.grad(jax.grad(gt.to_jax(surrogate)))(2.0) == 12
    guarded = gt.to_jax(lambda x: gt.where(x > 0, gt.sqrt(x), 0.0))
    assert jax.grad(guarded)(-1.0) == 0  # JAX's own rules give NaN
    assert jax.grad(lambda x: gt.to_jax(lambda x: (x, gt.sqrt(x)))(x)[0])(0.0) == 1


def test_to_jax_follows_jaxs_complex_convention(jax_in_float64):
    def results(f):
        return jax.vjp(f, jnp.array(3 + 4j, complex))[1](jnp.array(1 - 2j, complex))

    assert_nests_close(
        results(gt.to_jax(lambda z: z * z * gt.conj(z))), results(lambda z: z * z * jnp.conj(z))
    )


def test_to_jax_differentiates_a_scan():
    def product(xs):
        return gt.scan(lambda c, x: (c * x, c), xs[0], xs[1:])[0]

    assert_nests_close(jax.jit(jax.grad(gt.to_jax(product)))(X32), X32.prod() / X32, 1e-6)


def test_to_jax_never_narrows_what_the_function_computes():
    widened = gt.to_jax(lambda x: x * X)
    with pytest.raises(TypeError, match=r"Mul works on float64\[3\].*enable_x64"):
        widened(X32)
    with pytest.raises(TypeError, match="enable_x64"):
        gt.to_jax(lambda x: gt.asarray(X))(X32)
    with pytest.raises(OverflowError, match="do not fit in int32"):
        gt.to_jax(lambda n: n + np.array(2**40))(jnp.arange(2))
    with jax.enable_x64(True):
        assert_nests_close(widened(X32), X * X)
        assert jax.jit(gt.to_jax(gt.multiply))(X32, 2.0).dtype == np.float32


def test_to_jax_checks_indices():
    take = jax.jit(gt.to_jax(lambda x, i: x[i]))
    assert take(X32, 2) == 2
    with pytest.raises(Exception, match=r"out of (range|bounds)"):
        take(X32, 3).block_until_ready()


def test_to_jax_refuses_state_and_cut_gradients():
    w = gt.Variable(X32, name="w")
    with pytest.raises(ValueError, match="assigns variable 'w'"):
        gt.to_jax(w.assign)(X32)
    with pytest.raises(ValueError, match="random numbers as arguments"):
        gt.to_jax(lambda x: x + gt.random.normal(3))(X32)
    with gt.GradientTape(), pytest.raises(TypeError, match="gradient would be cut"):
        gt.to_jax(lambda x: x * w)(X32)
    with pytest.raises(TypeError, match=r"gt\.to_jax"):
        jax.jit(gt.sin)(X32)


def test_there_and_back():
    there_and_back = gt.from_jax(gt.to_jax(lambda x: gt.sum(x**3 * X)))
    assert_nests_close(gt.grad(there_and_back)(X), 3 * X**3)
    assert_nests_close(jax.grad(gt.to_jax(gt.from_jax(jnp.sin)))(1.0), jnp.cos(1.0), 1e-6)


def test_a_hot_step_that_is_read_while_jax_traces_keeps_its_variables():
    w = gt.Variable(np.ones(3, np.float32))
    with gt.execution("compiled"):
        for _ in range(2):
            w.assign(2 * w).numpy()
        w.assign(2 * w)
        assert jax.jit(lambda x: x * w.numpy())(1.0).tolist() == [8.0] * 3
        assert w.assign(2 * w).tolist() == [16.0] * 3
    assert gt.stats().recent[-1].why_cold is None
