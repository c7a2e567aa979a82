"""The examples run, and do what they say."""

import re
import runpy

import pytest

import gradtape as gt
from gradtape.tape.engine import hotness
from tests.support import ROOT, counting

EXAMPLES = ROOT / "examples"
DIGITS = str(EXAMPLES / "train_digits.py")


def test_digits_reaches_97_percent(capsys):
    runpy.run_path(DIGITS, run_name="__main__")
    output = capsys.readouterr()
    assert float(re.search(r"held-out images: ([\d.]+)%", output.out)[1]) >= 97
    assert "100%|" in output.err


def test_each_hot_step_of_digits_is_one_xla_program():
    example = runpy.run_path(DIGITS)
    images, _, labels, _ = example["load"]()
    with counting() as counts:
        example["train"](images, labels)
    assert counts["cold_runs"] < hotness.SHORT_LOOP + 10
    assert counts["compilations"] <= 1
    assert counts["cold_runs"] + counts["compiled_runs"] == pytest.approx(example["STEPS"], abs=5)
    for run in gt.stats().recent:
        assert run.why_cold is None
        assert "SparseSoftmaxCrossEntropyWithLogits" in run.ops  # forward
        assert run.ops.count("MatMul") == 2 + 3  # forward and backward
        assert "Sqrt" in run.ops  # Adam's update
