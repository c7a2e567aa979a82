"""A causal transformer that predicts the next token, trained with Adam."""

import itertools

import numpy as np

from benchmarks.workloads.steps import gradtape_step, jax_step, torch_step


class Transformer:
    layers, width, heads, length, vocabulary, batch = 2, 128, 4, 64, 512, 16
    steps = 100

    def initial(self, rng):
        def dense(inputs, outputs):
            return [rng.normal(0, inputs**-0.5, (inputs, outputs)), np.zeros(outputs)]

        n = self.width
        norm = [np.ones(n), np.zeros(n)]
        weights = [rng.normal(0, 0.1, (rows, n)) for rows in (self.vocabulary, self.length)]
        for _ in range(self.layers):
            weights += norm + dense(n, 3 * n) + dense(n, n)
            weights += norm + dense(n, 4 * n) + dense(4 * n, n)
        return [w.astype(np.float32) for w in weights + norm + dense(n, self.vocabulary)]

    def batches(self, rng):
        moves = rng.integers(1, 4, (32, self.batch, self.length + 1))
        moves[..., 0] = rng.integers(0, self.vocabulary, moves.shape[:2])
        texts = moves.cumsum(-1) % self.vocabulary
        return itertools.cycle([(text[:, :-1].copy(), text[:, 1:].copy()) for text in texts])

    def logits(self, p, embedded, dense, norm, gelu, attend):
        """The model, in terms of each library's own layers."""
        pairs = zip(p[2::2], p[3::2])
        x = embedded + p[1]
        for _ in range(self.layers):
            qkv = dense(norm(x, *next(pairs)), *next(pairs))
            mixed = attend(qkv.reshape(self.batch, self.length, 3, self.heads, -1))
            x = x + dense(mixed.reshape(x.shape), *next(pairs))
            x = x + dense(gelu(dense(norm(x, *next(pairs)), *next(pairs))), *next(pairs))
        return dense(norm(x, *next(pairs)), *next(pairs))

    def gradtape(self, weights):
        import gradtape as gt

        def dense(x, w, b):
            return x @ w + b

        def attend(qkv):
            return gt.nn.attention(*gt.unstack(qkv, axis=2), causal=True)

        def loss(p, tokens, labels):
            x = gt.nn.embedding(p[0], tokens)
            logits = self.logits(p, x, dense, gt.nn.layer_norm, gt.nn.gelu, attend)
            return gt.mean(gt.nn.sparse_softmax_cross_entropy(logits, labels))

        return gradtape_step(loss, weights, "Adam", 1e-3)

    def torch(self, weights):
        import torch
        from torch.nn import functional

        def dense(x, w, b):
            return torch.addmm(b, x.flatten(0, 1), w).unflatten(0, x.shape[:2])

        def norm(x, scale, bias):
            return functional.layer_norm(x, scale.shape, scale, bias)

        def attend(qkv):
            q, k, v = (x.transpose(1, 2) for x in qkv.unbind(2))
            return functional.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2)

        def loss(p, tokens, labels):
            x = functional.embedding(torch.from_numpy(tokens), p[0])
            logits = self.logits(p, x, dense, norm, functional.gelu, attend)
            return functional.cross_entropy(logits.flatten(0, 1), torch.from_numpy(labels).ravel())

        return torch_step(loss, weights, "Adam", 1e-3)

    def jax_jit(self, weights):
        import jax

        def dense(x, w, b):
            return (x.reshape(-1, len(w)) @ w + b).reshape(*x.shape[:-1], -1)

        def norm(x, scale, bias):
            return jax.nn.standardize(x, epsilon=1e-5) * scale + bias

        def gelu(x):
            return jax.nn.gelu(x, approximate=False)

        def attend(qkv):
            return jax.nn.dot_product_attention(*jax.numpy.unstack(qkv, axis=2), is_causal=True)

        def loss(p, tokens, labels):
            logits = self.logits(p, p[0][tokens], dense, norm, gelu, attend)
            chosen = jax.numpy.take_along_axis(logits, labels[..., None], -1)
            return jax.nn.logsumexp(logits, -1).mean() - chosen.mean()

        return jax_step(loss, weights, "Adam", 1e-3)
