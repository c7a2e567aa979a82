"""Fit a hidden Markov model in which some transitions are impossible.

The model runs left to right: it starts in state 0, and can only stay or move on by one. In log
space the other transitions are -inf, and so at first are the states that cannot be reached yet.
Summing over only such terms makes many libraries' gradients NaN. Here it needs no care.
"""

import numpy as np

import gradtape as gt

STATES, STEPS = 4, 300
MEANS, STAY = np.array([-2.0, -0.5, 1.0, 2.5]), 0.8
ALLOWED = np.eye(STATES, dtype=bool) | np.eye(STATES, k=1, dtype=bool)
LOG_START = np.where(np.arange(STATES) == 0, 0.0, -np.inf)


def observations(count=200, length=20):
    """Return sequences of the hidden states' means, with unit noise. Time is the first axis."""
    rng = np.random.default_rng(0)
    moves = rng.random((length - 1, count)) > STAY
    states = np.cumulative_sum(moves, axis=0, include_initial=True).clip(max=STATES - 1)
    return MEANS[states] + rng.standard_normal(states.shape)


def log_transitions(logits):
    """Return the log probability of moving from each row's state to each column's."""
    logits = gt.where(ALLOWED, logits, -np.inf)
    return logits - gt.special.logsumexp(logits, axis=1, keepdims=True)


def log_likelihood(logits, means, sequences):
    """The forward algorithm, on all the sequences at once."""
    transitions = log_transitions(logits)
    emissions = -((sequences[..., None] - means) ** 2 + np.log(2 * np.pi)) / 2
    forward = LOG_START + emissions[0]
    for emission in emissions[1:]:
        forward = gt.special.logsumexp(forward[:, :, None] + transitions, axis=1) + emission
    return gt.mean(gt.special.logsumexp(forward, axis=1))


def fit(sequences):
    """Return each state's mean, and its probability of staying."""
    logits, means = gt.Variable(np.zeros((STATES, STATES))), gt.Variable(np.linspace(-1, 1, STATES))
    optimizer = gt.optim.Adam([logits, means], lr=0.05)
    for _ in range(STEPS):
        with gt.GradientTape() as tape:
            loss = -log_likelihood(logits, means, sequences)
        optimizer.step(tape.gradient(loss, [logits, means]))
    return means.numpy(), gt.exp(gt.diag(log_transitions(logits))).numpy()


if __name__ == "__main__":
    means, stay = fit(observations())
    print(f"means {means.round(2)} (the data's are {MEANS})")
    print(f"probability of staying {stay[:-1].round(2)} (the data's is {STAY})")
