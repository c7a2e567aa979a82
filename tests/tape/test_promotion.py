"""Dtypes follow NumPy 2, except that integers and NumPy's float scalars never widen a float."""

import itertools

import numpy as np
import pytest

import gradtape as gt

DTYPES = ["?", "u1", "i1", "i4", "i8", "f2", "f4", "f8", "c8", "c16"]


def test_pairs_of_tensors():
    for a, b in itertools.product(map(np.dtype, DTYPES), repeat=2):
        inexact = [dtype for dtype in (a, b) if dtype.kind in "fc"]
        expected = np.result_type(*(inexact or (a, b)))
        assert (gt.ones(2, a) * gt.ones(2, b)).dtype == expected, (a, b)


@pytest.mark.parametrize("scalar", [True, 2, 2.0, 2j])
def test_python_scalars_are_weak(scalar):
    for dtype in DTYPES:
        assert (gt.ones(2, dtype) * scalar).dtype == (np.ones(2, dtype) * scalar).dtype, dtype


def test_numpys_float_scalars_are_weak_too(mode):
    x = gt.asarray(np.ones(2, np.float32))
    assert (x / np.sqrt(4)).numpy().dtype == (np.sqrt(4) * x).numpy().dtype == np.float32


def test_float64_stays_float64(mode):
    assert gt.asarray(3.0).dtype == np.float64
    assert (gt.asarray(1.0) + 1e-15).item() == 1 + 1e-15
    assert (gt.asarray(2**53) + 1).item() == 2**53 + 1


def test_stats_names_the_op_at_which_float32_widens():
    gt.sync()
    gt.exp(gt.sin(np.ones(2, np.float32)) * np.ones(2)).numpy()
    assert "float32 widens at Mul" in str(gt.stats().recent[-1])
