"""Time a forward and a backward pass of each case, and print the results as a Markdown table."""

import argparse
import importlib
import pkgutil
import statistics
import time

import numpy as np
import torch

import gradtape as gt
from benchmarks import families


def gradtape_pass(case, arrays):
    inputs = [gt.Variable(x) for x in arrays]
    sources = [x for x in inputs if x.dtype.kind in "fc"]

    def run():
        with gt.GradientTape() as tape:
            loss = gt.sum(gt.square(case.gradtape(*inputs)))
        gradients = tape.gradient(loss, sources)
        return loss.item(), gradients

    return run


def torch_pass(case, arrays):
    inputs = [torch.tensor(x, requires_grad=x.dtype.kind in "fc") for x in arrays]
    sources = [x for x in inputs if x.requires_grad]

    def run():
        loss = case.torch(*inputs).square().sum()
        return loss.item(), torch.autograd.grad(loss, sources)

    return run


def milliseconds(run, seconds):
    """Return the median time of the calls that fit in so many seconds, and of at least three."""
    times = []
    while len(times) < 3 or sum(times) < seconds:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def measure(case, arrays):
    """Return our time op by op, our time once hot, and PyTorch's time."""
    ours, theirs = gradtape_pass(case, arrays), torch_pass(case, arrays)
    np.testing.assert_allclose(ours()[0], theirs()[0], rtol=1e-2, err_msg=case.name)
    with gt.execution("immediate"):
        cold = milliseconds(ours, 0.05)
    # Long enough to turn hot by itself, unless the engine finds that op by op is quicker.
    compiled_runs = gt.stats().compiled_runs
    for _ in range(100):
        milliseconds(ours, 0.005)
        if gt.stats().compiled_runs > compiled_runs:
            break
    rounds = [(milliseconds(ours, 0.05), milliseconds(theirs, 0.05)) for _ in range(3)]
    return cold, *map(statistics.median, zip(*rounds))


def main():
    names = [m.name for m in pkgutil.iter_modules(families.__path__) if m.name != "__main__"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", help=f"of {', '.join(names)}; by default, all")
    parser.add_argument("-k", default="", help="only the cases whose name has this in it")
    arguments = parser.parse_args()
    print("| family | op | size | cold, ms | hot, ms | PyTorch, ms | hot speed against PyTorch |")
    print("|---|---|---|--:|--:|--:|--:|")
    for name in arguments.families or names:
        cases = importlib.import_module(f"{families.__name__}.{name}").CASES
        for case in (case for case in cases if arguments.k in case.name):
            for size in ("small", "large"):
                cold, hot, theirs = measure(case, getattr(case, size)(np.random.default_rng(0)))
                print(
                    f"| {name} | {case.name} | {size} | {cold:.3f} | {hot:.3f} | {theirs:.3f} "
                    f"| {theirs / hot:.2f} |",
                    flush=True,
                )


main()
