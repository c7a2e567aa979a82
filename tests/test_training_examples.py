"""The examples that are built from layers do what they say."""

import re
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import gradtape as gt
from examples import convolutional_digits, finetune_gpt2

TEXT = "The café’s crème brûlée cost €5 — “too much”, said Zoë.\nShe ordered two.\n"  # noqa: RUF001


def test_the_convolutional_network_reaches_98_percent(capsys):
    convolutional_digits.main()
    assert float(re.search(r"held-out images: ([\d.]+)%", capsys.readouterr().out)[1]) >= 98


def test_a_tiny_gpt2_learns_to_count_and_samples_past_its_context():
    rates = dict.fromkeys(["attn_pdrop", "resid_pdrop", "embd_pdrop"], 0.0)
    sizes = {"vocab_size": 5, "n_positions": 4, "n_embd": 16, "n_head": 2, "n_layer": 1}
    gt.random.seed(0)
    model = finetune_gpt2.GPT2(SimpleNamespace(layer_norm_epsilon=1e-5, **rates, **sizes))
    losses = finetune_gpt2.train(model, np.arange(20) % 5, steps=40, batch=4, length=4, lr=0.02)
    assert losses[0] == pytest.approx(np.log(5), rel=0.2) and losses[-1] < 0.2
    assert finetune_gpt2.sample(model, [3], 7, temperature=0.1) == [3, 4, 0, 1, 2, 3, 4, 0]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_text_is_read_however_it_was_saved(tmp_path, encoding, newline):
    (tmp_path / "text").write_text(TEXT, encoding, newline=newline)
    assert finetune_gpt2.read_text(tmp_path / "text") == TEXT


@pytest.mark.parametrize(
    ("contents", "message"), [(None, "No such"), (b"\x81\x00\x8d", "as UTF-8")]
)
def test_a_file_that_is_no_text_is_refused(tmp_path, monkeypatch, capsys, contents, message):
    if contents:
        (tmp_path / "text").write_bytes(contents)
    monkeypatch.setattr(sys, "argv", ["finetune_gpt2.py", str(tmp_path / "text")])
    with pytest.raises(SystemExit):
        finetune_gpt2.main()
    assert message in capsys.readouterr().err


@pytest.mark.download
def test_the_pretrained_gpt2_learns_a_text(tmp_path, monkeypatch, capsys):
    (tmp_path / "text").write_text(TEXT, "utf-16")
    options = ["--steps=3", "--batch=1", "--lr=3e-4", "--tokens=3", "--prompt=The caf"]
    monkeypatch.setattr(sys, "argv", ["finetune_gpt2.py", str(tmp_path / "text"), *options])
    gt.random.seed(0)
    finetune_gpt2.main()
    output = capsys.readouterr()
    first, last = map(float, re.search(r"from ([\d.]+) to ([\d.]+)\nThe caf", output.out).groups())
    assert last < first < 6  # random weights would give log(50257), which is 10.8
    assert "fine-tuning: 100%" in output.err
