"""Train a convolutional network, built from layers, to read scikit-learn's handwritten digits."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from tqdm import trange

import gradtape as gt

STEPS, BATCH, LEARNING_RATE = 400, 32, 1e-2


class Network(gt.nn.Module):
    def __init__(self):
        self.features = gt.nn.Sequential(
            gt.nn.Conv2d(1, 16, 3, bias=False),
            gt.nn.BatchNorm(16),
            gt.nn.relu,
            gt.nn.Conv2d(16, 32, 3, bias=False),
            gt.nn.BatchNorm(32),
            gt.nn.relu,
        )
        self.dropout = gt.nn.Dropout(0.25)
        self.classifier = gt.nn.Linear(4 * 4 * 32, 10)

    def forward(self, images):
        """Return ten logits for each image of (8, 8, 1)."""
        pooled = gt.nn.max_pool2d(self.features(images), 2)
        return self.classifier(self.dropout(pooled.reshape(len(images), -1)))


def train(model, images, labels):
    rng = np.random.default_rng(0)
    optimizer = gt.optim.AdamW(model)
    schedule = gt.optim.cosine_schedule(LEARNING_RATE, STEPS, warmup=20)
    progress = trange(STEPS, desc="training")
    for step in progress:
        batch = rng.integers(len(images), size=BATCH)
        with gt.GradientTape() as tape:
            loss = gt.mean(gt.nn.sparse_softmax_cross_entropy(model(images[batch]), labels[batch]))
        optimizer.lr = schedule(step)
        optimizer.step(tape.gradient(loss, optimizer.variables))
        progress.set_postfix_str(f"loss {loss:.4f}", refresh=False)


def main():
    digits = load_digits()
    train_images, test_images, train_labels, test_labels = train_test_split(
        digits.images[..., None] / 16, digits.target, random_state=0, stratify=digits.target
    )
    gt.random.seed(0)
    model = Network()
    train(model, train_images, train_labels)
    model.eval()
    accuracy = gt.mean(gt.argmax(model(test_images), axis=1) == test_labels)
    print(f"accuracy on {len(test_images)} held-out images: {accuracy:.1%}")


if __name__ == "__main__":
    main()
