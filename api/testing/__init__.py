"""Check gradients against finite differences, with no step or tolerance to choose."""

from gradtape.testing.checker import check_gradients
from gradtape.testing.numerical import numerical_gradient
from gradtape.testing.report import GradientCheckError, Report

__all__ = ["check_gradients", "numerical_gradient", "GradientCheckError", "Report"]
