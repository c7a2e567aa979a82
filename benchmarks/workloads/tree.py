"""A recursive network over a new random tree at every step: never the same program twice."""

from benchmarks.workloads.workload import Workload, normal

WIDTH = 32
WORDS = 100


def random_tree(rng, leaves):
    if leaves == 1:
        return int(rng.integers(WORDS))
    left = int(rng.integers(1, leaves))
    return random_tree(rng, left), random_tree(rng, leaves - left)


class Tree(Workload):
    optimizer, lr = "SGD", 0.01

    def initial(self, rng):
        shapes = [(WORDS, WIDTH), (2 * WIDTH, WIDTH), (WIDTH,), (WIDTH,)]
        return [normal(rng, *shape, scale=0.12) for shape in shapes]

    def batches(self, rng):
        while True:
            yield random_tree(rng, int(rng.integers(20, 41))), float(rng.normal())

    def loss(self, lib, p, tree, target):
        table, w, b, readout = p

        def encode(node):
            if isinstance(node, int):
                return lib.row(table, node)
            children = lib.concatenate([encode(node[0]), encode(node[1])], 0)
            return lib.tanh(lib.vecmat(children, w) + b)

        return (lib.sum(encode(tree) * readout) - target) ** 2
