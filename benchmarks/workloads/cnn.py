"""A small convolutional network on 28 x 28 images, trained with Adam on cross-entropy."""

import itertools

import numpy as np

from benchmarks.workloads.steps import gradtape_step, jax_step, torch_step


class CNN:
    batch = 64
    steps = 300

    def initial(self, rng):
        weights = []
        for *inputs, outputs in [(3, 3, 1, 16), (3, 3, 16, 32), (7 * 7 * 32, 10)]:
            weights += [
                rng.normal(0, np.prod(inputs) ** -0.5, (*inputs, outputs)),
                np.zeros(outputs),
            ]
        return [w.astype(np.float32) for w in weights]

    def batches(self, rng):
        patterns = rng.normal(0, 0.1, (10, 28, 28, 1))
        labels = rng.integers(0, 10, (32, self.batch))
        images = (patterns[labels] + rng.normal(size=(*labels.shape, 28, 28, 1))).astype(np.float32)
        return itertools.cycle(zip(images, labels))

    def gradtape(self, weights):
        import gradtape as gt

        def loss(p, x, labels):
            for w, b in (p[0:2], p[2:4]):
                x = gt.nn.max_pool2d(gt.nn.relu(gt.nn.conv2d(x, w) + b), 2)
            logits = x.reshape(self.batch, -1) @ p[4] + p[5]
            return gt.mean(gt.nn.sparse_softmax_cross_entropy(logits, labels))

        return gradtape_step(loss, weights, "Adam", 1e-3)

    def torch(self, weights):
        import torch
        from torch.nn import functional

        def loss(p, x, labels):
            # Images and filters are channels-last in memory, which is PyTorch's fastest layout.
            x = torch.from_numpy(x).permute(0, 3, 1, 2)
            for w, b in (p[0:2], p[2:4]):
                x = functional.conv2d(x, w.permute(0, 3, 1, 2), b, padding=1)
                x = functional.max_pool2d(x.relu_(), 2)
            logits = torch.addmm(p[5], x.permute(0, 2, 3, 1).flatten(1), p[4])
            return functional.cross_entropy(logits, torch.from_numpy(labels))

        weights = [np.moveaxis(w, 3, 0).copy() if w.ndim == 4 else w for w in weights]
        return torch_step(loss, weights, "Adam", 1e-3)

    def jax_jit(self, weights):
        import jax

        def loss(p, x, labels):
            for w, b in (p[0:2], p[2:4]):
                layouts, window = ("NHWC", "HWIO", "NHWC"), (1, 2, 2, 1)
                x = jax.lax.conv_general_dilated(x, w, (1, 1), "SAME", dimension_numbers=layouts)
                x = jax.nn.relu(x + b)
                x = jax.lax.reduce_window(x, -np.inf, jax.lax.max, window, window, "VALID")
            log_probabilities = jax.nn.log_softmax(x.reshape(self.batch, -1) @ p[4] + p[5])
            return -(log_probabilities * jax.nn.one_hot(labels, 10)).sum(-1).mean()

        return jax_step(loss, weights, "Adam", 1e-3)
