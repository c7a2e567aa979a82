"""Derivatives of elementwise functions at chosen points, for the tests of hard points."""

import numpy as np

import gradtape as gt

LOUD = object()
"""Stands for a derivative that may be NaN or infinite, but must not be finite."""


def one_program():
    """Open a tape that watches nothing. Only an outermost tape flushes, so less is compiled."""
    return gt.GradientTape()


def derivative(f, *arguments):
    """Differentiate the sum of `f` by these arguments in turn."""
    for index in arguments:
        f = gt.grad(lambda *xs, f=f: gt.sum(f(*xs)), index)
    return f


def check(cases, dtype=np.float64):
    """Check `name: (f, point, by which arguments, expected)`, all in one program."""
    with one_program():
        results = [
            derivative(f, *arguments)(*[np.array(x, dtype) for x in point])
            for f, point, arguments, _ in cases.values()
        ]
    tolerance = 100 * np.finfo(dtype).eps
    for (name, (*_, expected)), result in zip(cases.items(), results):
        assert result.dtype == dtype, name
        if expected is LOUD:
            assert not np.isfinite(result.numpy()).any(), name
        else:
            np.testing.assert_allclose(result, expected, rtol=tolerance, err_msg=name)
