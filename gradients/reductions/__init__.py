"""Gradients of `gradtape.ops.reductions`."""

from gradtape.gradients.reductions import basic, interpolation, norms, scans
