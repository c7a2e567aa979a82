"""Run a script in gradtape, or one step of it in NumPy or JAX. Results are dicts of arrays."""

from contextlib import nullcontext

import jax
import jax.numpy as jnp
import numpy as np

import gradtape as gt
from tests.programs.scripts import RATE
from tests.programs.vocabulary import EXPRESSIONS, Context, cast, fitted, pattern, stopped

STATE = np.array([0.25, -0.5, 0.75], np.float32)
"""The first value of a tensor that each step hands to the next."""
_IMAGINARY_STEP = 2.0**-40


def forward(xp, script, variables, inputs, assign, read, gaps):
    """Run the lines. Return the loss, the last value, the next state and whatever is held."""
    batch, state, s, row = inputs
    values, results, loss = [state, batch], {}, 0.0
    for number, line in enumerate(script.lines):
        operands = [*values[:2], *variables[:2], *values[2:]][::-1]
        a, b = (operands[i % len(operands)] for i in (line.a, line.b))
        context = Context(line.k, s * line.scale, row, variables[2], script.dtypes, gaps)
        with gt.no_grad() if xp is gt and line.use == "no_grad" else nullcontext():
            y = EXPRESSIONS[line.expression](xp, a, b, context)
        values.append(stopped(xp, y) if xp is not gt and line.use == "no_grad" else y)
        if line.use == "loss" or number == len(script.lines) - 1:
            loss = loss + xp.mean(values[-1] * pattern(y))
        if line.use in ("hold", "read"):
            results[f"line {number}"] = read(y) if line.use == "read" else y
        elif line.use in ("assign", "assign_add"):
            index = line.k % 2
            assign(line.use, index, stopped(xp, xp.sin(fitted(xp, y, variables[index].shape))))
    state = cast(xp, xp.sin(fitted(xp, values[-1], STATE.shape)), script.dtypes[2])
    return results | {"loss": loss, "last": xp.mean(values[-1]), "state": state}


def first_state(script):
    return STATE.astype(script.dtypes[2])


def scalars(step):
    return 0.3 + step / 8, (3 * step + 1) % 4


def in_gradtape(script, traced=False):
    """Return the results of each step. If `traced`, the step is a `gt.function`."""
    initial, batches = script.data()
    variables = [gt.Variable(x) for x in initial]
    optimizer = gt.optim.SGD(variables, lr=RATE)

    def assign(how, index, value):
        getattr(variables[index], how)(value)

    def step(*inputs):
        with gt.GradientTape(persistent=script.persistent) as tape:
            read = (lambda y: y) if traced else (lambda y: y.numpy())
            results = forward(gt, script, variables, inputs, assign, read, [])
        for target in ["last", "loss"] if script.persistent else ["loss"]:
            gradients = tape.gradient(results[target], variables, unconnected_gradients="zero")
            if script.holds_gradients or target == "last":
                results |= {f"d {target} / d {i}": g for i, g in enumerate(gradients)}
        if script.optimizer:
            optimizer.step(gradients)
        else:
            for variable, gradient in zip(variables, gradients):
                variable.assign_sub(RATE * gradient)
        return results

    run, state, steps = gt.function(step) if traced else step, gt.asarray(first_state(script)), []
    for number, batch in enumerate(batches):
        s, row = scalars(number)
        # An integer argument would have the function traced again for each value.
        steps.append(run(gt.asarray(batch), state, s, np.array(row) if traced else row))
        state = steps[-1]["state"]
        if script.reads_each_step:
            steps[-1]["loss"].item()
    # Only now, since a variable that is held between steps is never donated.
    steps[-1] |= {f"variable {i}": variable for i, variable in enumerate(variables)}
    return [{name: np.asarray(x) for name, x in results.items()} for results in steps]


def nudged(xp, script, values, nudges, inputs, gaps):
    """Run the lines with a nudge added to every value that each variable takes.

    Return the results, and the values that the variables are left with.
    """
    values = list(values)
    variables = [x + nudge for x, nudge in zip(values, nudges)]

    def assign(how, index, value):
        value = value.astype(values[index].dtype)
        values[index] = value if how == "assign" else values[index] + value
        variables[index] = values[index] + nudges[index]

    return forward(xp, script, variables, inputs, assign, lambda y: y, gaps), values


def numpy_step(script, values, directions, inputs, gaps):
    """Return the results, their derivatives in one direction, and the variables' values.

    The imaginary part of f(x + ih) is h f'(x), to rounding, since nothing is subtracted.
    """
    nudges = [d * (1j * _IMAGINARY_STEP) for d in directions]
    results, values = nudged(np, script, values, nudges, inputs, gaps)
    slopes = {name: x.imag / _IMAGINARY_STEP for name, x in results.items()}
    return {name: x.real for name, x in results.items()}, slopes, values


def jax_gradients(script):
    """Return the gradients of the first step's loss, by `jax.grad`."""
    values, batches = script.data()

    def loss(nudges, values, batch, state):
        inputs = batch, state, *scalars(0)
        return nudged(jnp, script, values, nudges, inputs, [])[0]["loss"]

    with jax.enable_x64(True):
        zeros = [np.zeros_like(x) for x in values]
        gradients = jax.jit(jax.grad(loss))(zeros, values, batches[0], first_state(script))
    return {f"d loss / d {i}": np.asarray(g) for i, g in enumerate(gradients)}
