"""Hold the GPT-2 example against PyTorch and transformers: its gradients, time and peak memory.

Run `python -m benchmarks.gpt2`. Each part runs in a process of its own. A step is the forward and
backward passes with dropout, clipping, and AdamW.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import time

import numpy as np

MODEL = "distilbert/distilgpt2"
VOCABULARY, LEARNING_RATE, TOLERANCE, WARM_UP_STEPS = 50257, 1e-4, 1e-3, 4


def torch_model():
    import torch
    from transformers import GPT2LMHeadModel

    model = GPT2LMHeadModel.from_pretrained(MODEL)

    def loss(ids):
        ids = torch.from_numpy(ids)
        logits = model(ids[:, :-1], use_cache=False).logits
        return torch.nn.functional.cross_entropy(logits.flatten(0, 1), ids[:, 1:].flatten())

    return model, loss


def torch_step():
    import torch

    model, loss_of = torch_model()
    optimizer = torch.optim.AdamW(model.train().parameters(), LEARNING_RATE)

    def step(ids):
        optimizer.zero_grad()
        loss = loss_of(ids)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        return loss

    return step


def gradtape_step():
    import gradtape as gt
    from examples.finetune_gpt2 import pretrained

    model = pretrained(MODEL)
    optimizer = gt.optim.AdamW(model, LEARNING_RATE)

    def step(ids):
        with gt.GradientTape() as tape:
            loss = model.loss(ids)
        gradients, _ = gt.optim.clip_by_global_norm(tape.gradient(loss, optimizer.variables), 1.0)
        optimizer.step(gradients)
        return loss

    return step


def measure(step, batches):
    times = []
    for ids in batches:
        start = time.perf_counter()
        step(ids).item()
        times.append(time.perf_counter() - start)
    return {
        "step, s": statistics.median(times[WARM_UP_STEPS:]),
        f"first {WARM_UP_STEPS} steps, s": sum(times[:WARM_UP_STEPS]),
        "peak memory, GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
    }


def errors(ids):
    """Return how far the loss and each gradient are from PyTorch's, as a share of their scale."""
    import gradtape as gt
    from examples.finetune_gpt2 import pretrained

    reference, loss_of = torch_model()
    (loss := loss_of(ids)).backward()
    expected = {name: p.grad.numpy() for name, p in reference.transformer.named_parameters()}
    expected["loss"] = loss.item()
    model, worst = pretrained(MODEL).eval(), dict.fromkeys(expected, 0.0)
    for mode in ("auto", "compiled"):  # a first step runs op by op
        with gt.execution(mode):
            with gt.GradientTape() as tape:
                loss = model.loss(ids)
            found = {"loss": loss, **tape.gradient(loss, model.named_variables())}
        for name, value in expected.items():
            error = np.abs(found[name].numpy() - value).max() / np.abs(value).max()
            worst[name] = float(np.maximum(worst[name], error))
    return worst


def main():
    steps = {"gradtape": gradtape_step, "torch": torch_step}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=int, default=4)
    parser.add_argument("--length", type=int, default=128)
    parser.add_argument("--steps", type=int, default=8, help="how many to time")
    parser.add_argument("--part", choices=["errors", *steps], help="run one, and print JSON")
    options = parser.parse_args()
    shape = WARM_UP_STEPS + options.steps, options.batch, options.length + 1
    batches = np.random.default_rng(0).integers(VOCABULARY, size=shape)
    if part := options.part:
        figures = errors(batches[0]) if part == "errors" else measure(steps[part](), batches)
        return print(json.dumps(figures))

    def run(part):
        command = [sys.executable, "-m", "benchmarks.gpt2", *sys.argv[1:], "--part", part]
        return json.loads(subprocess.check_output(command))

    found = run("errors")
    if wrong := {name: error for name, error in found.items() if not error <= TOLERANCE}:
        sys.exit(f"these differ from PyTorch's by more than {TOLERANCE} of their scale: {wrong}")
    print(f"the loss and {len(found) - 1} gradients match to {max(found.values()):.1e}\n")
    ours, theirs = map(run, steps)
    print("| | gradtape | PyTorch |\n|---|--:|--:|")
    for name in ours:
        print(f"| {name} | {ours[name]:.2f} | {theirs[name]:.2f} |")


if __name__ == "__main__":
    main()
