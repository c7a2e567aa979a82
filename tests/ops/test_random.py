"""gt.random: its distributions, its bits, and how it sits in the engine."""

import collections

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import gradtape as gt
from gradtape.ops.random import bits
from gradtape.ops.random.continuous import NORMAL, UNIFORM
from gradtape.ops.random.state import next_key, split_key
from gradtape.tape.engine import backend
from gradtape.tape.engine.trace import SLOT_CAP, thread
from tests.conftest import MODES

random = gt.random
N = 20_000


@pytest.fixture(autouse=True)
def seeded():
    random.seed(0)


def test_keys_are_the_published_outputs_of_splitmix64(mode):
    expected = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    random.seed(1234567)
    assert [next_key().item() for _ in expected] == expected
    assert split_key(np.uint64(1234567), 3).numpy().tolist() == expected


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("draw", "parameters", "distribution"),
    [
        (random.uniform, (-1, 3), stats.uniform(-1, 4)),
        (random.normal, (1, 2), stats.norm(1, 2)),
        (random.truncated_normal, (1, 2), stats.truncnorm(-2, 2, 1, 2)),
        (random.truncated_normal, (0, 1, 20, np.inf), stats.truncnorm(20, np.inf)),
        (random.exponential, (3,), stats.expon(0, 3)),
        (random.gumbel, (1, 2), stats.gumbel_r(1, 2)),
    ],
)
def test_continuous_distributions(draw, parameters, distribution, dtype):
    sample = draw(N, *parameters, dtype=dtype).numpy()
    assert sample.dtype == dtype
    assert stats.kstest(sample, distribution.cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    ("draw", "probabilities"),
    [
        (lambda: random.bernoulli(N, 0.2), [0.8, 0.2]),
        (lambda: random.integers(N, -2, 3) + 2, [0.2] * 5),
        (lambda: random.integers(N, 3 << 62, dtype=np.uint64) // np.uint64(1 << 62), [1 / 3] * 3),
        (lambda: random.categorical(N, np.log([1, 2, 5]) + 1e6), [1 / 8, 2 / 8, 5 / 8]),
        (lambda: random.choice(N, 3), [1 / 3] * 3),
        (lambda: random.choice(N, 3, p=[1, 2, 5]), [1 / 8, 2 / 8, 5 / 8]),
    ],
)
def test_discrete_distributions(draw, probabilities):
    counts = np.bincount(draw().numpy().astype(int))
    assert stats.chisquare(counts, N * np.array(probabilities)).pvalue > 1e-3


def test_orders_are_drawn_with_their_probabilities():
    with gt.execution("immediate"):
        shuffles = collections.Counter(tuple(random.permutation(3).numpy()) for _ in range(600))
        pairs = [random.choice(2, 4, False, [6, 3, 1, 0]).numpy() for _ in range(600)]
    assert len(shuffles) == 6
    assert stats.chisquare(list(shuffles.values())).pvalue > 1e-3
    assert all(a != b and 3 not in (a, b) for a, b in pairs)
    in_order = sum(tuple(pair) == (0, 1) for pair in pairs)
    assert stats.binomtest(in_order, 600, 0.6 * 0.75).pvalue > 1e-3


def test_successive_draws_and_neighbouring_seeds_are_unrelated():
    samples = [random.normal(N).numpy(), random.normal(N).numpy()]
    random.seed(1)
    samples += [random.normal(N).numpy(), np.roll(samples[0], 1)]
    assert np.abs(np.corrcoef(samples) - np.eye(4)).max() < 4 / N**0.5


def test_scaling_to_a_range_is_exact():
    high, low, limit = np.random.default_rng(0).integers(0, 2**64, (3, 500), np.uint64)
    exact = [((int(a) << 64) + int(b)) * int(n) >> 128 for a, b, n in zip(high, low, limit)]
    assert bits.below(high, low, limit).tolist() == exact


def test_the_ends_of_ranges():
    assert random.uniform(N, dtype=jnp.bfloat16).numpy().max() < 1
    assert random.bernoulli((N, 2), [0, 1]).numpy().sum(0).tolist() == [0, N]
    assert set(random.integers(N, -128, 128, np.int8).numpy()) == set(range(-128, 128))
    assert random.integers(99, 2**64, dtype=np.uint64).numpy().max() > 2**63
    assert random.categorical((99, 2), [[0, -np.inf], [-np.inf, 0]]).numpy().sum(0).tolist() == [
        0,
        99,
    ]
    assert random.normal(()).shape == ()
    assert random.normal((0, 2)).numpy().shape == (0, 2)
    assert random.permutation(0).numpy().shape == (0,)


def test_every_mode_draws_the_same_whatever_jax_is_set_to():
    def draws(mode):
        with gt.execution(mode):
            random.seed(3)
            exact = random.uniform(99), random.integers(99, 7), random.permutation(99)
            return [*exact, random.bernoulli(99), random.normal(999)]

    *expected, normal = draws("immediate")
    with jax.default_prng_impl("rbg"), jax.threefry_partitionable(False), jax.enable_x64(True):
        for mode in MODES:
            *exact, rounded = draws(mode)
            np.testing.assert_equal([x.numpy() for x in exact], [x.numpy() for x in expected])
            np.testing.assert_allclose(rounded, normal, rtol=2e-6)


@pytest.mark.parametrize("op", [UNIFORM, NORMAL])
def test_draws_can_be_mapped_over_keys(op):
    keys, attrs = split_key(next_key(), 3).numpy(), {"shape": (4,), "dtype": np.dtype(float)}
    with backend.own_scope():
        mapped = np.asarray(jax.vmap(lambda key: op.compute(jnp, key, **attrs))(keys))
    with np.errstate(over="ignore"):
        np.testing.assert_allclose(mapped, [op.compute(np, key, **attrs) for key in keys])


def test_a_step_that_draws_before_its_tape_is_one_program_that_compiles_once():
    w = gt.Variable(np.ones(4, np.float32))
    losses = set()
    with gt.execution("compiled"):
        before = gt.stats()
        for step in range(5):
            noise = random.normal(4, std=1.0 + step) + random.integers(4, 2 + step)
            with gt.GradientTape() as tape:
                loss = gt.sum(gt.nn.dropout(w * noise, 0.1 + step / 100))
            w -= 0.1 * tape.gradient(loss, w)
            losses.add(loss.item())
        after = gt.stats()
    assert len(losses) == 5
    assert after.compiled_runs - before.compiled_runs == 5
    assert after.compilations - before.compilations == 1


def test_a_loop_of_draws_that_nobody_reads_stays_bounded():
    for _ in range(3000):
        random.uniform(2)
        assert len(thread.trace.log) < SLOT_CAP


@pytest.mark.parametrize(
    ("draw", "error", "message"),
    [
        (lambda: random.seed(-1), ValueError, "seed: -1"),
        (lambda: random.seed(0.5), TypeError, "seed"),
        (lambda: random.normal(0.0, 1.0), TypeError, "normal: shape is 0.0"),
        (lambda: random.normal(-1), ValueError, "negative length"),
        (lambda: random.normal(3, std=-1), ValueError, "std is -1"),
        (lambda: random.normal((), np.zeros(3)), ValueError, r"mean has shape \(3,\)"),
        (lambda: random.normal(3, dtype=int), TypeError, "float dtype"),
        (lambda: random.uniform(3, 2, 1), ValueError, "high - low"),
        (lambda: random.truncated_normal(3, lower=2, upper=1), ValueError, "lower < upper"),
        (lambda: random.bernoulli(3, 1.5), ValueError, "p is 1.5"),
        (lambda: random.integers(3, 2, 2), ValueError, "low < high"),
        (lambda: random.integers(3, 300, dtype=np.int8), ValueError, "int8"),
        (lambda: random.choice(4, 3, replace=False), ValueError, "4 of 3"),
        (lambda: random.choice(1, 3, p=[1, 1]), ValueError, "3 weights"),
        (lambda: random.categorical((), np.zeros((2, 3))), ValueError, "whole result"),
    ],
)
def test_a_refused_draw_says_why_and_uses_no_key(draw, error, message):
    expected = random.uniform(()).item()
    random.seed(0)
    with pytest.raises(error, match=message):
        draw()
    assert random.uniform(()).item() == expected


def test_weights_that_are_no_distribution_raise(mode):
    for logits in ([-np.inf, -np.inf], [0, np.nan]):
        with pytest.raises(ValueError, match="finite maximum"):
            random.categorical((), logits).item()
    for p in ([1.0, -1.0, 1.0], [1.0, 0.0, 0.0]):
        with pytest.raises(ValueError, match="too few positive"):
            random.choice(2, 3, False, p).numpy()


def test_weights_are_checked_in_every_row_of_a_map():
    draw = gt.vmap(lambda logits: random.categorical((), logits))
    assert draw(np.array([[0, -np.inf], [-np.inf, 0]])).numpy().tolist() == [0, 1]
    with pytest.raises(ValueError, match="finite maximum"):
        draw(np.array([[0, 0], [0, np.nan]])).numpy()
