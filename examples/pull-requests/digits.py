"""The handwritten digits that scikit-learn ships: E. Alpaydin and C. Kaynak's, from the UCI repository."""

import torch
from sklearn.datasets import load_digits

HELD_OUT_SHARE = 5


def load(held_out: bool) -> tuple[torch.Tensor, torch.Tensor]:
    """Return images of 64 pixels from 0 to 1, and their labels. Every fifth image is held out of training."""
    pixels, labels = load_digits(return_X_y=True)
    picked = (torch.arange(len(labels)) % HELD_OUT_SHARE == 0) == held_out
    return torch.tensor(pixels / 16, dtype=torch.float32)[picked], torch.tensor(labels)[picked]
