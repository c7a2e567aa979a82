"""The training steps that are timed.

A workload has `initial()` weights, `batches()`, a count of `steps` to time, and one method per
library. That method takes the weights and returns the step: NumPy batch in, Python float out.
"""

from benchmarks.workloads.cnn import CNN
from benchmarks.workloads.mlp import MLP
from benchmarks.workloads.pendulum import Pendulum
from benchmarks.workloads.transformer import Transformer
from benchmarks.workloads.tree import Tree

WORKLOADS = {
    "pendulum": Pendulum(),
    "small-mlp": MLP([64, 128, 128, 10], batch=32, steps=3000),
    "wide-mlp": MLP([784, 1024, 1024, 10], batch=256, steps=150),
    "cnn": CNN(),
    "transformer": Transformer(),
    "tree": Tree(),
}
