"""What has to agree with what, for one script and for a random sample of them."""

from collections import Counter
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from hypothesis import HealthCheck, assume, given, reject, seed, settings

import gradtape as gt
from gradtape.tape.engine import clear_caches, passes, trace
from tests.programs import running
from tests.programs.scripts import RATE, twins
from tests.programs.vocabulary import EXPRESSIONS, OP_BY_OP, pattern

_MAX_RUNS_TO_GET_HOT = 120
# Few scripts are compiled, so those lean towards what the rewrite passes look for.
_TO_COMPILE = [*EXPRESSIONS, *["lookup", "pool", "loop", "network"] * 2]


class NearAKink(Exception):
    """Rounding could decide on which side of a kink the script runs, so it proves nothing."""


def assert_agree(script, ours, expected, where):
    """Compare each of our results with its namesake: shape, dtype and values."""
    for name, x in ours.items():
        y, message = expected[name], f"{name}, {where}"
        assert (x.shape, x.dtype) == (y.shape, y.dtype), message
        assert np.abs(x - y).max() <= script.tolerance * max(1, np.abs(y).max()), (message, x, y)


def expected_steps(script):
    """Run a script in immediate mode, and return its results once NumPy has confirmed them."""
    with gt.execution("immediate"):
        steps = running.in_gradtape(replace(script, holds_gradients=True))
    values, batches = script.data()
    directions = [pattern(x) for x in values]
    state = running.first_state(script)
    for number, (ours, batch) in enumerate(zip(steps, batches)):
        inputs, gaps = (batch, state, *running.scalars(number)), [np.inf]
        results, slopes, values = running.numpy_step(script, values, directions, inputs, gaps)
        if min(gaps) < script.tolerance / 10:
            raise NearAKink
        assert_agree(script, results, ours, f"in NumPy's step {number}")
        for target in ["last", "loss"] if script.persistent else ["loss"]:
            gradients = [ours[f"d {target} / d {i}"] for i in range(len(values))]
            assert [(g.shape, g.dtype) for g in gradients] == [(x.shape, x.dtype) for x in values]
            terms = np.concatenate([np.ravel(g * d) for g, d in zip(gradients, directions)])
            allowed = script.tolerance * max(1, np.abs(terms).sum())
            assert abs(terms.sum() - slopes[target]) <= allowed, f"d {target}, in step {number}"
        values, state = [x - RATE * g for x, g in zip(values, gradients)], results["state"]
    assert_agree(script, {f"variable {i}": x for i, x in enumerate(values)}, steps[-1], "in NumPy")
    return steps


def check_form(script, expected, form, mode="auto", traced=False):
    with gt.execution(mode):
        steps = running.in_gradtape(script, traced)
    for number, (ours, theirs) in enumerate(zip(steps, expected, strict=True)):
        assert_agree(script, ours, theirs, f"in step {number}, {form}")


def check_op_by_op(script):
    """Check immediate mode against NumPy, then auto mode and `gt.function` against that."""
    expected, cap = expected_steps(script), script.slot_cap
    with patch.multiple(trace, SLOT_CAP=cap, SLOT_CAP_WITH_READER=cap) if cap else nullcontext():
        check_form(script, expected, "in auto mode")
    check_form(script, expected, "under gt.function", traced=True)
    return expected


@contextmanager
def only_passes(chosen):
    """Compile afresh with these passes. Give the set of those that change some program."""
    fired, original = set(), list(passes)

    def watched(rewrite):
        def run(program):
            result = rewrite(program)
            before, after = ([i.kernel.op.name for i in p.instructions] for p in (program, result))
            if before != after:
                fired.add(rewrite)
            return result

        return run

    passes[:] = map(watched, chosen)
    clear_caches()
    try:
        yield fired
    finally:
        passes[:] = original
        clear_caches()


def check_compiled(script, twin=None):
    """Check a script in every form, and return the names of the passes that changed it."""
    with only_passes(list(passes)) as fired:
        expected = check_op_by_op(script)
        compiled_runs = gt.stats().compiled_runs
        for _ in range(_MAX_RUNS_TO_GET_HOT):
            check_form(script, expected, "on the way to getting hot")
            if gt.stats().compiled_runs > compiled_runs:
                break
        check_form(script, expected, "compiled", "compiled")
        fired_here = set(fired)
        check_form(script, expected, "compiled under gt.function", "compiled", traced=True)
        if twin:
            check_form(twin, check_op_by_op(twin), "compiled after its twin", "compiled")
    for left_out in filter(fired_here.__contains__, list(passes)):
        with only_passes([rewrite for rewrite in passes if rewrite is not left_out]):
            check_form(script, expected, f"without {left_out.__name__}", "compiled")
    assert_agree(script, running.jax_gradients(script), expected[0], "by jax.grad")
    return {rewrite.__name__ for rewrite in fired_here}


def check_sample(pairs, random_seed, compiled=False):
    """Check so many pairs of twins, and return counts of what was checked."""
    counts, seen = Counter(), set()

    @seed(random_seed)
    @settings(
        max_examples=pairs,
        deadline=None,
        derandomize=False,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(twins(_TO_COMPILE if compiled else OP_BY_OP))
    def check(pair):
        assume(seen.isdisjoint(pair))
        try:
            if compiled:
                counts.update(f"changed by `{name}`" for name in check_compiled(*pair))
                counts["also compiled"] += 2
            else:
                for script in pair:
                    check_op_by_op(script)
        except NearAKink:
            counts["pairs drawn again, being near a kink"] += 1
            reject()
        seen.update(pair)
        counts["programs"] += 2

    check()
    return counts
