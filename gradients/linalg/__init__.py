"""Gradients of `gradtape.ops.linalg`."""
