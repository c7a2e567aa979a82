"""The transforms' lengths, norms, dtypes and errors."""

import itertools

import jax.numpy as jnp
import numpy as np
import pytest

import gradtape as gt
from gradtape.ops.fft import primitives
from tests.ops.agreement import assert_like_numpy

X = np.random.default_rng(0).normal(size=(2, 3, 4, 5))


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
def test_every_length_and_norm(name):
    x = X[0, 0] + 1j * X[1, 0] if name in ("irfft", "hfft") else X[0, 0]
    for n, norm in itertools.product([None, 1, 2, 3, 8, 11], ["backward", "ortho", "forward"]):
        assert_like_numpy(f"fft.{name}", x, n, norm=norm)


def test_four_axes_and_empty_batches(mode):
    assert_like_numpy("fft.rfftn", X)
    assert_like_numpy("fft.irfftn", X * (1 + 2j), (3, -1, 2, 7), (1, 3, 0, 2))
    assert_like_numpy("fft.rfft", np.ones((0, 4)))


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("fft", [[True, False]]),
        ("fft", [np.int8([1, 2, 3])]),
        ("rfft", [np.float16([1, 2, 3])]),
        ("fft", [np.ones(0), 3]),
        ("fftshift", [np.ones((0, 3))]),
        ("ifftshift", [X, (1, 3)]),
        ("fftfreq", [5]),
    ],
)
def test_other_forms_of_arguments(name, args):
    assert_like_numpy(f"fft.{name}", *args)


def test_a_transform_over_no_axes_changes_nothing():
    np.testing.assert_array_equal(gt.fft.fftn(X, axes=()), X)


def test_lengths_without_axes_are_those_of_the_last_axes():
    np.testing.assert_allclose(gt.fft.fftn(X, (3, 6)), np.fft.fftn(X, (3, 6), (2, 3)))


@pytest.mark.parametrize("n", [8, 9])
def test_the_inverse_real_transform_off_the_cpu_ignores_what_numpy_ignores(n, monkeypatch):
    monkeypatch.setattr(primitives.backend, "on_cpu", lambda: False)
    spectrum = (X[0, 0] + 1j * X[1, 0]).astype(np.complex64)
    signal = primitives.IRFFT.compute(jnp, spectrum, (4, n), (0, 1), "ortho")
    np.testing.assert_allclose(signal, np.fft.irfft2(spectrum, (4, n), norm="ortho"), atol=1e-6)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: gt.fft.fft(X, 0), ValueError, "fft: the signal would have length 0"),
        (lambda: gt.fft.fft(X, -1), ValueError, "fft: the signal would have length -1"),
        (lambda: gt.fft.irfft([1.0]), ValueError, "irfft: the signal would have length 0"),
        (lambda: gt.fft.fft(X, 2.5), TypeError, "fft: the length"),
        (lambda: gt.fft.fft(1.0), ValueError, "fft: axis -1 is out of range"),
        (lambda: gt.fft.hfft(X, norm="none"), ValueError, "hfft: norm is 'none'"),
        (lambda: gt.fft.rfft(X * 1j), TypeError, "RFFTND: .* not complex128"),
        (lambda: gt.fft.fft2(X, (4,)), ValueError, "fft2: .* one length for each"),
        (lambda: gt.fft.fftn(X, axes=(0, 0)), ValueError, "fftn: .* repeats an axis"),
        (lambda: gt.fft.fft(X, out=X), TypeError, "'out'"),
        (lambda: gt.fft.fftfreq(2.5), ValueError, "fftfreq: n is 2.5"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()
