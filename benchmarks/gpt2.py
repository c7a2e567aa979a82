"""Hold the GPT-2 example against PyTorch and transformers: its gradients, time and peak memory.

Run `python -m benchmarks.gpt2`. Each part runs in a process of its own. A step is the forward and
backward passes with dropout, clipping, and AdamW.
"""

import argparse
import statistics
import sys
import time

import numpy as np

from benchmarks.process import fresh, watch_memory

MODEL = "distilbert/distilgpt2"
VOCABULARY, LEARNING_RATE, TOLERANCE, WARM_UP_STEPS = 50257, 1e-4, 1e-3, 8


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


def batches(count, batch, length):
    return np.random.default_rng(0).integers(VOCABULARY, size=(count, batch, length + 1))


def measure(contender, steps, batch, length):
    growth = watch_memory()  # before the library is imported, so that all of its memory counts
    step, times = {"gradtape": gradtape_step, "torch": torch_step}[contender](), []
    for ids in batches(WARM_UP_STEPS + steps, batch, length):
        start = time.perf_counter()
        step(ids).item()
        times.append(time.perf_counter() - start)
    return {
        "step, s": statistics.median(times[WARM_UP_STEPS:]),
        f"first {WARM_UP_STEPS} steps, s": sum(times[:WARM_UP_STEPS]),
        "peak memory, GB": growth() / 1024,
    }


def errors(batch, length):
    """Return how far the loss and each gradient are from PyTorch's, as a share of their scale."""
    import gradtape as gt
    from examples.finetune_gpt2 import pretrained

    (ids,) = batches(1, batch, length)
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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=int, default=4)
    parser.add_argument("--length", type=int, default=128)
    parser.add_argument("--steps", type=int, default=8, help="how many to time")
    options = parser.parse_args()
    size = options.batch, options.length
    found = fresh(errors, *size)
    if wrong := {name: error for name, error in found.items() if not error <= TOLERANCE}:
        sys.exit(f"these differ from PyTorch's by more than {TOLERANCE} of their scale: {wrong}")
    print(f"the loss and {len(found) - 1} gradients match to {max(found.values()):.1e}\n")
    ours, theirs = (fresh(measure, name, options.steps, *size) for name in ("gradtape", "torch"))
    print("| | gradtape | PyTorch |\n|---|--:|--:|")
    for name in ours:
        print(f"| {name} | {ours[name]:.2f} | {theirs[name]:.2f} |")


if __name__ == "__main__":
    main()
