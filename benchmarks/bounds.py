"""What the machine can do, and how near each workload's stored figures are to that."""

import timeit
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from os import sched_getaffinity

import jax
import numpy as np

from benchmarks import results
from benchmarks.process import fresh
from benchmarks.tables import print_sections, table
from benchmarks.workloads import FIXED, WORKLOADS
from benchmarks.workloads.workload import normal


def _best_seconds(f):
    return min(timeit.repeat(f, number=1, repeat=8))


@cache
def matmul_rates():
    """Return the GFLOP/s of a large float32 product, in XLA and in NumPy."""
    n = 2048
    a = normal(np.random.default_rng(0), n, n)
    on_device, matmul = jax.numpy.asarray(a), jax.jit(jax.numpy.matmul)
    by_xla = _best_seconds(lambda: matmul(on_device, on_device).block_until_ready())
    by_numpy = _best_seconds(partial(np.matmul, a, a))
    return [2 * n**3 / seconds / 1e9 for seconds in (by_xla, by_numpy)]


def machine():
    # Far larger than any cache. NumPy releases the GIL, so each core streams its own part.
    cores = len(sched_getaffinity(0))
    large = np.ones(2**28, np.float32)
    parts = np.array_split(large, cores)
    with ThreadPoolExecutor(cores) as pool:
        reading = _best_seconds(lambda: list(pool.map(np.max, parts)))
        updating = _best_seconds(lambda: list(pool.map(lambda x: np.negative(x, out=x), parts)))
    by_xla, by_numpy = matmul_rates()
    rows = [
        ["float32 matmul in XLA, GFLOP/s", by_xla],
        ["float32 matmul in NumPy, GFLOP/s", by_numpy],
        ["reading memory, GB/s", large.nbytes / reading / 1e9],
        ["updating memory in place, GB/s read and written", 2 * large.nbytes / updating / 1e9],
    ]
    return table(f"This machine's limits, on {cores} cores", ["limit", "best of 8"], rows)


def count_gigaflops():
    """Return the work in each step's matrix products and convolutions, as PyTorch counts it."""
    from torch.utils.flop_counter import FlopCounterMode

    counts = {}
    for name in FIXED:
        workload, rng = WORKLOADS[name], np.random.default_rng(0)
        step = workload.torch(workload.initial(rng))
        with FlopCounterMode(display=False) as counter:
            step(*next(workload.batches(rng)))
        counts[name] = counter.get_total_flops() / 1e9
    return counts


def products():
    stored, rate, rows = results.load(results.STORED), max(matmul_rates()), []
    for name, gigaflops in fresh(count_gigaflops).items():
        floor = 1000 * gigaflops / rate
        ours, theirs = (stored[name][contender]["step_ms"] for contender in ("gradtape", "torch"))
        if floor > ours / 4:
            rows.append([name, gigaflops, floor, f"{floor / ours:.0%}", theirs / floor])
    header = ["workload", "GFLOP", "at that rate, ms", "share of a plain step", "PyTorch over that"]
    return table(f"Steps that are bound by products, at {rate:.0f} GFLOP/s", header, rows)


if __name__ == "__main__":
    print_sections(__spec__.name, __doc__, {f.__name__: f for f in (machine, products)})
