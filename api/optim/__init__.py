"""Optimizers. Their keywords, defaults and updates are PyTorch's."""

from gradtape.optim.adam import Adam
from gradtape.optim.optimizer import Optimizer
from gradtape.optim.sgd import SGD

__all__ = ["Adam", "Optimizer", "SGD"]
