"""The gradients of a recurrent network's weights are one product each, and the same as before."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import gradtape as gt
from tests.support import assert_nests_close


@pytest.mark.usefixtures("jax_in_float64")
@pytest.mark.parametrize("length", [9, 30])
def test_gradients_through_time(length):
    rng = np.random.default_rng(0)
    w, u, b, xs = (rng.normal(size=s) / 2 for s in [(4, 4), (3, 4), (4,), (length, 2, 3)])

    def gradients(t, xp):
        def loss(w, u, b):
            h = xp.ones((2, 4))
            for x in xp.unstack(xs):
                h = xp.tanh(h @ w + x @ u + b)
            return xp.sum(h * h) + xp.sum(w * w)

        return t.grad(loss, (0, 1, 2))(w, u, b)

    with gt.execution("compiled"):
        assert_nests_close(gradients(gt, gt), jax.jit(lambda: gradients(jax, jnp))())
    optimised = gt.stats().recent[-1]._plan.executable.optimised
    products = [i.kernel for i in optimised.instructions if i.kernel.op.attrs.get("transpose_a")]
    assert [kernel.operands[0].shape[0] for kernel in products] == [2 * length] * 2
