"""The examples run, and do what they say."""

import re
import runpy
from pathlib import Path

import gradtape as gt

EXAMPLES = Path(__file__).parents[1] / "examples"
DIGITS = str(EXAMPLES / "train_digits.py")


def test_digits_reaches_97_percent(capsys):
    runpy.run_path(DIGITS, run_name="__main__")
    output = capsys.readouterr()
    assert float(re.search(r"held-out images: ([\d.]+)%", output.out)[1]) >= 97
    assert "100%|" in output.err


def test_each_hot_step_of_digits_is_one_xla_program():
    example = runpy.run_path(DIGITS)
    images, _, labels, _ = example["load"]()
    before = gt.stats()
    example["train"](images, labels)
    after = gt.stats()

    cold = after.cold_runs - before.cold_runs
    compiled = after.compiled_runs - before.compiled_runs
    assert cold < 100
    assert example["STEPS"] <= cold + compiled < example["STEPS"] + 10
    assert after.compilations - before.compilations <= 1
    for run in after.recent:
        assert run.why_cold is None
        assert "SparseSoftmaxCrossEntropyWithLogits" in run.ops  # forward
        assert run.ops.count("MatMul") == 2 + 3  # forward and backward
        assert "Sqrt" in run.ops  # Adam's update
