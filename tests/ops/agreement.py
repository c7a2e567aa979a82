"""Compare one call with NumPy's, exactly in shape and dtype."""

import jax
import numpy as np

import gradtape as gt


def assert_like_numpy(name, *args, **kwargs):
    """`name` is a function's path in both libraries: "sum", or "fft.rfft"."""
    ours, theirs = gt, np
    for part in name.split("."):
        ours, theirs = getattr(ours, part), getattr(theirs, part)
    results = [jax.tree.leaves(f(*args, **kwargs)) for f in (ours, theirs)]
    for y, expected in zip(*results, strict=True):
        y, expected = y.numpy(), np.asarray(expected)
        assert (y.shape, y.dtype) == (expected.shape, expected.dtype)
        tolerance = 100 * np.finfo(y.dtype).eps if y.dtype.kind in "fc" else 0
        np.testing.assert_allclose(y, expected, rtol=tolerance, atol=tolerance)
