"""Spends the backward pass on the crops that teach most."""

import numpy as np
import torch

_MIN_PRIORITY = 0.07
_ILLEGIBLE_LOSS = 1.2  # for each character
_ILLEGIBLE_WEIGHT = 0.45


def sample_hard_examples(
    losses: torch.Tensor, sizes: torch.Tensor, rng: np.random.Generator
) -> tuple[np.ndarray, torch.Tensor]:
    """Return half of a batch's indices, and weights that make up for the crops left out (priority sampling).

    `sizes` are the labels' lengths plus one. A crop's gradient grows with the probability that it is misread. The
    weighted sum estimates the whole batch's without bias, except that illegible crops count less.
    """
    values = losses.cpu().numpy()
    weights = np.where(values > _ILLEGIBLE_LOSS * sizes.cpu().numpy(), _ILLEGIBLE_WEIGHT, 1)
    importance = weights * np.maximum(-np.expm1(-values), _MIN_PRIORITY)
    priorities = importance / (1 - rng.random(len(values)))
    selected, rest = np.split(np.argsort(-priorities), [(len(values) + 1) // 2])
    threshold = priorities[rest].max(initial=0)
    return selected, torch.from_numpy(weights[selected] * np.maximum(threshold / importance[selected], 1)).to(losses)
