"""What tests of the engine and of the project as a whole have in common."""

import subprocess
import sys
import textwrap
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import jax
import numpy as np

import gradtape as gt

ROOT = Path(__file__).parents[1]
SOURCE_FOLDERS = [ROOT / name for name in ("api", "gradients", "ops", "tape")]


def output_of(*command, cwd=None, env=None):
    """Run a command that must succeed, and return what it printed."""
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def in_fresh_process(source, env=None):
    """Run Python code in a new interpreter, and return what it printed."""
    return output_of(sys.executable, "-c", textwrap.dedent(source), env=env)


@contextmanager
def counting():
    """Give a counter that says, after the block, what ran and was compiled inside it."""
    gt.sync()
    counts, before = Counter(), gt.stats()
    yield counts
    gt.sync()
    after = gt.stats()
    for name in ("cold_runs", "compiled_runs", "compilations"):
        counts[name] = getattr(after, name) - getattr(before, name)


def descend(optimizer, loss_of, *args):
    """Take one plain training step, and return its loss, unread."""
    with gt.GradientTape() as tape:
        loss = loss_of(*args)
    optimizer.step(tape.gradient(loss, optimizer.variables))
    return loss


def assert_nests_close(ours, theirs, rtol=1e-10):
    """Compare two nests of arrays: their structure, then each leaf's shape, dtype and values."""
    assert jax.tree.structure(ours) == jax.tree.structure(theirs)
    for y, expected in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs)):
        np.testing.assert_allclose(
            np.asarray(y), np.asarray(expected), rtol, rtol / 100, strict=True
        )
