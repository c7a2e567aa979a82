"""Gradients of `gradtape.ops.random`."""
