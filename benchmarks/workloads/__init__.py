"""The training steps that are timed.

A workload has `initial()` weights, `batches()`, a limit on the `steps` to time, and one method per
library. That method takes the weights and returns a `Step`.
"""

from benchmarks.workloads.embedding import Embedding
from benchmarks.workloads.fitting import CurveFit, Mixture
from benchmarks.workloads.graph import Graph
from benchmarks.workloads.in_tensorflow import CNN, Transformer
from benchmarks.workloads.mlp import MLP
from benchmarks.workloads.pendulum import Pendulum
from benchmarks.workloads.pinn import PINN
from benchmarks.workloads.recurrent import LSTM, Sequences
from benchmarks.workloads.resnet import ResNet
from benchmarks.workloads.solver import Solver
from benchmarks.workloads.tree import Tree
from benchmarks.workloads.vae import VAE

FIXED = {
    "pendulum": Pendulum(),
    "small-mlp": MLP((64, 128, 128, 10), batch=32),
    "wide-mlp": MLP((784, 1024, 1024, 10), batch=256),
    "cnn": CNN(),
    "lstm": LSTM(),
    "transformer": Transformer(),
    "embedding": Embedding(),
    "curve-fit": CurveFit(),
    "mixture": Mixture(),
    "resnet": ResNet(),
    "vae": VAE(),
    "graph": Graph(),
    "pinn": PINN(),
}
"""The workloads that run the same program at every step, and so can be compiled ahead."""

WORKLOADS = FIXED | {"tree": Tree(), "solver": Solver(), "sequences": Sequences()}
