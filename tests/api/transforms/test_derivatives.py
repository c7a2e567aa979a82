"""vjp, jvp, Jacobians and Hessians, against JAX and closed forms."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.optimize

import gradtape as gt
from gradtape.ops.control import mapping
from tests.support import assert_nests_close

RNG = np.random.default_rng(0)
P = {"w": RNG.normal(size=(3, 4)), "b": RNG.normal(size=4)}
T = {"w": RNG.normal(size=(3, 4)), "b": RNG.normal(size=4)}
X = RNG.normal(size=(2, 3))

pytestmark = pytest.mark.usefixtures("jax_in_float64")


def network(xp):
    def f(p, x):
        hidden = xp.tanh(x @ p["w"] + p["b"])
        return {"hidden": hidden, "peak": xp.max(hidden * hidden, axis=0)[1:]}

    return f


def loss(xp):
    return lambda p: xp.sum(xp.sin(network(xp)(p, X)["hidden"]) ** 2)


def test_vjp_can_pull_back_repeatedly(mode):
    y, pullback = gt.vjp(network(gt), P, X)
    expected, theirs = jax.vjp(network(jnp), P, X)
    assert_nests_close(y, expected)
    for cotangent in (expected, jax.tree.map(jnp.cos, expected)):
        assert_nests_close(pullback(cotangent), theirs(cotangent))


def test_jvp(mode):
    arguments = (P, X), (T, X * X)
    assert_nests_close(gt.jvp(network(gt), *arguments), jax.jvp(network(jnp), *arguments))


def test_jvp_of_complex_integer_and_constant_results():
    y, slope = gt.jvp(lambda z: (z * z, abs(z), gt.argmax(z.real), 7.0), (3 + 4j,), (1j,))
    assert [x.item() for x in slope] == pytest.approx([2j * (3 + 4j), 0.8, 0, 0])
    assert y[3].item() == 7


def test_jvp_ignores_what_is_not_selected(mode):
    _, slope = gt.jvp(
        lambda x: gt.where(x > 0, gt.sqrt(x), 0), (np.array([-1.0, 4]),), (np.ones(2),)
    )
    assert slope.tolist() == [0, 0.25]


def test_jacobian_of_nests(mode):
    ours = gt.jacobian(network(gt), (0, 1))(P, X)
    assert_nests_close(ours, jax.jacobian(network(jnp), (0, 1))(P, X))


def test_hessian_and_hvp(mode):
    assert_nests_close(gt.hessian(loss(gt))(P), jax.hessian(loss(jnp))(P))
    assert_nests_close(gt.hvp(loss(gt), (P,), (T,)), jax.jvp(jax.grad(loss(jnp)), (P,), (T,))[1])


@pytest.mark.parametrize(
    "compose",
    [
        lambda t, f: t.jacobian(t.jacobian(t.jacobian(f))),
        lambda t, f: t.grad(lambda x: (t.jacobian(f)(x) ** 2).sum()),
        lambda t, f: lambda x: t.jvp(t.jacobian(f), (x,), (x,))[1],
        lambda t, f: t.jacobian(lambda x: t.jvp(f, (x,), (x * x,))[1]),
        lambda t, f: lambda x: t.vmap(t.hessian(f))(x[:, None] * x),
        lambda t, f: t.hessian(lambda x: t.vmap(f)(x[:, None] * x).sum(0)),
    ],
)
def test_transforms_compose(compose):
    def f(x):
        return x**3 * x[0] / (1 + (x * x).sum())

    assert_nests_close(compose(gt, f)(gt.asarray(X[0])), jax.jit(compose(jax, f))(X[0]))


def test_a_row_of_a_jacobian_is_not_spoilt_by_another(mode):
    assert gt.jacobian(gt.sqrt)(np.array([0.0, 4.0])).tolist() == [[np.inf, 0], [0, 0.25]]


def test_unused_arguments_empty_results_and_aux():
    (of_a, of_b), aux = gt.jacobian(lambda a, b: (2 * a, "aux"), (0, 1), True)(np.ones(2), X)
    assert (of_a.tolist(), of_b.shape, of_b.any().item(), aux) == (
        [[2, 0], [0, 2]],
        (2, 2, 3),
        False,
        "aux",
    )
    assert gt.jacobian(lambda x: x[:0])(np.ones(3)).shape == (0, 3)


def test_a_large_jacobian_is_done_in_chunks(monkeypatch):
    monkeypatch.setattr(mapping, "CHUNK_BYTES", 1)
    x = np.linspace(0, 1, 3)
    a = RNG.normal(size=(23, 3))
    ours = gt.jacobian(lambda x: gt.exp(gt.sin(a @ x)))(x)
    assert_nests_close(ours, (np.exp(np.sin(a @ x)) * np.cos(a @ x))[:, None] * a)


def test_a_tape_gives_jacobians_that_an_outer_tape_differentiates(mode):
    w, x = gt.Variable(P["w"]), gt.asarray(X)
    with gt.GradientTape() as outer:
        with gt.GradientTape(persistent=True) as tape:
            tape.watch(x)
            y = gt.sin(x @ w)
        whole, per_example = tape.jacobian(y, {"x": x}), tape.batch_jacobian(y, x)
        penalty = gt.sum(per_example**2)

    def theirs(w):
        return jax.vmap(jax.jacobian(lambda x: jnp.sin(x @ w)))(X)

    assert_nests_close(whole, {"x": jax.jacobian(lambda x: jnp.sin(x @ P["w"]))(X)})
    assert_nests_close(per_example, theirs(P["w"]))
    assert_nests_close(
        outer.gradient(penalty, w), jax.grad(lambda w: (theirs(w) ** 2).sum())(P["w"])
    )


def test_a_tapes_jacobian_treats_unconnected_sources_as_its_gradient_does():
    x, other = gt.Variable(np.ones(2)), gt.Variable(np.ones(3), name="other")
    with gt.GradientTape() as tape:
        y = x * x
    with pytest.raises(ValueError, match="'other'"):
        tape.jacobian(y, [x, other])
    assert tape.jacobian(y, other, "zero").tolist() == [[0] * 3] * 2
    with pytest.raises(RuntimeError, match="persistent"):
        tape.jacobian(y, x)


def test_flatten_serves_scipy():
    target = {"a": np.array([[1.0, 2.0]]), "b": 3.0}
    start, unflatten = gt.flatten({"a": np.zeros((1, 2)), "b": 0.0})

    def distance(vector):
        p = unflatten(vector)
        return gt.sum((p["a"] - target["a"]) ** 2) + (p["b"] - target["b"]) ** 2

    found = scipy.optimize.minimize(gt.value_and_grad(distance), start, jac=True)
    np.testing.assert_allclose(found.x, [1, 2, 3], atol=1e-6)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (
            lambda: gt.jvp(loss(gt), (P,), ({"w": T["w"]},)),
            ValueError,
            r"tangents\[0\]\['b'\] is missing",
        ),
        (
            lambda: gt.hvp(loss(gt), (P,), (T | {"c": 1.0},)),
            ValueError,
            r"tangents\[0\]\['c'\] is extra",
        ),
        (
            lambda: gt.jvp(loss(gt), (P,), (T | {"b": X},)),
            ValueError,
            r"\[0\]\['b'\] is float64\[2, 3\]",
        ),
        (lambda: gt.jvp(gt.sin, (1.0,), (1j,)), ValueError, r"tangents\[0\] is complex128"),
        (lambda: gt.jvp(gt.sin, X, X), TypeError, "must be tuples"),
        (lambda: gt.vjp(network(gt), P, X)[1]({"peak": X}), ValueError, r"cotangent\['hidden'\]"),
        (lambda: gt.jacobian(lambda x: 1j * x)(X), TypeError, "complex"),
        (lambda: gt.flatten(P)[1](np.ones(3)), ValueError, "16 numbers"),
    ],
)
def test_mismatches_are_named(call, kind, message):
    with pytest.raises(kind, match=message):
        call()
