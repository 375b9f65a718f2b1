"""Writes model directories, and reads their weights back for fine-tuning."""

import copy
import json
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import nn

from ocrbase.models import FORMAT, NETWORK, SETTINGS, WEIGHTS
from pipeline.training.quantize import halve_matrices, quantize


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a path to write, which replaces `path` only once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".partial")
    yield partial
    with partial.open("rb+") as file:
        os.fsync(file.fileno())
    partial.replace(path)


def write_json(path: Path, content: dict[str, Any]) -> None:
    with replace_atomically(path) as partial:
        partial.write_text(json.dumps(content, ensure_ascii=False) + "\n", encoding="utf-8")


def export(
    model: nn.Module,
    example: torch.Tensor,
    free_axes: list[int],
    directory: Path,
    settings: dict[str, Any],
    calibration_inputs: Sequence[np.ndarray] = (),
) -> None:
    """Given `calibration_inputs` to set their ranges by, the convolutions are stored in 8 bits."""
    save_weights(model, directory)
    export_network(model, example, free_axes, directory / NETWORK, calibration_inputs)
    write_settings(directory, settings)


def write_settings(directory: Path, settings: dict[str, Any]) -> None:
    write_json(directory / SETTINGS, {"format": FORMAT, **settings})


def save_weights(model: nn.Module, directory: Path) -> None:
    tensors = {name: value for name, value in model.state_dict().items() if value.is_floating_point()}
    with replace_atomically(directory / WEIGHTS) as path:
        path.write_bytes(save({name: value.half().cpu().contiguous() for name, value in tensors.items()}))


def export_network(
    model: nn.Module,
    example: torch.Tensor,
    free_axes: list[int],
    target: Path,
    calibration_inputs: Sequence[np.ndarray] = (),
) -> None:
    with replace_atomically(target) as path, warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            copy.deepcopy(model).cpu().eval(),
            (example,),
            path,
            input_names=["input"],
            dynamic_axes={"input": free_axes},
            opset_version=17,
            dynamo=False,
        )
        if calibration_inputs:
            quantize(path, calibration_inputs)
        halve_matrices(path)


def load_weights(model: nn.Module, directory: Path, skip: tuple[str, ...] = ()) -> None:
    """Start `model` from a model directory. Where a layer has grown, its new rows keep their initial values."""
    state = model.state_dict()
    for name, value in load_file(directory / WEIGHTS).items():
        if not name.startswith(skip):
            state[name][: len(value)] = value
