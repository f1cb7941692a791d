"""Trains a network with one hidden layer to classify noisy points, by SGD with momentum."""
import os
import sys

import numpy as np

EPOCHS, BATCH, INPUTS, CLASSES = 27, 32, 24, 10
rate, width, decay = float(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])
annealed = os.environ["SCHEDULE"] == "cosine"

# The labels come from a random network of the same kind, and are the same for every setting.
random = np.random.default_rng(0)
x = random.normal(size=(120_000, INPUTS)).astype("f4")
scores = np.tanh(x @ random.normal(size=(INPUTS, 48)) / INPUTS**0.5) @ random.normal(size=(48, CLASSES))
y = (scores + random.gumbel(size=scores.shape)).argmax(1)
(x, x_val), (y, y_val) = np.split(x, [100_000]), np.split(y, [100_000])

shapes = [(INPUTS, width), (1, width), (width, CLASSES), (1, CLASSES)]
weights = [(random.normal(size=shape) / shape[0]**0.5 * (shape[0] > 1)).astype("f4") for shape in shapes]
momenta = [np.zeros_like(w) for w in weights]


def forward(x):
    hidden = np.maximum(x @ weights[0] + weights[1], 0)
    logits = hidden @ weights[2] + weights[3]
    logits -= logits.max(1, keepdims=True)
    return hidden, logits - np.log(np.exp(logits).sum(1, keepdims=True))


for epoch in range(EPOCHS):
    step = np.float32(rate * (1 + np.cos(np.pi * epoch / EPOCHS)) / 2 if annealed else rate)
    for batch in np.array_split(random.permutation(len(x)), len(x) // BATCH):
        hidden, log_p = forward(x[batch])
        error = np.exp(log_p)
        error[np.arange(len(batch)), y[batch]] -= 1
        error /= len(batch)
        back = error @ weights[2].T * (hidden > 0)
        for w, m, gradient in zip(weights, momenta, [x[batch].T @ back, back.sum(0), hidden.T @ error, error.sum(0)]):
            m *= 0.9
            m += gradient + decay * w
            w -= step * m
    val_loss = -forward(x_val)[1][np.arange(len(y_val)), y_val].mean()
    print(f"epoch {epoch + 1}/{EPOCHS} val_loss={val_loss:.5f}")
