"""The NumPy-style examples find the truth, by gradients that match JAX's of an independent form."""

import runpy
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np

import gradtape as gt
from tests.support import ROOT


def load(name):
    return SimpleNamespace(**runpy.run_path(str(ROOT / "examples" / f"{name}.py")))


def assert_matches_jax(ours, theirs, *args):
    argnums = tuple(range(len(args)))
    with jax.enable_x64(True):
        expected = jax.jit(jax.value_and_grad(theirs, argnums))(*args)
    results = gt.value_and_grad(ours, argnums)(*args)
    for y, reference in zip(jax.tree.leaves(results), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(y, reference, rtol=1e-9, atol=1e-12, equal_nan=False)


def test_gaussian_process():
    example = load("gaussian_process")
    x, y = example.observations()

    def reference(log_parameters):
        amplitude, length, noise = jnp.exp(2 * log_parameters)
        kernel = amplitude * jnp.exp(-(np.subtract.outer(x, x) ** 2) / (2 * length))
        return -jax.scipy.stats.multivariate_normal.logpdf(
            y, 0 * y, kernel + noise * np.eye(len(x))
        )

    start = np.array([0.3, -0.2, -1.0])
    assert_matches_jax(lambda p: example.negative_log_likelihood(p, x, y), reference, start)
    assert abs(example.fit(x, y)[2] - example.NOISE) < 0.02


def test_hidden_markov_model():
    example = load("hidden_markov_model")
    sequences = example.observations()

    def reference(logits, means):  # in probabilities, since JAX's gradient is NaN in logarithms
        weights = example.ALLOWED * jnp.exp(logits)
        transitions = weights / weights.sum(1, keepdims=True)
        first, *emissions = jax.scipy.stats.norm.pdf(sequences[:6, :, None], means)
        forward = np.exp(example.LOG_START) * first
        for emission in emissions:
            forward = forward @ transitions * emission
        return jnp.log(forward.sum(1)).mean()

    rng = np.random.default_rng(1)
    start = rng.normal(size=(4, 4)), rng.normal(size=4)
    assert_matches_jax(lambda *p: example.log_likelihood(*p, sequences[:6]), reference, *start)
    means, stay = example.fit(sequences)
    np.testing.assert_allclose(means, example.MEANS, atol=0.15)
    np.testing.assert_allclose(stay[:-1], example.STAY, atol=0.05)


def test_burgers_equation():
    example = load("burgers_equation")
    initial = np.sin(example.GRID) + np.cos(2 * example.GRID) / 2
    observed = example.solve(initial).numpy()
    k, dt = np.fft.fftfreq(example.POINTS, 1 / example.POINTS), example.DT

    def multiplier(symbol):  # as a dense matrix, so that no FFT is differentiated
        return np.fft.ifft(symbol[:, None] * np.fft.fft(np.eye(len(k)), axis=0), axis=0).real

    derivative = multiplier(1j * k * (abs(k) < len(k) / 3))
    decay = multiplier(np.exp(-example.VISCOSITY * k**2 * dt))

    def step(_, u):
        slope = -derivative @ u**2 / 2
        predicted = decay @ (u + dt * slope)
        return decay @ (u + dt / 2 * slope) - dt / 4 * derivative @ predicted**2

    def reference(u):
        return jnp.sum((jax.lax.fori_loop(0, example.STEPS, step, u) - observed) ** 2)

    guess = np.random.default_rng(0).normal(0, 0.3, example.POINTS)
    assert_matches_jax(lambda u: example.misfit(u, observed), reference, guess)
    np.testing.assert_allclose(example.recover(observed), initial, atol=0.01)
