"""Fine-tune a pretrained GPT-2 on a text file, then sample from it.

    python examples/finetune_gpt2.py letters.txt --prompt "My dear"

The model comes from the Hugging Face hub. Its attributes are named as in its checkpoint.
"""

import argparse
import io
import json
from pathlib import Path
from types import SimpleNamespace

import charset_normalizer
import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer
from tqdm import trange

import gradtape as gt

MODEL = "distilbert/distilgpt2"


class Attention(gt.nn.Module):
    def __init__(self, config):
        self.c_attn = gt.nn.Linear(config.n_embd, 3 * config.n_embd)
        self.c_proj = gt.nn.Linear(config.n_embd, config.n_embd)
        self.heads, self.dropout = config.n_head, config.attn_pdrop

    def forward(self, x):
        parts = gt.split(self.c_attn(x), 3, axis=-1)
        q, k, v = (part.reshape(*x.shape[:2], self.heads, -1) for part in parts)
        rate = self.dropout if self.training else 0.0
        mixed = gt.nn.attention(q, k, v, causal=True, dropout_rate=rate)
        return self.c_proj(mixed.reshape(x.shape))


class FeedForward(gt.nn.Module):
    def __init__(self, config):
        self.c_fc = gt.nn.Linear(config.n_embd, 4 * config.n_embd)
        self.c_proj = gt.nn.Linear(4 * config.n_embd, config.n_embd)

    def forward(self, x):
        return self.c_proj(gt.nn.gelu(self.c_fc(x), approximate=True))


class Block(gt.nn.Module):
    def __init__(self, config):
        self.ln_1 = gt.nn.LayerNorm(config.n_embd, config.layer_norm_epsilon)
        self.attn = Attention(config)
        self.ln_2 = gt.nn.LayerNorm(config.n_embd, config.layer_norm_epsilon)
        self.mlp = FeedForward(config)
        self.dropout = gt.nn.Dropout(config.resid_pdrop)

    def forward(self, x):
        x = x + self.dropout(self.attn(self.ln_1(x)))
        return x + self.dropout(self.mlp(self.ln_2(x)))


class GPT2(gt.nn.Module):
    def __init__(self, config):
        self.context = config.n_positions
        self.wte = gt.nn.Embedding(config.vocab_size, config.n_embd, std=0.02)
        self.wpe = gt.nn.Embedding(config.n_positions, config.n_embd, std=0.02)
        self.dropout = gt.nn.Dropout(config.embd_pdrop)
        self.h = [Block(config) for _ in range(config.n_layer)]
        self.ln_f = gt.nn.LayerNorm(config.n_embd, config.layer_norm_epsilon)

    def forward(self, ids):
        """Return a vector for each position of `ids`, which is (batch, length)."""
        x = self.dropout(self.wte(ids) + self.wpe(np.arange(ids.shape[1])))
        for block in self.h:
            x = block(x)
        return self.ln_f(x)

    def logits(self, vectors):
        """Score each token of the vocabulary, with the table that also embeds them."""
        return gt.matmul(vectors, self.wte.weight, transpose_b=True)

    def loss(self, ids):
        """Return the mean loss of predicting each token from those before it."""
        logits = self.logits(self(ids[:, :-1]))
        return gt.mean(gt.nn.sparse_softmax_cross_entropy(logits, ids[:, 1:]))


def pretrained(name=MODEL):
    config = json.loads(Path(hf_hub_download(name, "config.json")).read_bytes())
    model = GPT2(SimpleNamespace(**config))
    with gt.CheckpointReader(hf_hub_download(name, "model.safetensors")) as stored:
        names = {full.removeprefix("transformer."): full for full in stored.names}
        for path, variable in model.named_variables().items():
            variable.assign(stored.tensor(names[path]))
            gt.sync()  # which frees the random weights that it replaces
    return model


def read_text(path):
    """Return a file's text, however it was saved, with plain newlines."""
    match = charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if match is None:
        raise ValueError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    return io.StringIO(str(match), newline=None).read()


def train(model, tokens, steps, batch, length, lr):
    """Train on random stretches of `tokens`, and return each step's loss."""
    rng, losses = np.random.default_rng(0), []
    windows = np.lib.stride_tricks.sliding_window_view(tokens, length + 1)
    optimizer = gt.optim.AdamW(model.train())
    schedule = gt.optim.cosine_schedule(lr, steps + 1, warmup=steps // 10)
    progress = trange(steps, desc="fine-tuning")
    for step in progress:
        with gt.GradientTape() as tape:
            loss = model.loss(windows[rng.integers(len(windows), size=batch)])
        optimizer.lr = schedule(step + 1)
        gradients, _ = gt.optim.clip_by_global_norm(tape.gradient(loss, optimizer.variables), 1.0)
        optimizer.step(gradients)
        del gradients  # what no name holds when the step runs is never stored
        losses.append(loss.item())
        progress.set_postfix_str(f"loss {losses[-1]:.3f}", refresh=False)
    return losses


def sample(model, prompt, count, temperature=0.8):
    """Return the ids of `prompt`, followed by `count` more."""
    model.eval()
    # No position sees a later one, so the buffer can have its full length from the start. Then
    # every token is the same program, which compiles once.
    ids = np.array([*prompt, *[0] * count])
    for end in trange(len(prompt), len(ids), desc="sampling"):
        start = max(0, end - model.context)
        vectors = model(ids[None, start : start + model.context])
        logits = model.logits(vectors[0, end - start - 1])
        ids[end] = gt.random.categorical((), logits / temperature).item()
    return ids.tolist()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("text", help="the file to learn from")
    parser.add_argument("--model", default=MODEL, help="the name of a GPT-2 on the hub")
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--batch", type=int, default=4, help="stretches of text per step")
    parser.add_argument("--length", type=int, default=128, help="tokens per stretch")
    parser.add_argument("--lr", type=float, default=1e-4)
    parser.add_argument("--prompt", default="", help="by default, the file's first few tokens")
    parser.add_argument("--tokens", type=int, default=60, help="how many to sample")
    options = parser.parse_args()
    if min(options.steps, options.batch, options.length) < 1:
        parser.error("--steps, --batch and --length must be 1 or more")
    try:
        text = read_text(options.text)
    except (OSError, ValueError) as error:
        parser.error(str(error))

    tokenizer = Tokenizer.from_file(hf_hub_download(options.model, "tokenizer.json"))
    tokens = np.array(tokenizer.encode(text).ids)
    if len(tokens) < 2:
        parser.error(f"{options.text} has {len(tokens)} token(s); give a longer text")
    model = pretrained(options.model)
    length = min(options.length, model.context, len(tokens) - 1)
    losses = train(model, tokens, options.steps, options.batch, length, options.lr)
    print(f"loss on {len(tokens)} tokens: from {losses[0]:.3f} to {losses[-1]:.3f}")
    prompt = tokenizer.encode(options.prompt).ids or tokens[:4]
    print(tokenizer.decode(sample(model, prompt, options.tokens)))


if __name__ == "__main__":
    main()
