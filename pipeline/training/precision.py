"""Runs a network's training passes in bfloat16, on processors and GPUs that have instructions for it."""

import torch
from torch import nn

_NATIVE = torch.cpu._is_avx512_bf16_supported()  # Without them it is slower than float32.


def forward(model: nn.Module, batch: torch.Tensor) -> torch.Tensor:
    """Return the model's float32 output for a batch (n, channels, height, width) on its device."""
    is_native = torch.cuda.is_bf16_supported(including_emulation=False) if batch.is_cuda else _NATIVE
    with torch.autocast(batch.device.type, torch.bfloat16, enabled=is_native):
        return model(batch.to(memory_format=torch.channels_last)).float()
