"""Optimizers. Their keywords, defaults and updates are PyTorch's."""

from gradtape.optim.adam import Adam, AdamW
from gradtape.optim.clipping import clip_by_global_norm, global_norm
from gradtape.optim.optax_adapter import Optax
from gradtape.optim.optimizer import Optimizer
from gradtape.optim.schedules import cosine_schedule, linear_schedule, step_schedule
from gradtape.optim.sgd import SGD

__all__ = [
    "Optimizer", "SGD", "Adam", "AdamW", "Optax",
    "global_norm", "clip_by_global_norm",
    "linear_schedule", "cosine_schedule", "step_schedule",
]  # fmt: skip
