"""`make soak`: the long runs and the random programs, on every core. It prints a table."""

import argparse
import platform
import sys
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from multiprocessing import get_context
from os import cpu_count

import jax

from gradtape.tape.engine import passes
from tests.soak import jobs


def in_own_process(job):
    """A job's peak memory is then its own, and a crash takes no other job with it."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(jobs.timed, job).result()


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="another seed gives other programs")
    parser.add_argument("--only", choices=["programs", "long-runs"])
    arguments = parser.parse_args()
    started, rows, counts, failures = time.monotonic(), {}, Counter(), 0

    with ThreadPoolExecutor(cpu_count()) as pool:
        chosen = jobs.listed(arguments.seed, arguments.only)
        futures = {pool.submit(in_own_process, job): job for job in chosen}
        for future in as_completed(futures):
            job = futures[future]
            name = f"{job.func.__name__}{job.args}"
            try:
                result, seconds = future.result()
            except Exception:
                failures += 1
                print(f"FAILED {name}\n{traceback.format_exc()}", flush=True)
                continue
            print(f"passed {name} in {seconds:.0f} s", flush=True)
            if isinstance(result, Counter):
                counts += result
            else:
                rows |= {what: f"{figures}; {seconds:.0f} s" for what, figures in result.items()}

    print("\n| what | result |\n|---|---|")
    for what, count in counts.most_common():
        print(f"| {what} | {count:,} |")
    for what, figures in sorted(rows.items()):
        print(f"| {what} | {figures} |")
    print(
        f"\n{failures} failures in {(time.monotonic() - started) / 60:.1f} minutes, on "
        f"{cpu_count()} cores, with Python {platform.python_version()} and JAX {jax.__version__}"
    )
    idle = [p.__name__ for p in passes if counts and not counts[f"changed by `{p.__name__}`"]]
    if idle:
        print(f"No program set off {', '.join(idle)}; add to tests/programs/vocabulary.py")
    return 1 if failures or idle else 0


if __name__ == "__main__":
    sys.exit(main())
