"""Augments whole batches on their device, so that a replayed batch differs from the original."""

import torch
from torch.nn import functional

from detection.guided.maps import SIN, STRIDE
from pipeline.training.loader import Batch

_MEAN_LEVEL = 120


def _sample_strengths(batch: torch.Tensor, fraction: float) -> torch.Tensor:
    """Return float (n, 1, 1, 1): between 0 and 1 for `fraction` of the batch, and 0 for the rest."""
    return (1 - torch.rand(len(batch), 1, 1, 1, device=batch.device) / fraction).clamp(min=0)


def jitter_batch(images: torch.Tensor, maps: torch.Tensor) -> Batch:
    """Mirror, splice, recolor and add noise to `images`, uint8 (n, height, width, 3), which are returned as float32.

    `maps`, a stack of `compute_targets` results, is mirrored and spliced to match.
    """
    count = len(images)
    device = images.device
    order = torch.randperm(count, device=device)
    images = images[order].permute(0, 3, 1, 2).float()
    maps = maps[order]
    mirrored = slice(count // 5)
    images[mirrored] = images[mirrored].flip(-1)
    maps[mirrored] = maps[mirrored].flip(-1)
    maps[mirrored, 0, SIN] *= -1
    spliced = slice(count // 8, count // 2)
    row_count = int(torch.randint(maps.shape[3] // 4, 3 * maps.shape[3] // 4, ()))
    for planes, height in (images, row_count * STRIDE), (maps, row_count):
        planes[spliced, ..., :height, :] = planes[spliced, ..., :height, :].roll(1, 0)
    color_noise = 0.25 * _sample_strengths(images, 0.8)[:, 0] * torch.randn(count, 3, 3, device=device)
    color_matrices = torch.eye(3, device=device) + color_noise
    knots = 1 + 0.2 * _sample_strengths(images, 0.5) * torch.randn(count, 1, 5, 5, device=device)
    lighting = functional.interpolate(knots, images.shape[2:], mode="bilinear", align_corners=True)
    images = (torch.einsum("nij,njhw->nihw", color_matrices, images - _MEAN_LEVEL) + _MEAN_LEVEL) * lighting
    images += 7 * _sample_strengths(images, 0.5) * torch.randn_like(images[:, :1])
    return images.clamp(0, 255).permute(0, 2, 3, 1), maps
