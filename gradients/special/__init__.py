"""Gradients of `gradtape.ops.special`."""
