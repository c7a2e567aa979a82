"""Turn a loss function into a training step, as each library's own experts would."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass
class Step:
    """A training step: NumPy batch in, loss out. `compile()` returns its compiled form."""

    eager: Callable
    compile: Callable[[], Callable]

    def __call__(self, *batch):
        return self.eager(*batch)


def converted(convert, batch):
    return [convert(x) if isinstance(x, np.ndarray) else x for x in batch]


def gradtape_step(loss_of, weights, optimizer, lr):
    import gradtape as gt

    variables = [gt.Variable(w) for w in weights]
    optimizer = getattr(gt.optim, optimizer)(variables, lr=lr)

    def step(*batch):
        with gt.GradientTape() as tape:
            loss = loss_of(variables, *batch)
        optimizer.step(tape.gradient(loss, variables))
        return loss

    return Step(step, lambda: gt.function(step))


def torch_step(loss_of, weights, optimizer, lr, *, takes_tensors=False, fused=True):
    import torch

    # XLA flushes denormals too. Without this, Adam's decaying state slows PyTorch down.
    torch.set_flush_denormal(True)
    parameters = [torch.tensor(w, requires_grad=True) for w in weights]
    optimizer = getattr(torch.optim, optimizer)(parameters, lr=lr, fused=fused)

    def training(loss_of):
        def step(*batch):
            if takes_tensors:
                batch = converted(torch.from_numpy, batch)
            optimizer.zero_grad()
            loss = loss_of(parameters, *batch)
            loss.backward()
            optimizer.step()
            return loss.detach()

        return step

    return Step(training(loss_of), lambda: training(torch.compile(loss_of, dynamic=False)))


def tensorflow_step(loss_of, weights, optimizer, lr):
    """The updates are TensorFlow's fused kernels, which are faster than Keras's optimizers."""
    import tensorflow as tf

    variables = [tf.Variable(w) for w in weights]
    lr, beta1, beta2 = map(tf.constant, (lr, 0.9, 0.999))

    def sgd(gradients):
        for v, g in zip(variables, gradients):
            if isinstance(g, tf.IndexedSlices):
                tf.raw_ops.ResourceScatterSub(
                    resource=v.handle, indices=g.indices, updates=lr * g.values
                )
            else:
                tf.raw_ops.ResourceApplyGradientDescent(var=v.handle, alpha=lr, delta=g)

    def adam(gradients):
        count.assign_add(1.0)
        numbers = {"lr": lr, "beta1": beta1, "beta2": beta2}
        numbers |= {"beta1_power": beta1**count, "beta2_power": beta2**count}
        # The kernel adds epsilon before the bias correction, and the other libraries after it.
        numbers["epsilon"] = 1e-8 * tf.sqrt(1 - numbers["beta2_power"])
        for v, g, mean, square in zip(variables, gradients, means, squares):
            state = {"var": v.handle, "m": mean.handle, "v": square.handle}
            tf.raw_ops.ResourceApplyAdam(**state, **numbers, grad=tf.convert_to_tensor(g))

    if optimizer == "Adam":
        count = tf.Variable(0.0)
        means, squares = ([tf.Variable(tf.zeros_like(w)) for w in weights] for _ in range(2))

    def update(*batch):
        with tf.GradientTape() as tape:
            loss = loss_of(variables, *batch)
        {"SGD": sgd, "Adam": adam}[optimizer](tape.gradient(loss, variables))
        return loss

    def training(update):
        return lambda *batch: update(*converted(tf.convert_to_tensor, batch))

    return Step(training(update), lambda: training(tf.function(update, autograph=False)))


def jax_step(loss_of, weights, optimizer, lr, *, jitted_loss_of=None):
    import jax
    import jax.numpy as jnp

    def sgd(state, gradients):
        return ([w - lr * g for w, g in zip(state[0], gradients)],)

    def adam(state, gradients):
        weights, means, squares, count = state
        count += 1
        means = [0.9 * m + 0.1 * g for m, g in zip(means, gradients)]
        squares = [0.999 * v + 0.001 * g * g for v, g in zip(squares, gradients)]
        rate, rescale = lr / (1 - 0.9**count), (1 - 0.999**count) ** -0.5
        weights = [
            w - rate * m / (jnp.sqrt(v) * rescale + 1e-8)
            for w, m, v in zip(weights, means, squares)
        ]
        return weights, means, squares, count

    state = ([jnp.array(w) for w in weights],)
    if optimizer == "Adam":
        state += (*([jnp.zeros_like(w) for w in weights] for _ in range(2)), jnp.zeros(()))

    def updating(loss_of):
        def update(state, *batch):
            loss, gradients = jax.value_and_grad(loss_of)(state[0], *batch)
            return loss, {"SGD": sgd, "Adam": adam}[optimizer](state, gradients)

        return update

    return jax_updates(state, updating(loss_of), updating(jitted_loss_of or loss_of))


def jax_updates(state, update, update_to_jit):
    """Make a step from `loss, state = update(state, *batch)`. Jitted, it donates the state."""
    import jax

    def eager(*batch):
        nonlocal state
        loss, state = update(state, *converted(jax.numpy.asarray, batch))
        return loss

    jitted = jax.jit(update_to_jit, donate_argnums=0)

    def compiled(*batch):
        nonlocal state
        loss, state = jitted(state, *batch)
        return loss

    return Step(eager, lambda: compiled)
