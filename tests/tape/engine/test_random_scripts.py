"""Random scripts of ops, assignments, reads and pauses agree with forward mode in plain NumPy.

Each script runs several times, so that it meets every memo both empty and filled.
"""

import random

import numpy as np
import pytest

import gradtape as gt
from gradtape.tape.engine import trace

VARIABLES, REGISTERS, SIZE = 3, 4, 2


@gt.custom_gradient
def product(a, b):
    return a * b, lambda g: (g * b, g * a)


# Each op of two operands and a changing number, then its value and its two partial derivatives.
OPS = [
    (lambda a, b, t: (a + b) / 2, lambda a, b, t: ((a + b) / 2, 0.5, 0.5)),
    (lambda a, b, t: a * b, lambda a, b, t: (a * b, b, a)),
    (lambda a, b, t: product(a, b), lambda a, b, t: (a * b, b, a)),
    (lambda a, b, t: gt.sin(t - b), lambda a, b, t: (np.sin(t - b), 0, -np.cos(t - b))),
    (lambda a, b, t: gt.identity(a), lambda a, b, t: (a, 1, 0)),
    (lambda a, b, t: gt.stop_gradient(a) * b, lambda a, b, t: (a * b, 0, a)),
    (lambda a, b, t: gt.where(t % 2 > 0, a, b), lambda a, b, t: (a, 1, 0) if t % 2 else (b, 0, 1)),
    (
        lambda a, b, t: gt.grad(lambda x: gt.sum(gt.sin(x) * b))(a),
        lambda a, b, t: (np.cos(a) * b, -np.sin(a) * b, np.cos(a)),
    ),
]
ACTIONS = ["op"] * 8 + ["paused op", "assign", "assign_add", "read"]


def run_script(seed, rounds):
    # Variables come first in these lists. A slope is a derivative by each of the variables.
    values = list(np.random.default_rng(seed).uniform(-1, 1, (VARIABLES + REGISTERS, SIZE)))
    variables = [gt.Variable(x) for x in values[:VARIABLES]]
    ours = variables + [gt.asarray(x) for x in values[VARIABLES:]]
    optimizer, unread = gt.optim.SGD(variables, lr=0.01), []
    for t in range(rounds):
        rng = random.Random(seed)
        slopes = list(np.eye(len(ours), VARIABLES)[..., None] * np.ones(SIZE))
        with gt.GradientTape() as tape:
            for action in rng.choices(ACTIONS, k=16):
                op, formula = rng.choice(OPS)
                a, b = rng.choices(range(len(ours)), k=2)
                v, r = rng.randrange(VARIABLES), rng.randrange(VARIABLES, len(ours))
                value, da, db = formula(values[a], values[b], t)
                if action == "op":
                    ours[r], values[r] = op(ours[a], ours[b], t), value
                    slopes[r] = da * slopes[a] + db * slopes[b]
                elif action == "paused op":
                    with gt.no_grad():
                        ours[r], values[r] = op(ours[a], ours[b], t), value
                    slopes[r] = 0 * slopes[r]
                elif action == "assign":
                    variables[v].assign(gt.stop_gradient(ours[a]))
                    values[v] = values[a]
                elif action == "assign_add":
                    variables[v].assign_add(0.1)
                    values[v] = values[v] + 0.1
                else:
                    np.testing.assert_allclose(ours[a].numpy(), values[a], 1e-9, 1e-12)
        gradients = tape.gradient(ours[VARIABLES:], variables, unconnected_gradients="zero")
        optimizer.step(gradients)
        expected = sum(slopes[VARIABLES:])
        values[:VARIABLES] = values[:VARIABLES] - 0.01 * expected
        unread += [*zip(gradients, expected), (ours[-1], values[-1])]
    for tensor, expected in [*unread, *zip(ours, values)]:
        np.testing.assert_allclose(tensor.numpy(), expected, 1e-9, 1e-12)


def test_scripts(mode):
    for seed in range(5 if mode == "compiled" else 40):
        run_script(seed, rounds=6)


@pytest.mark.parametrize("cap", [5, 17, 40])
def test_a_flush_may_come_at_any_op(monkeypatch, cap):
    monkeypatch.setattr(trace, "SLOT_CAP", cap)
    monkeypatch.setattr(trace, "SLOT_CAP_WITH_READER", cap)
    for seed in range(15):
        run_script(100 * cap + seed, rounds=6)
