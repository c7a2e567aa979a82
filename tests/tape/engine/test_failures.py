"""Errors that only show when a program runs."""

import jax
import numpy as np
import pytest

import gradtape as gt
from gradtape.tape.engine import backend
from tests.support import counting, descend

USES = {
    "scalar": (lambda w, i: w[i[0]], "index 7"),
    "array": (lambda w, i: w[i], "index 7"),
    "label": (lambda w, i: gt.nn.sparse_softmax_cross_entropy(w[:2], i), "Entropy.*label 7"),
}


@pytest.mark.parametrize(("use", "message"), USES.values(), ids=USES)
@pytest.mark.parametrize("good_steps", [0, 4])
def test_a_computed_index_out_of_range_undoes_its_step(mode, use, message, good_steps):
    def train(shifts):
        w = gt.Variable(np.arange(9.0).reshape(3, 3))
        optimizer = gt.optim.Adam([w], lr=0.1)

        def step(shift):
            descend(optimizer, lambda: gt.sum(use(w, gt.asarray([1, 0]) * (1 + shift)))).item()

        for shift in shifts:
            if shift == 0:
                step(shift)
                continue
            before = w.numpy()
            with pytest.raises(IndexError, match=f"{message} is out of range.*to 2"):
                step(shift)
            np.testing.assert_array_equal(w.numpy(), before)
        return w.numpy()

    # The step after the failure shows that the optimizer's state was left alone too.
    np.testing.assert_allclose(train([0] * good_steps + [6, 0]), train([0] * good_steps + [0]))


@pytest.mark.parametrize("mode", ["auto", "compiled"])
def test_what_depends_on_a_failure_keeps_raising_and_the_rest_is_computed(mode):
    x, before, after = gt.asarray([1.0, 2.0]), gt.Variable(0.0), gt.Variable(0.0)
    with gt.execution(mode):
        before += 1
        picked = x[gt.asarray(1) + 1]
        doubled, unrelated = 2 * picked, 2 * x
        after += 1
        for read in (gt.sync, doubled.item, picked.item, lambda: doubled + 1):
            with pytest.raises(IndexError, match="index 2"):
                read()
        assert unrelated.tolist() == [2, 4]
        assert (before.item(), after.item()) == (1, 0)  # as if the bad line had raised


def test_a_bad_index_raises_even_if_nobody_holds_the_result(mode):
    with pytest.raises(IndexError, match="index -3"):
        gt.asarray([1.0, 2.0])[gt.asarray(-1) * 3]
        gt.sync()


def test_a_bad_index_inside_a_rolled_loop(mode):
    table = gt.asarray(np.arange(1, 101))
    with pytest.raises(IndexError, match="index 100 is out of range"):
        position = gt.asarray(0) + 40
        for _ in range(80):
            position = table[position]
        position.item()


def test_a_program_that_xla_cannot_compile_runs_op_by_op(monkeypatch):
    def refuse(*arguments):
        raise RuntimeError("too big")

    monkeypatch.setattr(backend, "jit", lambda *_: refuse)
    v = gt.Variable(np.zeros(100_001))
    with counting() as counts:
        for step in range(200):
            assert v.assign(gt.sqrt(v * v) + 1)[0].item() == step + 1
    assert (counts["compilations"], counts["compiled_runs"]) == (1, 0)
    assert "too big" in gt.stats().recent[-1].why_cold
    with gt.execution("compiled"), pytest.raises(RuntimeError, match="too big"):
        v.assign(v * 2 - 50).numpy()
    assert v[0].item() == 350


def test_a_variable_lost_to_a_failed_donating_run_says_so():
    fail = False

    def on_host(x):
        if fail:
            raise RuntimeError("out of luck")
        return x + 1

    op = gt.define_op("Unlucky", lambda x: jax.pure_callback(on_host, x, x))
    v = gt.Variable(np.zeros(3, np.float32))
    with gt.execution("compiled"):
        for _ in range(3):
            v.assign(op(v)).numpy()
        fail = True
        with pytest.raises(RuntimeError):
            v.assign(op(v)).numpy()
        fail = False
        with pytest.raises(RuntimeError, match=r"lost.*Assign"):
            v.numpy()
        assert v.assign(np.ones(3)).tolist() == [1, 1, 1]
