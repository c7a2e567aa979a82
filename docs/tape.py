"""Draw the picture of a tape that the README shows: `python docs/tape.py`."""

from pathlib import Path

import numpy as np

import gradtape as gt

PATH = Path(__file__).with_suffix(".svg")


def drawing():
    """Run a small recurrent network for 100 steps, and draw its tape."""
    rng = np.random.default_rng(0)
    w = gt.Variable(rng.normal(0, 0.25, (16, 16)), name="w")
    h = gt.Variable(rng.normal(size=16), name="h0")
    with gt.GradientTape() as tape:
        for x in rng.normal(size=(100, 16)):
            h = gt.tanh(w @ h + x)
        loss = gt.sum(h)
    return tape.draw(gradients=loss)


if __name__ == "__main__":
    drawing().save(PATH)
