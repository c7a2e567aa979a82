"""A training run that resumes from its checkpoint. As a script, it goes on until it is killed."""

import sys
from pathlib import Path

import numpy as np

import gradtape as gt


class Network(gt.nn.Module):
    def __init__(self):
        self.w = [gt.Variable(gt.random.normal(shape)) for shape in ((4, 8), (8,))]

    def forward(self, x):
        return gt.tanh(x @ self.w[0]) @ self.w[1]


def train(path, mode, steps):
    """Train until `steps`, and return the weights. Without a path, nothing is saved."""
    gt.random.seed(0)
    model = Network()
    optimizer = gt.optim.Adam(model, lr=0.01)
    run = {"model": model, "optimizer": optimizer, "random": gt.random.state, "step": 0}
    if path and path.exists():
        run = gt.restore(path, run)
    with gt.execution(mode):
        while run["step"] < steps:
            with gt.GradientTape() as tape:
                x = gt.random.normal((16, 4))
                loss = gt.mean((model(x) - gt.sin(x[:, 0])) ** 2)
            optimizer.step(tape.gradient(loss, optimizer.variables))
            optimizer.lr = 0.01 / (1 + run["step"] / 100)
            run["step"] += 1
            if path and run["step"] % 2 == 0:
                gt.save(path, run)
                print(run["step"], flush=True)
    return [v.numpy() for v in model.variables()]


if __name__ == "__main__":
    train(Path(sys.argv[1]), sys.argv[2], np.inf)
