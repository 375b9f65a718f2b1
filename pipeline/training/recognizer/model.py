"""Builds a recognizer's networks from its settings, and exports them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from pipeline.training.export import export_network, load_weights, save_weights, write_settings
from recognition.crnn import CRNN, FastNetwork, RoutedCRNNs
from recognition.routing import FAST_NETWORK, list_members


def build_model(settings: dict[str, Any]) -> nn.Module:
    members = list_members(settings)
    class_counts = [len(member.classes) for member in members if member.file_name != FAST_NETWORK]
    block_count = settings.get("blocks", 0)
    if len(members) == 1:
        return CRNN(class_counts[0], block_count)
    return RoutedCRNNs(class_counts, block_count, settings.get("fast_count", 0))


def list_networks(model: nn.Module) -> list[nn.Module]:
    """Return the networks in the order of `list_members`."""
    return list(model.networks) if isinstance(model, RoutedCRNNs) else [model]


def load_start(model: nn.Module, directory: Path, start_settings: dict[str, Any]) -> None:
    """Start `model` from a model directory. A new fast network takes the general one's first convolutions."""
    general, *others = list_networks(model)
    load_weights(model if len(list_members(start_settings)) > 1 else general, directory)
    if others and isinstance(fast := others[-1], FastNetwork) and "fast_count" not in start_settings:
        for target, source in ("0", "0"), ("2", "2"), ("3", "3.reduce"):
            fast.columns.get_submodule(target).load_state_dict(general.get_submodule(f"columns.{source}").state_dict())


def export_model(
    model: nn.Module, settings: dict[str, Any], directory: Path, calibration_inputs: Sequence[np.ndarray]
) -> None:
    """`calibration_inputs` are standardized crops (1, 1, height, width), which set the ranges of 8-bit values."""
    save_weights(model, directory)
    for member, network in zip(list_members(settings), list_networks(model), strict=True):
        export_network(network, torch.zeros(1, 1, 32, 64), [0, 3], directory / member.file_name, calibration_inputs)
    write_settings(directory, settings)
