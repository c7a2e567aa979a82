"""Discrete Fourier transforms."""

from gradtape.ops.fft.surface import *
