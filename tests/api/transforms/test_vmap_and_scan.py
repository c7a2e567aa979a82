import jax
import jax.numpy as jnp
import numpy as np
import pytest

import gradtape as gt
from gradtape.ops.control import mapping
from tests.support import assert_nests_close, counting

RNG = np.random.default_rng(0)
W, XS = RNG.normal(size=(3, 3)), RNG.normal(size=(7, 3))

pytestmark = pytest.mark.usefixtures("jax_in_float64")


def test_axes_nests_and_keywords(mode):
    def f(p, x, *, shift):
        return {"a": p["w"] @ x + p["b"] + shift, "b": x[0], "constant": p["w"]}

    options = ({"w": None, "b": -1}, 0), {"a": 1, "b": 0, "constant": -1}
    p = {"w": W, "b": XS.T}
    ours = gt.vmap(f, *options)(jax.tree.map(gt.asarray, p), XS, shift=XS)
    assert_nests_close(ours, jax.vmap(f, *options)(p, XS, shift=XS))


def test_per_example_gradients(mode):
    def gradients(t, xp):
        return t.vmap(t.grad(lambda w, x: xp.sum(xp.tanh(x @ w) ** 2)), (None, 0))(W, XS)

    assert_nests_close(gradients(gt, gt), gradients(jax, jnp))


@pytest.mark.parametrize("budget", [1, mapping.CHUNK_BYTES])
def test_gradient_of_nested_maps(budget, monkeypatch):
    monkeypatch.setattr(mapping, "CHUNK_BYTES", budget)
    mapping._map_op.cache_clear()

    def gradients(t, xp):
        def f(w, xs):
            return t.vmap(lambda a: t.vmap(lambda b: xp.sin(a @ w @ b))(xs))(xs).sum()

        return t.grad(f, (0, 1))(W, XS)

    assert_nests_close(gradients(gt, gt), gradients(jax, jnp))


def test_an_empty_batch_and_an_empty_loop():
    assert gt.vmap(gt.sum)(np.ones((0, 3))).shape == (0,)
    carry, ys = gt.scan(lambda c, x: (c + x, c), np.ones(3), np.ones((0, 3)))
    assert (carry.tolist(), ys.shape) == ([1, 1, 1], (0, 3))


@pytest.mark.parametrize("reverse", [False, True])
def test_scan_to_second_order(reverse, mode):
    def results(t, xp, scan):
        def f(w, h, xs):
            def step(carry, x):
                h = xp.tanh(carry["h"] @ w + x)
                return {"h": h, "n": carry["n"] + 1}, (h * carry["n"], None)

            last, (ys, _) = scan(step, {"h": h, "n": 0}, xs, reverse=reverse)
            return xp.sum(ys**2) + xp.sum(last["h"])

        def norm(*args):
            return sum(xp.sum(g * g) for g in t.grad(f, (0, 1, 2))(*args))

        return t.value_and_grad(norm, (0, 1, 2))(W, XS[0], XS)

    assert_nests_close(results(gt, gt, gt.scan), results(jax, jnp, jax.lax.scan))


def test_a_python_number_as_carry_takes_the_loops_dtype():
    total, _ = gt.scan(lambda s, x: (s + x, None), 0, np.ones(4, np.float32))
    assert (total.item(), total.dtype) == (4, np.float32)
    assert gt.scan(lambda s, _: (s * 2, None), 1.0, length=5)[0].item() == 32


def test_scan_can_train(mode):
    w = gt.Variable(0.0)
    optimizer = gt.optim.SGD([w], lr=0.25)

    def step(_, target):
        with gt.GradientTape() as tape:
            loss = (w - target) ** 2
        optimizer.step(tape.gradient(loss, [w]))
        return None, loss

    assert gt.scan(step, None, np.full(3, 8.0))[1].tolist() == [64, 16, 4]
    assert w.item() == 7
    with gt.GradientTape(), pytest.raises(ValueError, match="cannot flow through variable"):
        gt.scan(step, None, np.full(3, 8.0))


def test_the_compiled_program_does_not_grow_with_the_length():
    def program(length):
        with gt.execution("compiled"):
            gt.grad(lambda x: gt.scan(lambda c, _: (gt.sin(c), None), x, length=length)[0])(
                1.0
            ).item()
        return gt.stats().recent[-1].ops

    assert program(3) == program(30_000)


def test_numbers_that_a_body_closes_over_are_data():
    def run(rate):
        return gt.scan(lambda c, x: (c + rate * x, None), 0.0, np.ones(3))[0].item()

    with gt.execution("compiled"):
        run(1.0)
        with counting() as counts:
            assert [run(rate) for rate in (2.0, 3.0)] == [6, 9]
    assert counts["compilations"] == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gt.vmap(gt.add)(XS, W), r"args\[1\] has 3 examples and args\[0\] has 7"),
        (lambda: gt.vmap(lambda p: p)({"a": XS, "b": 1.0}), r"args\[0\]\['b'\] has shape \(\)"),
        (lambda: gt.vmap(gt.add, (0,))(XS, XS), r"in_axes is \(0,\).*has 2 positional"),
        (lambda: gt.vmap(len, ({"a": {"x": 0}},))({"a": {"y": XS}}), r"\[0\]\['a'\]"),
        (lambda: gt.vmap(gt.sin, None)(XS), "no argument is mapped"),
        (lambda: gt.vmap(gt.Variable(XS[0], name="v").assign)(XS), "assigns variable 'v'"),
        (lambda: gt.scan(lambda c, x: ({"h": x}, x), {"h": W}, XS), r"carry\['h'\] starts as"),
        (lambda: gt.scan(lambda c, x: ({"g": x}, x), {"h": W}, XS), r"carry\['h'\] is missing"),
        (
            lambda: gt.scan(lambda c, x: (c, c), W, {"a": XS, "b": W}),
            r"xs\['b'\] has shape \(3, 3\)",
        ),
        (lambda: gt.scan(lambda c, x: (c, c), W), "give xs or length"),
    ],
)
def test_mismatches_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("length", [-1, 2.5])
def test_a_length_that_is_no_count_is_refused(length):
    with pytest.raises(ValueError, match=f"scan: length is {length}"):
        gt.scan(lambda total, _: (total + 1, None), 0.0, length=length)
