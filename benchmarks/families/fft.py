"""Fourier transforms. Each case ends in real numbers, as a loss needs."""

import torch

import gradtape as gt
from benchmarks.families import Case, normal


def case(name, function, small, large):
    return Case(
        name,
        lambda x: function(gt.fft, x),
        lambda x: function(torch.fft, x),
        normal(small),
        normal(large),
    )


CASES = [
    case("fft", lambda fft, x: fft.fft(x).real, (8, 64), (512, 1024)),
    case("fft, leading axis", lambda fft, x: fft.fft(x, None, 0).real, (64, 8), (1024, 512)),
    case("rfft and irfft", lambda fft, x: fft.irfft(fft.rfft(x)), (8, 64), (512, 1024)),
    case("rfft of a vector", lambda fft, x: fft.rfft(x).real, (256,), (1 << 18,)),
    case("rfft2 and irfft2", lambda fft, x: fft.irfft2(fft.rfft2(x)), (16, 16), (512, 512)),
]
