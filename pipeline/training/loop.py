"""The resumable, time-boxed loop that trains every network."""

import copy
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch import nn
from tqdm import tqdm

from pipeline.training.config import Run
from pipeline.training.export import replace_atomically
from pipeline.training.optimizer import create_optimizers

CHECKPOINT = "checkpoint.pt"
_MAX_STEP_SECONDS = 5.0  # a longer step means that the process was suspended
_WARMUP_STEPS = 100
_MAX_GRADIENT_NORM = 2.0


def read_checkpoint(directory: Path, kind: str) -> dict[str, Any] | None:
    path = directory / CHECKPOINT
    if not path.exists():
        return None
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # torch raises many types for a damaged file.
        raise ValueError(f"{path} is not a readable checkpoint") from error
    if state["settings"]["kind"] != kind:
        raise ValueError(f"{directory} holds the training of a {state['settings']['kind']}: choose another --output")
    return state


def fit(
    model: nn.Module,
    settings: dict[str, Any],
    run: Run,
    generate_losses: Callable[[int], Iterator[tuple[torch.Tensor, int]]],
    export_average: Callable[[nn.Module], str],
) -> None:
    """Train until `run.minutes` are spent.

    `generate_losses(seed)` yields each batch's loss and size. After every interval the checkpoint is saved, and
    `export_average` gets the running average of the weights to export and validate; what it returns is printed.
    """
    torch.set_flush_denormal(True)
    model.to(run.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    average = copy.deepcopy(model).eval()
    optimizers = create_optimizers(model, run.rate)
    averaged_tensors = _list_float_tensors(average)
    tensors = _list_float_tensors(model)
    parts: list[Any] = [model, average, *optimizers]
    state = read_checkpoint(run.output, settings["kind"])
    step, sample_count, seconds = state["progress"] if state else (0, 0, 0.0)
    if state:
        for part, saved in zip(parts, state["parts"], strict=True):
            part.load_state_dict(saved)
    budget = 60 * run.minutes
    batches = generate_losses(step)
    if seconds >= budget:
        print(f"already trained for {seconds / 60:.1f} minutes: raise --minutes to go on", file=sys.stderr)
        export_average(average)
    is_frozen = False
    bar_format = "{l_bar}{bar}| {n:.0f}/{total:.0f} s{postfix}"
    with tqdm(total=budget, initial=min(seconds, budget), bar_format=bar_format, disable=None) as bar:
        while seconds < budget:
            interval_end = min(seconds + 60 * run.interval, budget)
            losses = []
            while seconds < interval_end:
                if not is_frozen and seconds >= run.freeze_fraction * budget:
                    _freeze_statistics(model, average)
                    is_frozen = True
                start_time = time.monotonic()
                loss, batch_size = next(batches)
                rate = run.rate * min((step + 1) / _WARMUP_STEPS, 1, 1.4 * (1 - seconds / budget) + 0.005)
                losses.append(_take_step(model, optimizers, loss, rate))
                step += 1
                sample_count += batch_size
                with torch.no_grad():
                    torch._foreach_lerp_(averaged_tensors, tensors, max(0.005, 8 / (step + 7)))
                seconds += min(time.monotonic() - start_time, _MAX_STEP_SECONDS)
                bar.update(min(seconds, budget) - bar.n)
            mean_loss = torch.stack(losses).nanmean()
            if not (mean_loss.isfinite() and all(tensor.isfinite().all() for tensor in tensors)):
                raise ValueError(f"training diverged: the loss or the weights are not finite; lower --rate {run.rate}")
            with replace_atomically(run.output / CHECKPOINT) as path:
                saved = [part.state_dict() for part in parts]
                torch.save({"settings": settings, "progress": (step, sample_count, seconds), "parts": saved}, path)
            summary = f"{seconds / 60:.1f} min, {sample_count} samples: loss {mean_loss:.4f}"
            bar.write(f"{summary}; {export_average(average)}", sys.stderr)


def _take_step(
    model: nn.Module, optimizers: list[torch.optim.Optimizer], loss: torch.Tensor, rate: float
) -> torch.Tensor:
    """Return the loss, or NaN if its gradient is not finite and so counts as 0. Nothing here waits for a GPU."""
    model.zero_grad()
    loss.backward()
    norm = nn.utils.clip_grad_norm_(model.parameters(), _MAX_GRADIENT_NORM)
    for optimizer in optimizers:
        [group] = optimizer.param_groups
        for parameter in group["params"]:
            if parameter.grad is not None:
                parameter.grad.nan_to_num_(0, 0, 0)
        group["lr"] = rate
        optimizer.step()
    return loss.detach() + 0 * norm


def _freeze_statistics(model: nn.Module, average: nn.Module) -> None:
    """Make the batch norms use the averaged statistics, as inference does, instead of each batch's."""
    for layer, averaged_layer in zip(model.modules(), average.modules(), strict=True):
        if isinstance(layer, nn.BatchNorm2d):
            layer.eval()
            for buffer, averaged_buffer in zip(layer.buffers(), averaged_layer.buffers(), strict=True):
                buffer.copy_(averaged_buffer)


def _list_float_tensors(model: nn.Module) -> list[torch.Tensor]:
    return [tensor for tensor in model.state_dict(keep_vars=True).values() if tensor.is_floating_point()]
