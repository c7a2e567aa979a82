"""Fit a Gaussian process by maximising its marginal likelihood with SciPy.

The likelihood is written as it would be in NumPy. `gt.value_and_grad` turns it into what
`scipy.optimize.minimize` asks for, and its tensors go to SciPy as they are.
"""

import numpy as np
from scipy.optimize import minimize

import gradtape as gt

NOISE = 0.1


def observations(count=80):
    """Return noisy samples of a smooth curve."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, count)
    return x, np.sin(2 * x) + x / 2 + NOISE * rng.standard_normal(count)


def negative_log_likelihood(log_parameters, x, y):
    """The parameters are fitted as logarithms, which keeps them positive."""
    amplitude, length, noise = gt.exp(log_parameters)
    distances = (x[:, None] - x) / length
    covariance = amplitude**2 * gt.exp(-(distances**2) / 2) + noise**2 * gt.eye(len(x))
    factor = gt.linalg.cholesky(covariance)
    whitened = gt.linalg.solve_triangular(factor, y, lower=True)
    log_determinant = 2 * gt.sum(gt.log(gt.diag(factor)))
    return (whitened @ whitened + log_determinant + len(x) * np.log(2 * np.pi)) / 2


def fit(x, y):
    """Return the amplitude, the length scale and the noise that explain the data best."""
    objective = gt.value_and_grad(negative_log_likelihood)
    result = minimize(objective, np.zeros(3), args=(x, y), jac=True, method="L-BFGS-B")
    return np.exp(result.x)


if __name__ == "__main__":
    amplitude, length, noise = fit(*observations())
    print(f"amplitude {amplitude:.3f}, length scale {length:.3f}")
    print(f"noise {noise:.3f} (the data's is {NOISE})")
