"""The text prior's torch definition. Detection runs its ONNX export and never imports this module."""

import torch
from torch import nn

from detection.guided.maps import CHANNELS

# Per block of MobileNetV4-conv-small: first depthwise kernel, expanded width, middle depthwise kernel, output width.
_STRIDE_16 = [(5, 192, 5, 96), *[(0, 192, 3, 96)] * 4, (3, 384, 0, 96)]
_STRIDE_32 = [(3, 576, 3, 128), (5, 512, 5, 128), (0, 512, 5, 128), (0, 384, 5, 128)]


class _Depthwise(nn.Conv2d):
    """Stays in float32 when a processor trains in bfloat16, where its gradients take up to a hundred times as long."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if x.dtype == torch.float32 or x.is_cuda:  # Casts would keep the export from folding in the batch norm.
            return super().forward(x)
        with torch.autocast("cpu", enabled=False):
            return super().forward(x.float()).to(x.dtype)


def _convolution(
    inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1, relu: bool = True
) -> nn.Sequential:
    layers = [
        (_Depthwise if groups > 1 else nn.Conv2d)(inputs, outputs, kernel, stride, kernel // 2, 1, groups, bias=False),
        nn.BatchNorm2d(outputs),
    ]
    return nn.Sequential(*layers, *[nn.ReLU(inplace=True)] * relu)


class _Bottleneck(nn.Sequential):
    def __init__(self, inputs: int, first: int, width: int, middle: int, outputs: int, stride: int) -> None:
        super().__init__(
            *([_convolution(inputs, inputs, first, groups=inputs, relu=False)] if first else []),
            _convolution(inputs, width),
            *([_convolution(width, width, middle, stride, groups=width)] if middle else []),
            _convolution(width, outputs, relu=False),
        )
        self.residual = stride == 1

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return super().forward(x) + x if self.residual else super().forward(x)


def _stage(inputs: int, blocks: list[tuple[int, int, int, int]]) -> nn.Sequential:
    return nn.Sequential(
        *(_Bottleneck(block[3] if index else inputs, *block, 1 if index else 2) for index, block in enumerate(blocks))
    )


class PriorNetwork(nn.Module):
    """From `maps.build_network_input`, with sides that divide by 32, to raw maps of a quarter of the size."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = nn.ModuleList(
            [
                nn.Sequential(_convolution(3, 32, 3, 2), _convolution(32, 32, 3, 2), _convolution(32, 32)),
                nn.Sequential(_convolution(32, 96, 3, 2), _convolution(96, 64)),
                _stage(64, _STRIDE_16),
                _stage(96, _STRIDE_32),
            ]
        )
        self.top = _convolution(128, 96)
        self.merge = nn.ModuleList(
            [
                nn.Sequential(_convolution(96, 96, 5, groups=96, relu=False), _convolution(96, 64)),
                nn.Sequential(_convolution(64, 48, 3), _convolution(48, 32)),
                _convolution(32, 24, 3),
            ]
        )
        self.output = nn.Conv2d(24, CHANNELS, 3, padding=1)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        levels = []
        for stage in self.backbone:
            images = stage(images)
            levels.append(images)
        x = self.top(levels.pop())
        for merge in self.merge:
            x = merge(levels.pop() + nn.functional.interpolate(x, scale_factor=2.0))
        return self.output(x)
