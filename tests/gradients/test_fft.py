"""The bins of a real transform that have no mirror image, and signals that are not used."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gradtape as gt

pytestmark = pytest.mark.usefixtures("mode")


@pytest.mark.parametrize("n", [1, 2, 5, 6])
def test_real_transforms_have_the_gradients_of_their_matrices(n):
    rng = np.random.default_rng(n)
    signal, spectrum = rng.normal(size=n), rng.normal(size=(n // 2 + 1, 2)) @ [1, 1j]
    forward = gt.grad(lambda x: gt.real(gt.vdot(spectrum, gt.fft.rfft(x))))(signal)
    backward = gt.grad(lambda z: gt.fft.irfft(z, n) @ signal)(spectrum)
    assert_allclose(forward, (np.fft.rfft(np.eye(n)) @ spectrum.conj()).real, atol=1e-14)
    # NumPy ignores the imaginary parts at zero and at the Nyquist frequency.
    real, imaginary = (np.fft.irfft(unit * np.eye(len(spectrum)), n) @ signal for unit in (1, 1j))
    assert_allclose(backward, real + 1j * imaginary, atol=1e-14)


@pytest.mark.parametrize("transform", [gt.fft.fft, gt.fft.ifft, gt.fft.rfft, gt.fft.irfft])
def test_an_unused_signal_contributes_nothing(transform):
    gradient = gt.grad(lambda x: gt.sum(gt.real(transform(gt.sqrt(x))[0]) ** 2))
    x = np.array([[1.0, 4, 9], [0, -1, np.inf]])
    whole, alone = gradient(x).numpy(), gradient(x[:1]).numpy()
    assert_allclose(whole[:1], alone, rtol=1e-14, equal_nan=False)
    assert_array_equal(whole[1], 0)
