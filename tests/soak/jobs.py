"""The work of `make soak`, cut into jobs of a minute or so, with the longest first."""

import gc
import time
import warnings
from functools import partial

from tests.programs.checks import check_sample
from tests.soak.long_runs import chain, training

PROGRAMS = 20_000
COMPILED = 200
"""How many of them are also compiled, which takes a hundred times as long."""
_OP_BY_OP_JOBS, _COMPILED_JOBS = 15, 4


def listed(seed, only=None):
    long_runs = [
        partial(training, 200_000, False),
        partial(training, 200_000, True),
        partial(chain, 1_000_000),
    ]
    samples = [(COMPILED // 2 // _COMPILED_JOBS, True)] * _COMPILED_JOBS
    samples += [((PROGRAMS - COMPILED) // 2 // _OP_BY_OP_JOBS, False)] * _OP_BY_OP_JOBS
    programs = [
        partial(check_sample, pairs, seed * len(samples) + number, compiled)
        for number, (pairs, compiled) in enumerate(samples)
    ]
    return {"programs": programs, "long-runs": long_runs, None: long_runs + programs}[only]


def timed(job):
    warnings.simplefilter("error")
    gc.freeze()  # spares each collection a walk over all of JAX
    started = time.monotonic()
    return job(), time.monotonic() - started
