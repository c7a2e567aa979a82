"""What real training scripts do, against the same mathematics written for `jax.grad`."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import gradtape as gt
from gradtape import nn
from tests.support import assert_nests_close, counting, descend

pytestmark = pytest.mark.usefixtures("jax_in_float64")
RATE = 0.1


@pytest.fixture(params=["auto", "compiled", "function"])
def wrap(request):
    """Give the decorator of a step, which is run op by op, compiled, or traced once."""
    with gt.execution("compiled" if request.param == "compiled" else "auto"):
        yield gt.function if request.param == "function" else lambda step: step


def mlp(inputs, outputs, dtype=np.float64):
    gt.random.seed(inputs)
    layers = nn.Linear(inputs, 4, dtype=dtype), gt.tanh, nn.Linear(4, outputs, dtype=dtype)
    return nn.Sequential(*layers)


def jax_mlp(w, x):
    hidden = jnp.tanh(x @ w["layers.0.weight"] + w["layers.0.bias"])
    return hidden @ w["layers.2.weight"] + w["layers.2.bias"]


def values(module):
    return {name: v.numpy() for name, v in module.named_variables().items()}


def moved(weights, gradients):
    return {name: w - RATE * gradients[name] for name, w in weights.items()}


def data(*shape):
    return np.random.default_rng(shape).normal(size=shape)


@jax.jit
def jax_gan_step(generator, critic, real, noise):
    def critic_loss(critic):
        fake = jax_mlp(generator, noise)
        slopes = jax.grad(lambda x: jax_mlp(critic, x).sum())((real + fake) / 2)
        penalty = ((jnp.linalg.norm(slopes, axis=1) - 1) ** 2).mean()
        return (jax_mlp(critic, fake) - jax_mlp(critic, real)).mean() + penalty

    critic = moved(critic, jax.grad(critic_loss)(critic))
    gradients = jax.grad(lambda w: -jax_mlp(critic, jax_mlp(w, noise)).mean())(generator)
    return moved(generator, gradients), critic


def test_a_gan_with_two_optimizers_and_a_gradient_penalty(wrap):
    generator, critic = mlp(3, 2), mlp(2, 1)
    for_generator, for_critic = gt.optim.SGD(generator, RATE), gt.optim.SGD(critic, RATE)

    def critic_loss(real, fake):
        between = (real + fake) / 2
        with gt.GradientTape() as inner:
            inner.watch(between)
            scores = critic(between)
        penalty = gt.mean((gt.linalg.norm(inner.gradient(scores, between), axis=1) - 1) ** 2)
        return gt.mean(critic(fake) - critic(real)) + penalty

    @wrap
    def step(real, noise):
        descend(for_critic, critic_loss, real, generator(noise))
        descend(for_generator, lambda: -gt.mean(critic(generator(noise))))

    expected = values(generator), values(critic)
    for batch in zip(data(3, 5, 2), data(3, 5, 3)):
        step(*batch)
        expected = jax_gan_step(*expected, *batch)
    assert_nests_close((values(generator), values(critic)), expected)


@jax.jit
def jax_maml_step(weights, support, query):
    def loss(w, x):
        return ((jax_mlp(w, x) - jnp.sin(x)) ** 2).mean()

    def after_adapting(w):
        for _ in range(2):
            w = moved(w, jax.grad(loss)(w, support))
        return loss(w, query)

    return moved(weights, jax.grad(after_adapting)(weights))


def test_gradients_through_inner_updates(wrap):
    model = mlp(1, 1)
    optimizer, expected = gt.optim.SGD(model, RATE), values(model)

    def loss(weights, x):
        return gt.mean((model.with_weights(weights)(x) - gt.sin(x)) ** 2)

    def after_adapting(support, query):
        weights = model.named_variables()
        for _ in range(2):
            weights = moved(weights, gt.grad(loss)(weights, support))
        return loss(weights, query)

    step = wrap(lambda *task: descend(optimizer, after_adapting, *task))
    for task in data(3, 2, 5, 1):
        step(*task)
        expected = jax_maml_step(expected, *task)
    assert_nests_close(values(model), expected)


class LanguageModel(nn.Module):
    def __init__(self):
        self.embed, self.lstm = nn.Embedding(5, 3, dtype=float), nn.LSTM(3, 3, dtype=float)
        self.table = self.embed.weight  # which also scores the next token

    def forward(self, ids, state):
        outputs, state = self.lstm(self.embed(ids[:, :-1]), state)
        return gt.mean(nn.sparse_softmax_cross_entropy(outputs @ self.table.T, ids[:, 1:])), state


@jax.jit
def jax_language_step(weights, ids, state):
    def loss(w):
        (h, c), total = state, 0
        for token, following in zip(ids.T, ids.T[1:]):
            gates = w["embed.weight"][token] @ w["lstm.input_weight"] + h @ w["lstm.hidden_weight"]
            i, f, g, o = jnp.split(gates + w["lstm.bias"], 4, 1)
            c = jax.nn.sigmoid(f) * c + jax.nn.sigmoid(i) * jnp.tanh(g)
            h = jax.nn.sigmoid(o) * jnp.tanh(c)
            scores = jax.nn.log_softmax(h @ w["embed.weight"].T)
            total -= scores[jnp.arange(len(ids)), following].mean()
        return total / (ids.shape[1] - 1), (h, c)

    gradients, state = jax.grad(loss, has_aux=True)(weights)
    return moved(weights, gradients), state


def test_truncated_backpropagation_with_tied_weights(wrap):
    model, text = LanguageModel(), np.random.default_rng(0).integers(5, size=(2, 10))
    optimizer, expected = gt.optim.SGD(model, RATE), values(model)

    @wrap
    def step(ids, state):
        with gt.GradientTape() as tape:  # a new tape does not reach back into the last stretch
            loss, state = model(ids, state)
        optimizer.step(tape.gradient(loss, optimizer.variables))
        return state

    state = expected_state = np.zeros((2, 3)), np.zeros((2, 3))
    for start in range(0, 9, 3):
        state = step(text[:, start : start + 4], state)
        expected, expected_state = jax_language_step(
            expected, text[:, start : start + 4], expected_state
        )
    assert_nests_close((values(model), state), (expected, expected_state))


@jax.jit
def jax_plain_step(weights, x):
    return moved(weights, jax.grad(lambda w: (jax_mlp(w, x) ** 2).mean())(weights))


def test_a_last_batch_of_another_size_compiles_only_in_the_first_epoch(wrap):
    model, batches = mlp(2, 1), np.split(data(11, 2), [4, 8])
    optimizer, expected = gt.optim.SGD(model, RATE), values(model)
    step = wrap(lambda x: descend(optimizer, lambda: gt.mean(model(x) ** 2)))
    for epoch in range(3):
        with counting() as counts:
            for x in batches:
                step(x).item()
                expected = jax_plain_step(expected, x)
        assert counts["compilations"] <= (0 if epoch else 2)
    assert_nests_close(values(model), expected)


def test_accumulated_gradients_equal_those_of_the_whole_batch(wrap):
    model = mlp(2, 1)
    optimizer, expected = gt.optim.SGD(model, RATE), values(model)

    @wrap
    def step(batch):
        total = [0.0] * len(optimizer.variables)
        for x in gt.split(batch, 3):
            with gt.GradientTape() as tape:
                loss = gt.mean(model(x) ** 2) / 3
            total = list(map(gt.add, total, tape.gradient(loss, optimizer.variables)))
        optimizer.step(total)

    for batch in data(3, 12, 2):
        step(batch)
        expected = jax_plain_step(expected, batch)
    assert_nests_close(values(model), expected)


def test_bfloat16_compute_keeps_updates_that_are_too_small_for_it(wrap):
    model = nn.Sequential(nn.BatchNorm(1).eval(), nn.Linear(1, 1).freeze(), nn.Linear(1, 1, False))
    optimizer, weight = gt.optim.SGD(model[2], lr=2**-16), model[2].weight.assign([[1.0]])
    model[1].weight.assign([[2.0]])
    model[1].bias.assign([1.0])
    step = wrap(lambda x: descend(optimizer, lambda: model.with_dtype(gt.bfloat16)(x)))
    for _ in range(4):
        y = step(np.ones((1, 1), np.float32))
    assert (y.item(), y.dtype) == (3, gt.bfloat16)
    assert (weight.item(), weight.dtype) == (1 - 4 * 3 * 2**-16, np.float32)
