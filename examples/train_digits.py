"""Train a small network to read scikit-learn's handwritten digits.

The loop is plain Python, with no decorator. After the first few steps, gradtape runs each one,
forward, backward and update, as a single XLA program.
"""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from tqdm import trange

import gradtape as gt

STEPS, BATCH, HIDDEN, LEARNING_RATE, NOISE = 3000, 64, 128, 1e-2, 0.2


def load():
    """Return the training images, the held-out images, and the labels of each."""
    images, labels = load_digits(return_X_y=True)
    images = (images / 16).astype(np.float32)
    return train_test_split(images, labels, test_size=0.25, random_state=0, stratify=labels)


def layer(rng, fan_in, fan_out):
    weights = rng.normal(0, np.sqrt(2 / fan_in), (fan_in, fan_out)).astype(np.float32)
    return gt.Variable(weights), gt.Variable(np.zeros(fan_out, np.float32))


def predict(layers, images):
    """Return ten logits for each image."""
    (w1, b1), (w2, b2) = layers
    return gt.nn.relu(images @ w1 + b1) @ w2 + b2


def train(images, labels):
    rng = np.random.default_rng(0)
    layers = [layer(rng, 64, HIDDEN), layer(rng, HIDDEN, 10)]
    optimizer = gt.optim.Adam(layers, weight_decay=1e-4)
    progress = trange(STEPS, desc="training")
    for step in progress:
        batch = rng.integers(len(images), size=BATCH)
        noise = NOISE * rng.standard_normal((BATCH, 64), np.float32)  # against overfitting
        with gt.GradientTape() as tape:
            logits = predict(layers, images[batch] + noise)
            loss = gt.mean(gt.nn.sparse_softmax_cross_entropy(logits, labels[batch]))
        optimizer.lr = LEARNING_RATE * (1 - step / STEPS)  # numbers are data: no recompiling
        optimizer.step(tape.gradient(loss, layers))
        progress.set_postfix_str(f"loss {loss:.4f}", refresh=False)
    return layers


def main():
    train_images, test_images, train_labels, test_labels = load()
    layers = train(train_images, train_labels)
    print(gt.stats())
    accuracy = gt.mean(gt.argmax(predict(layers, test_images), axis=1) == test_labels)
    print(f"accuracy on {len(test_images)} held-out images: {accuracy:.1%}")


if __name__ == "__main__":
    main()
