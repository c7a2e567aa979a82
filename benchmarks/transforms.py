"""The transforms and the gradient checker, beside `torch.func` and JAX."""

import importlib
import itertools
import time
from functools import partial
from types import SimpleNamespace

import numpy as np

from benchmarks.contenders import CONTENDERS
from benchmarks.measure import warm_milliseconds
from benchmarks.process import fresh, watch_memory
from benchmarks.tables import print_sections, table
from benchmarks.workloads.workload import layers, normal, perceptron

SECONDS = 0.4
SIZES = {"small": (16, 32, 16), "large": (256, 512, 128)}
"""A network's inputs and outputs, its hidden width, and the batch."""


def squared_error(lib, p, x, y):
    return lib.mean((perceptron(lib, p, x, lib.tanh) - y) ** 2)


def library(contender):
    return importlib.import_module(f"benchmarks.libraries.in_{contender}")


def time_checker(name):
    """Return the seconds that the first check of a network with 3,010 parameters takes."""
    lib, rng = library(name), np.random.default_rng(0)
    arrays = [*layers(rng, 49, 50, 10), normal(rng, 16, 49), normal(rng, 16, 10)]
    *p, x, y = [array.astype(np.float64) for array in arrays]
    if name == "torch":
        import torch

        check, x, y = torch.autograd.gradcheck, torch.tensor(x), torch.tensor(y)
        p = [torch.tensor(w, requires_grad=True) for w in p]
    else:
        from gradtape.testing import check_gradients as check

    def loss(*p):
        return squared_error(lib, p, x, y)

    start = time.perf_counter()
    check(loss, *([p] if name == "torch" else p))
    return time.perf_counter() - start


def checker():
    ours, theirs = fresh(time_checker, "gradtape"), fresh(time_checker, "torch")
    header = ["parameters", "check_gradients, s", "gradcheck, s", "times as fast"]
    return table("Checking gradients", header, [["3,010", ours, theirs, theirs / ours]])


def transforms_of(contender):
    """Return a contender's functions, and its transforms under gradtape's names."""
    if contender == "torch":
        import torch
        from torch import func

        lib, t = library("torch"), SimpleNamespace(array=torch.from_numpy, jacobian=func.jacrev)
        source, t.compile = func, lambda f: f
    elif contender == "jax_jit":
        import jax

        lib, t = library("jax"), SimpleNamespace(array=jax.numpy.asarray, jacobian=jax.jacrev)
        source, t.compile = jax, jax.jit
    else:
        import gradtape as gt

        lib, t = library("gradtape"), SimpleNamespace(array=gt.asarray, jacobian=gt.jacobian)
        source, t.compile = gt, gt.function if contender == "gt_function" else lambda f: f
        t.hvp = gt.hvp
    t.grad, t.vmap, t.hessian = source.grad, source.vmap, source.hessian
    if not hasattr(t, "hvp"):
        t.hvp = lambda f, primals, tangents: source.jvp(source.grad(f), primals, tangents)[1]
    return lib, t


def derivative_cases(lib, t):
    """Each takes a network's parameters and a batch, and returns a list of tensors."""
    loss = partial(squared_error, lib)

    def jacobian(p, x, y):
        return [t.jacobian(lambda x: perceptron(lib, p, x, lib.tanh))(x[:1])]

    def hessian(p, x, y):
        return [t.hessian(lambda x: loss(p, x, y[:1]))(x[:1])]

    def hvp(p, x, y):
        return t.hvp(lambda p: loss(p, x, y), (p,), (p,))

    def per_example(p, x, y):
        return t.vmap(t.grad(loss), (None, 0, 0))(p, x[:32, None], y[:32, None])

    return {
        "Jacobian": jacobian,
        "Hessian": hessian,
        "Hessian-vector product": hvp,
        "per-example gradients": per_example,
    }


def time_derivatives(contender):
    """Return each case's milliseconds, and the norms of its results."""
    lib, t = transforms_of(contender)
    figures = {}
    for name, f in derivative_cases(lib, t).items():
        for size, (n, width, batch) in SIZES.items():
            rng, compiled = np.random.default_rng(0), t.compile(f)
            p = [t.array(w) for w in layers(rng, n, width, width, n)]
            arguments = p, t.array(normal(rng, batch, n)), t.array(normal(rng, batch, n))

            def step(*arguments, f=compiled):
                return sum(np.asarray(result).flat[0] for result in f(*arguments))

            ms = warm_milliseconds(step, itertools.repeat(arguments), contender, SECONDS)
            norms = [np.linalg.norm(np.asarray(y).astype(np.float64)) for y in compiled(*arguments)]
            figures[f"{name}, {size}"] = ms, norms
    return figures


def derivatives():
    names = ["gradtape", "torch", "gt_function", "jax_jit"]
    figures = [fresh(time_derivatives, name) for name in names]
    rows = []
    for case in figures[0]:
        (plain, torch, function, jit), norms = zip(*(f[case] for f in figures))
        np.testing.assert_allclose(norms, [norms[0]] * len(names), rtol=1e-3, err_msg=case)
        rows.append([case, plain, torch, torch / plain, function, jit, jit / function])
    ms = [f"{CONTENDERS[name].label}, ms" for name in names]
    return table("Derivatives", ["case", *ms[:2], "times as fast", *ms[2:], "times as fast"], rows)


def measure_recomputing(mode, recompute):
    """Return the peak MB of a gradient through 8 blocks of 8 layers, each with 8 MB of output."""
    import gradtape as gt

    rng = np.random.default_rng(0)
    weights = [[gt.Variable(normal(rng, 32, 32, scale=0.2)) for _ in range(8)] for _ in range(8)]
    x = gt.asarray(normal(rng, 65536, 32))

    def block(x, weights):
        for w in weights:
            x = gt.tanh(x @ w)
        return x

    block = gt.recompute_grad(block) if recompute else block
    memory_growth = watch_memory()
    with gt.execution(mode):
        with gt.GradientTape() as tape:
            for own in weights:
                x = block(x, own)
            loss = gt.mean(x**2)
        gradients = tape.gradient(loss, weights)
        norm = np.linalg.norm([g.numpy() for own in gradients for g in own])
    return memory_growth(), float(norm)


def recomputing():
    rows = []
    for mode in ("auto", "compiled"):
        (kept, recomputed), norms = zip(*(fresh(measure_recomputing, mode, r) for r in (0, 1)))
        np.testing.assert_allclose(*norms, rtol=1e-4, err_msg="recompute_grad changed the gradient")
        rows.append([mode, kept, recomputed, recomputed / kept])
    header = ["mode", "without, MB", "with recompute_grad, MB", "fraction"]
    return table("Growth of peak memory in a network of 64 layers", header, rows)


def time_scans(lengths):
    """Return the seconds of the first and the second compiled gradient of a scan of each length."""
    import gradtape as gt

    @gt.grad
    def gradient(w, xs):
        return gt.sum(gt.scan(lambda h, x: (gt.tanh(h @ w + x), None), xs[0], xs)[0])

    def seconds(*arguments):
        start = time.perf_counter()
        gradient(*arguments).numpy()
        return time.perf_counter() - start

    rng = np.random.default_rng(0)
    w = normal(rng, 8, 8, scale=0.3)
    with gt.execution("compiled"):
        seconds(w, normal(rng, 3, 8))  # The compiler's own start-up belongs to no length.
        sequences = [normal(rng, length, 8) for length in lengths]
        return [(seconds(w, xs), seconds(w, xs)) for xs in sequences]


def scanning():
    lengths = [10, 1000, 100_000]
    rows = [
        [f"{length:,}", first - second, second]
        for length, (first, second) in zip(lengths, fresh(time_scans, lengths))
    ]
    return table("The gradient of a scan", ["length", "compiling, s", "running, s"], rows)


if __name__ == "__main__":
    sections = {f.__name__: f for f in (checker, derivatives, recomputing, scanning)}
    print_sections(__spec__.name, __doc__, sections)
