"""What the guards for hard gradients cost: each workload's step, with them and without."""

import statistics
from contextlib import ExitStack, contextmanager
from unittest import mock

import numpy as np

import gradtape as gt
from benchmarks.measure import Training
from benchmarks.tables import print_sections, table
from benchmarks.workloads import FIXED
from gradtape.gradients import masks
from gradtape.ops.elementwise import arithmetic, quotients, transcendental
from gradtape.tape.engine import clear_caches, passes
from gradtape.tape.engine.op import kernel_for

ROUNDS = 12


@contextmanager
def textbook_rules():
    """Switch off masks, exact and unmerged division, and the form of tanh' that cannot cancel."""
    kernels = {
        arithmetic.DIV: "divide",
        transcendental.TANH_GRAD: lambda xp, g, x: g * (1 - xp.tanh(x) ** 2),
    }
    kept = list(passes)
    with ExitStack() as stack:
        stack.enter_context(mock.patch.object(masks, "all_live", lambda g: g))
        stack.enter_context(mock.patch.object(masks, "select", lambda c, g: gt.where(c, g, 0)))
        for op, kernel in kernels.items():
            stack.enter_context(mock.patch.dict(vars(op), compute=kernel))
        passes.remove(quotients.protect_quotients)
        stack.callback(passes.__setitem__, slice(None), kept)
        yield


def compiled_training(workload):
    clear_caches()
    kernel_for.cache_clear()
    rng = np.random.default_rng(0)
    weights, batches = workload.initial(rng), workload.batches(rng)
    training = Training(workload.gradtape(weights).compile(), batches)
    with gt.execution("compiled"):
        training.run(3)
    return training


def cost():
    rows = []
    for name, workload in FIXED.items():
        guarded = compiled_training(workload)
        with textbook_rules():
            bare = compiled_training(workload)
        rounds = [
            [1000 * statistics.median(t.run(2, 200, 0.03)) for t in (guarded, bare)]
            for _ in range(ROUNDS)
        ]
        extra = statistics.median(a / b for a, b in rounds) - 1
        rows.append([name, *map(statistics.median, zip(*rounds)), f"{extra:+.0%}"])
    return table("The cost of the guards", ["workload", "with, ms", "without, ms", "cost"], rows)


if __name__ == "__main__":
    print_sections(__spec__.name, __doc__, {"cost": cost})
