"""Recover the initial state of Burgers' equation from a later one.

The solver is an ordinary spectral one for `u_t + u u_x = viscosity u_xx` on a periodic line. The
gradient runs back through every time step and every FFT, in place of a hand-derived adjoint.
Diffusion erases fine detail, so the longer the run, the less of it can be recovered.
"""

import numpy as np
from scipy.optimize import minimize

import gradtape as gt

POINTS, VISCOSITY, DT, STEPS = 64, 0.01, 0.02, 15
GRID = np.linspace(0, 2 * np.pi, POINTS, endpoint=False)
WAVENUMBERS = np.fft.rfftfreq(POINTS, 1 / POINTS)
# Squaring doubles wavenumbers. Dropping the top third keeps those from folding back.
DERIVATIVE = np.where(WAVENUMBERS < POINTS / 3, 1j * WAVENUMBERS, 0)
DECAY = np.exp(-VISCOSITY * WAVENUMBERS**2 * DT)


def advection(spectrum):
    return -DERIVATIVE * gt.fft.rfft(gt.fft.irfft(spectrum) ** 2 / 2)


def solve(u):
    """Step forward by Heun's method. Diffusion is exact: each mode just decays."""
    spectrum = gt.fft.rfft(u)
    for _ in range(STEPS):
        slope = advection(spectrum)
        predicted = DECAY * (spectrum + DT * slope)
        spectrum = DECAY * (spectrum + DT / 2 * slope) + DT / 2 * advection(predicted)
    return gt.fft.irfft(spectrum)


def misfit(initial, observed):
    return gt.sum((solve(initial) - observed) ** 2)


def recover(observed):
    """Return the initial state that leads to `observed`, starting the search from rest."""
    objective = gt.value_and_grad(misfit)
    return minimize(objective, np.zeros(POINTS), args=(observed,), jac=True, method="L-BFGS-B").x


if __name__ == "__main__":
    initial = np.sin(GRID) + np.cos(2 * GRID) / 2
    observed = solve(initial)
    print(f"the state changed by up to {gt.max(gt.abs(observed - initial)):.4f}")
    print(f"the initial state is recovered to {np.max(np.abs(recover(observed) - initial)):.4f}")
