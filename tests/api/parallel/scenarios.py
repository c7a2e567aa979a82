"""What the parallel tests run, on one device or on many. Each scenario returns what it saw."""

import re
import warnings
from pathlib import Path

import numpy as np

import gradtape as gt
from gradtape.tape.engine import sharded
from tests.support import counting, descend

ROWS, FEATURES, HIDDEN, CLASSES = 20, 6, 7, 3


def batch(seed, rows=ROWS):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, FEATURES)), rng.integers(0, CLASSES, rows)


class Network:
    def __init__(self, seed=0):
        rng = np.random.default_rng(seed)
        self.first = gt.Variable(rng.normal(size=(FEATURES, HIDDEN)), name="first")
        self.last = gt.Variable(rng.normal(size=(HIDDEN, CLASSES)), name="last")
        self.moments = [gt.Variable(np.full(HIDDEN, x), trainable=False) for x in (0.0, 1.0)]
        self.optimizer = gt.optim.SGD([self.first, self.last], lr=0.1, momentum=0.9)
        gt.random.seed(1)

    def loss(self, x, labels):
        self.hidden = gt.nn.batch_norm(x @ self.first, None, None, *self.moments)
        logits = gt.nn.dropout(self.hidden, 0.25) @ self.last
        return gt.mean(gt.nn.sparse_softmax_cross_entropy(logits, labels))

    def step(self, x, labels):
        return descend(self.optimizer, self.loss, x, labels)

    def state(self):
        return [v.numpy() for v in (self.first, self.last, *self.moments)]


def addresses(variable):
    shards = variable._value._source.addressable_shards
    return [shard.data.unsafe_buffer_pointer() for shard in shards]


def error_of(action):
    try:
        action()
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def train(decorate=lambda f: f, load=lambda seed: gt.parallel.shard(batch(seed))):
    network, losses = Network(), []
    step = decorate(network.step)
    for seed in range(4):
        loss = step(*load(seed))
        if gt.parallel.process_index() == 0:
            losses.append(loss.item())
    return {"losses": losses, "state": network.state()}


def plain():
    return train()


def decorated():
    return train(gt.function)


def own_rows():
    def load(seed):
        count, index = gt.parallel.process_count(), gt.parallel.process_index()
        rows = [np.split(x, count)[index] for x in batch(seed)]
        return gt.parallel.shard(rows, per_process=True)

    return train(load=load)


def hot_loop():
    network, places = Network(), []
    network.step(*gt.parallel.shard(batch(0)))
    with counting() as counts:
        for seed in range(4):
            network.optimizer.lr = 0.1 / (1 + seed)
            loss = network.step(*gt.parallel.shard(batch(seed)))
            loss.item()
            places.append(addresses(network.first))
    source = network.hidden._source
    texts = [e._lowered.compile().as_text() for e in sharded._executables.entries.values()]
    return {
        "counts": counts,
        "places": places,
        "rows": [range(ROWS)[shard.index[0]] for shard in source.addressable_shards],
        "shapes": set(re.findall(r"\w+\[([\d,]*)\]", " ".join(texts))),
        "collectives": set(re.findall(r" (all-[a-z-]+|collective-\w+)\(", " ".join(texts))),
    }


def accumulated():
    """Two tapes to a step, a loss that all read early, and a gradient that is read to clip it."""
    w = gt.Variable(np.ones(FEATURES))
    optimizer, seen = gt.optim.SGD([w], lr=0.1), []
    for step in range(2):
        total = gt.asarray(np.zeros(FEATURES))
        for part in range(2):
            x, _ = gt.parallel.shard(batch(2 * step + part))
            with gt.GradientTape() as tape:
                loss = gt.mean((x @ w) ** 2)
            total = total + tape.gradient(loss, w)
            seen.append(loss.item())
        optimizer.step([total / np.abs(total.numpy()).max()])
    return [seen, w.numpy()]


def uneven():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        x, _ = gt.parallel.shard(batch(0, rows=7))
    return {"mean": gt.mean(x, axis=0).numpy(), "warning": str([w.message for w in caught])}


def bad_label():
    network, (x, labels) = Network(), batch(0)
    before = network.state()
    labels[-1] = CLASSES
    error = error_of(lambda: network.step(*gt.parallel.shard((x, labels))))
    after = network.state()
    loss = network.step(*gt.parallel.shard(batch(0)))
    return {"error": error, "before": before, "after": after, "next": loss.item()}


def rows():
    x, _ = gt.parallel.shard(batch(0))
    doubled = 2 * x
    return {"gathered": gt.parallel.gather({"x": doubled}), "error": error_of(doubled.numpy)}


def one_process_alone():
    """Process 0 holds a result that the others drop, and computes by itself between steps."""
    first = gt.parallel.process_index() == 0
    w, seen = gt.Variable(np.ones(FEATURES)), []
    optimizer = gt.optim.SGD([w], lr=0.1)
    for x, _ in gt.parallel.shard([batch(0), batch(1)]):
        with gt.GradientTape() as tape:
            centre = gt.mean(x)
            loss = gt.mean((x @ w - centre) ** 2)
        centre = centre if first else None
        optimizer.step(tape.gradient(loss, [w]))
        if first:
            seen += [gt.sum(w * w).item(), centre + loss]
    return {"seen": [float(x) for x in seen], "w": w.numpy()}


def checkpoint():
    """Each process names a file of its own, to show which of them writes."""
    network, index = Network(), gt.parallel.process_index()
    nest = [network.first, network.last, network.moments, network.optimizer, gt.random.state]
    for seed in range(4):
        if seed == 2:
            gt.save(f"{index}.safetensors", nest)
            network.step(*gt.parallel.shard(batch(9)))
            gt.restore("0.safetensors", nest)
        network.step(*gt.parallel.shard(batch(seed)))
    files = [path.name for path in Path().glob("*.safetensors")]
    return {"state": network.state(), "files": files, "error": error_of(lambda: gt.save(".", nest))}


def mistakes():
    index = gt.parallel.process_index()

    def step(weights=0, seed=1, lr=0.1, data=0, early_read=False):
        network = Network(weights)
        network.optimizer.lr = lr
        gt.random.seed(seed)
        x, labels = gt.parallel.shard(batch(data))
        if early_read:
            gt.sum(x).item()
        network.step(x, labels)

    return {
        "weights": error_of(lambda: step(weights=index)),
        "seed": error_of(lambda: step(seed=index)),
        "lr": error_of(lambda: step(lr=0.1 + index)),
        "data": error_of(lambda: step(data=index)),
        "early_read": error_of(lambda: step(early_read=index == 0)),
        "barrier": error_of(gt.parallel.barrier if index else step),
        "shapes": error_of(
            lambda: gt.parallel.shard(np.ones(2 + 2 * index), per_process=True).sum().item()
        ),
        "uneven": error_of(lambda: gt.parallel.shard(np.ones(3), per_process=True)),
        "none": error_of(step),
    }
