"""Ratings as dot products of rows of two large tables. A step touches few of the rows."""

import itertools

from benchmarks.workloads.steps import jax_updates
from benchmarks.workloads.workload import Workload, normal


def rating_loss(lib, user_rows, item_rows, ratings):
    return lib.mean((lib.sum(user_rows * item_rows, 1) - ratings) ** 2)


class Embedding(Workload):
    rows, width, batch = 200_000, 64, 512
    optimizer, lr = "SGD", 10.0

    def initial(self, rng):
        return [normal(rng, self.rows, self.width, scale=0.1) for _ in range(2)]

    def batches(self, rng):
        ids = rng.integers(0, self.rows, (512, 2, self.batch))
        ids[..., :64] %= 100  # Some users and items are popular, so rows repeat within a batch.
        return itertools.cycle([(*pair, normal(rng, self.batch)) for pair in ids])

    def loss(self, lib, p, users, items, ratings):
        return rating_loss(lib, lib.embedding(p[0], users), lib.embedding(p[1], items), ratings)

    def torch(self, weights):
        return super().torch(weights, fused=False)  # The fused SGD refuses sparse gradients.

    def jax_jit(self, weights):
        """JAX has no sparse gradients, so this differentiates by the rows, and updates those."""
        import jax

        def update(tables, users, items, ratings):
            rows = tables[0][users], tables[1][items]
            loss, gradients = jax.value_and_grad(rating_loss, (1, 2))(jax.numpy, *rows, ratings)
            changes = zip(tables, (users, items), gradients)
            return loss, [table.at[ids].add(-self.lr * g) for table, ids, g in changes]

        return jax_updates([jax.numpy.array(w) for w in weights], update, update)
