"""What each way of writing a step costs, what an op costs, and what the machine can do."""

import time
import timeit
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from os import sched_getaffinity

import jax
import numpy as np

import gradtape as gt
from benchmarks.measure import warm_milliseconds
from benchmarks.process import fresh, watch_memory
from benchmarks.tables import print_sections, table
from benchmarks.workloads import WORKLOADS
from benchmarks.workloads.steps import gradtape_step
from benchmarks.workloads.workload import normal

MLP = WORKLOADS["small-mlp"]


def mlp_loss(p, x, labels):
    for w, b in zip(p[:-2:2], p[1::2]):
        x = gt.nn.relu(x @ w + b)
    return gt.mean(gt.nn.sparse_softmax_cross_entropy(x @ p[-2] + p[-1], labels))


def with_tape(weights):
    return MLP.gradtape(weights).eager


def with_grad(weights):
    variables = [gt.Variable(w) for w in weights]
    optimizer = gt.optim.Adam(variables, lr=MLP.lr)
    loss_and_gradients = gt.value_and_grad(mlp_loss)

    def step(x, labels):
        loss, gradients = loss_and_gradients(variables, x, labels)
        optimizer.step(gradients)
        return loss

    return step


def with_modules(weights):
    first, second, last = (gt.nn.Linear(*w.shape) for w in weights[::2])
    model = gt.nn.Sequential(first, gt.nn.relu, second, gt.nn.relu, last)
    variables = model.variables()
    for variable, w in zip(variables, weights, strict=True):
        variable.assign(w)
    optimizer = gt.optim.Adam(variables, lr=MLP.lr)

    def step(x, labels):
        with gt.GradientTape() as tape:
            loss = gt.mean(gt.nn.sparse_softmax_cross_entropy(model(x), labels))
        optimizer.step(tape.gradient(loss, variables))
        return loss

    return step


def with_numpy(weights):
    def loss(p, x, labels):
        for w, b in zip(p[:-2:2], p[1::2]):
            x = np.maximum(np.add(np.matmul(x, w), b), 0)
        logits = np.dot(x, p[-2]) + p[-1]
        logits = logits - np.max(logits, axis=1, keepdims=True)
        chosen = np.take_along_axis(logits, labels[:, None], axis=1)
        return np.mean(np.log(np.sum(np.exp(logits), axis=1, keepdims=True)) - chosen)

    return gradtape_step(loss, weights, MLP.optimizer, MLP.lr).eager


INTERFACES = {
    "a tape": with_tape,
    "gt.grad": with_grad,
    "modules": with_modules,
    "NumPy's functions": with_numpy,
}


def time_interface(name):
    """Return the second step's loss, and the milliseconds of a plain and of a decorated step."""
    rng = np.random.default_rng(0)
    weights, batches = MLP.initial(rng), MLP.batches(rng)
    step = INTERFACES[name](weights)
    losses = [float(step(*next(batches))) for _ in range(2)]
    forms = {"gradtape": step, "gt_function": gt.function(step)}
    return losses[1], [warm_milliseconds(f, batches, form, 1.0) for form, f in forms.items()]


def interfaces():
    losses, times = zip(*(fresh(time_interface, name) for name in INTERFACES))
    np.testing.assert_allclose(losses, losses[0], rtol=1e-4, err_msg="the losses differ")
    rows = [[name, *own] for name, own in zip(INTERFACES, times)]
    return table("The small MLP's step", ["through", "plain, ms", "under gt.function, ms"], rows)


def measure_chain(ops):
    """Return the seconds and MB that a chain of `ops` and its gradient take, the first time."""

    def differentiate(ops):
        w = gt.Variable(np.full(4, 0.01))
        with gt.GradientTape() as tape:
            x = gt.ones(4)
            for _ in range(ops // 2):
                x = gt.sin(x) + w
        return tape.gradient(x, w).numpy()

    differentiate(10)  # What happens once in a process is no op's cost.
    memory_growth, start = watch_memory(), time.perf_counter()
    differentiate(ops)
    return time.perf_counter() - start, memory_growth()


def scaling():
    rows = []
    for ops in (10**3, 10**4, 10**5, 10**6):
        seconds, megabytes = fresh(measure_chain, ops)
        rows.append([f"{ops:,}", 1e6 * seconds / ops, 2**20 * megabytes / ops])
    header = ["forward ops", "microseconds per op", "bytes per op"]
    return table("A chain of small ops and its gradient, run once", header, rows)


def _best_seconds(f):
    return min(timeit.repeat(f, number=1, repeat=8))


def machine():
    rng, n = np.random.default_rng(0), 2048
    a = normal(rng, n, n)
    on_device, matmul = jax.numpy.asarray(a), jax.jit(jax.numpy.matmul)
    by_xla = _best_seconds(lambda: matmul(on_device, on_device).block_until_ready())
    by_numpy = _best_seconds(partial(np.matmul, a, a))

    # Far larger than any cache. NumPy releases the GIL, so each core streams its own part.
    cores = len(sched_getaffinity(0))
    large = np.ones(2**28, np.float32)
    parts = np.array_split(large, cores)
    with ThreadPoolExecutor(cores) as pool:
        reading = _best_seconds(lambda: list(pool.map(np.max, parts)))
        updating = _best_seconds(lambda: list(pool.map(lambda x: np.negative(x, out=x), parts)))
    rows = [
        ["float32 matmul in XLA, GFLOP/s", 2 * n**3 / by_xla / 1e9],
        ["float32 matmul in NumPy, GFLOP/s", 2 * n**3 / by_numpy / 1e9],
        ["reading memory, GB/s", large.nbytes / reading / 1e9],
        ["updating memory in place, GB/s read and written", 2 * large.nbytes / updating / 1e9],
    ]
    return table(f"This machine's limits, on {cores} cores", ["limit", "best of 8"], rows)


if __name__ == "__main__":
    print_sections(__spec__.name, __doc__, {f.__name__: f for f in (interfaces, scaling, machine)})
