"""What each way of writing a step costs, and what an op costs."""

import time

import numpy as np

import gradtape as gt
from benchmarks.measure import warm_milliseconds
from benchmarks.process import fresh, watch_memory
from benchmarks.tables import print_sections, table
from benchmarks.workloads import WORKLOADS
from benchmarks.workloads.steps import gradtape_step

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


if __name__ == "__main__":
    print_sections(__spec__.name, __doc__, {f.__name__: f for f in (interfaces, scaling)})
