"""Rolling repeated stretches into loops changes no result, however they are wired."""

import random

import numpy as np
import pytest

import gradtape as gt
from gradtape.tape.engine import passes
from tests.support import counting

N = 60


def simple(x, w):
    for _ in range(N):
        x = gt.sin(x * w)
    return [x]


def every_state_kept(x, w):
    states = [x]
    for t in range(N):
        states.append(gt.tanh(states[-1] * w + 0.01 * t))
    return [gt.stack(states), states[7]]


def swapped_states(x, w):
    a = b = x
    for _ in range(N):
        a, b = gt.sin(b) * w, gt.cos(a)
    return [a, b]


def two_steps_back(x, w):
    a, b = x, w
    for _ in range(N):
        a, b = b, gt.sin(a + b)
    return [a, b]


def by_product_of_the_last_round(x, w):
    for _ in range(N):
        inner = x * w
        x = gt.cos(inner)
    return [inner, x]


def first_round_feeds_all(x, w):
    first = None
    for _ in range(N):
        x = gt.sin(x * (w if first is None else first))
        first = x if first is None else first
    return [x]


def second_loop_reads_the_first(x, w):
    states = [x := gt.sin(x + w) for _ in range(N)]
    for t in [*range(N - 1, 20, -1), *range(0, N, 2), 3, 3, 9, 1]:
        x = gt.cos(x * states[t])
    return [x]


def nested(x, w):
    for _ in range(8):
        for _ in range(50):
            x = gt.sin(x + w)
        x = x * w
    return [x]


def several_outputs_and_indices(x, w):
    for t in range(N):
        a, b = gt.split(x, 2)
        x = gt.concatenate([gt.sin(b), a * w[t % 4]])
    return [x, a]


def mixed_dtypes_and_masks(x, w):
    count = gt.asarray(0)
    for _ in range(N):
        positive = x > 0
        count = count + gt.sum(positive)
        x = gt.where(positive, gt.sqrt(x) - w, x + 0.4)
    return [x, count]


def compare(function):
    """Check values and gradients, compiled against op by op. Return the compiled ops' names."""
    names = []

    def watch(program):
        names.extend(instruction.kernel.op.name for instruction in program.instructions)
        return program

    def run():
        x, w = gt.Variable([0.3, -0.7, 1.1, 0.5]), gt.Variable([0.9, 0.8, 0.7, 1.05])
        with gt.GradientTape() as tape:
            results = function(x, w)
        results += tape.gradient(results, [x, w], unconnected_gradients="zero")
        del tape
        return [y.numpy() for y in results]

    with gt.execution("immediate"):
        expected = run()
    passes.append(watch)
    try:
        with gt.execution("compiled"), counting() as counts:
            actual = run()
    finally:
        passes.remove(watch)
    assert counts["cold_runs"] == 0, gt.stats()
    for got, wanted in zip(actual, expected, strict=True):
        np.testing.assert_allclose(got, wanted, rtol=1e-8, atol=1e-12, strict=True)
    return names


@pytest.mark.parametrize(
    "function",
    [
        simple,
        every_state_kept,
        swapped_states,
        two_steps_back,
        by_product_of_the_last_round,
        first_round_feeds_all,
        second_loop_reads_the_first,
        nested,
        several_outputs_and_indices,
        mixed_dtypes_and_masks,
    ],
)
def test_a_loop_is_rolled_and_gives_the_same_results(function):
    assert "Loop" in compare(function)


def test_what_is_compiled_does_not_grow_with_the_loop():
    def pendulum(steps):
        def swing(angle, length):
            speed = 0 * angle
            for _ in range(steps):
                speed = speed - 0.01 * gt.sin(angle) / length
                angle = angle + 0.01 * speed
            return [angle]

        return swing

    assert len(compare(pendulum(400))) == len(compare(pendulum(40)))


def random_loops(seed):
    """Return a function of loops over a few registers, with random bodies and random leaks."""
    ops = [
        lambda a, b, t: gt.sin(a + b) / 2,
        lambda a, b, t: gt.tanh(a * b),
        lambda a, b, t: (a - b) * (0.3 + t / 1000),
        lambda a, b, t: gt.identity_n([a, gt.cos(b)])[1],
        lambda a, b, t: gt.maximum(a, b[t % 4]) / 2,
        lambda a, b, t: a,
    ]

    def function(x, w):
        rng, registers, history = random.Random(seed), [x, w, x * w, x + w], [x] * 30
        for _ in range(2):
            body = [
                (rng.choice(ops), *rng.choices(range(4), k=3)) for _ in range(rng.randint(4, 7))
            ]
            earlier, history = history[:: rng.choice([1, -1])], []
            read, kept = rng.choices(range(4), k=2)
            for t in range(30):
                registers[read] = registers[read] + earlier[t] / 4
                for op, a, b, result in body:
                    registers[result] = op(registers[a], registers[b], t)
                history.append(registers[kept])
        return [*rng.sample(registers, 2), *rng.sample(history, 2)]

    return function


@pytest.mark.parametrize("seed", range(3))
def test_random_wirings(seed):
    compare(random_loops(seed))
