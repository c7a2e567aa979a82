"""Turn a loss function into a training step, as each library's own experts would."""


def gradtape_step(loss_of, weights, optimizer, lr):
    import gradtape as gt

    variables = [gt.Variable(w) for w in weights]
    optimizer = getattr(gt.optim, optimizer)(variables, lr=lr)

    def step(*batch):
        with gt.GradientTape() as tape:
            loss = loss_of(variables, *batch)
        optimizer.step(tape.gradient(loss, variables))
        return loss

    return step


def torch_step(loss_of, weights, optimizer, lr):
    import torch

    # XLA flushes denormals too. Without this, Adam's decaying state slows PyTorch down.
    torch.set_flush_denormal(True)
    parameters = [torch.tensor(w, requires_grad=True) for w in weights]
    optimizer = getattr(torch.optim, optimizer)(parameters, lr=lr, fused=True)

    def step(*batch):
        optimizer.zero_grad()
        loss = loss_of(parameters, *batch)
        loss.backward()
        optimizer.step()
        return loss

    return step


def jax_step(loss_of, weights, optimizer, lr):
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

    def update(state, *batch):
        loss, gradients = jax.value_and_grad(loss_of)(state[0], *batch)
        return loss, {"SGD": sgd, "Adam": adam}[optimizer](state, gradients)

    update = jax.jit(update, donate_argnums=0)

    def step(*batch):
        nonlocal state
        loss, state = update(state, *batch)
        return loss

    return step
