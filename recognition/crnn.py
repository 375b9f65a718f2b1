"""The CRNN, whose convolutions the detector's verifier shares. Inference runs its export."""

import torch
from torch import nn


def _create_convolution(inputs: int, outputs: int, stride: tuple[int, int] = (1, 1)) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs))


class _Group(nn.Module):
    """A strided convolution and a residual one."""

    def __init__(self, inputs: int, outputs: int, stride: tuple[int, int]) -> None:
        super().__init__()
        self.reduce = _create_convolution(inputs, outputs, stride)
        self.refine = _create_convolution(outputs, outputs)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.reduce(x).relu_()
        return (self.refine(x) + x).relu_()


class _Block(nn.Module):
    """Two residual convolutions that start as the identity, so a trained network loses nothing by gaining them."""

    def __init__(self, channels: int, rows: int) -> None:
        super().__init__()
        self.change = nn.Sequential(
            nn.Conv2d(channels, channels, (rows, 3), padding=(rows // 2, 1), bias=False),
            nn.BatchNorm2d(channels),
            nn.ReLU(inplace=True),
            nn.Conv2d(channels, channels, 1, bias=False),
            gate := nn.BatchNorm2d(channels),
        )
        nn.init.zeros_(gate.weight)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return (self.change(x) + x).relu_()


class Trunk(nn.Module):
    """Standardized gray crops (n, 1, 32, width) to features (n, 256, width / 4).

    `blocks` is the number of residual blocks that follow the second group, and again the last convolution.
    """

    def __init__(self, blocks: int) -> None:
        super().__init__()
        self.columns = nn.Sequential(
            _create_convolution(1, 24, (2, 2)),
            nn.ReLU(inplace=True),
            _Group(24, 64, (2, 2)),
            _Group(64, 112, (2, 1)),
            _create_convolution(112, 160, (2, 1)),
            nn.ReLU(inplace=True),
            nn.Conv2d(160, 256, (2, 1), bias=False),
            nn.BatchNorm2d(256),
            nn.ReLU(inplace=True),
        )
        self.middle = nn.Sequential(*(_Block(112, 3) for _ in range(blocks)))
        self.late = nn.Sequential(*(_Block(256, 1) for _ in range(blocks)))

    def forward(self, crops: torch.Tensor) -> torch.Tensor:
        x = crops
        layers = list(self.columns)
        for layer in (*layers[:4], self.middle, *layers[4:], self.late):
            x = layer(x)
        return x[:, :, 0]


class CRNN(Trunk):
    """The same crops to class log-probabilities (width / 4, n, classes)."""

    def __init__(self, classes: int, blocks: int = 0) -> None:
        super().__init__(blocks)
        self.sequence = nn.GRU(256, 128, bidirectional=True)
        self.output = nn.Linear(256, classes)

    def forward(self, crops: torch.Tensor) -> torch.Tensor:
        columns = super().forward(crops).permute(2, 0, 1)
        with torch.autocast("cuda", enabled=False):  # cuDNN would use float16, in which small gradients vanish.
            context = self.sequence(columns.float())[0]
        # The skip keeps each character's peak over its own columns, which locates the word breaks.
        return self.output(2 * context + columns).log_softmax(2)


class FastNetwork(nn.Module):
    """Like `CRNN` at a quarter of the cost, for clear print. Its first four convolutions have the trunk's shapes."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.columns = nn.Sequential(
            _create_convolution(1, 24, (2, 2)),
            nn.ReLU(inplace=True),
            _Group(24, 64, (2, 2)),
            _create_convolution(64, 112, (2, 1)),
            nn.ReLU(inplace=True),
            nn.Conv2d(112, 128, (4, 1), bias=False),
            nn.BatchNorm2d(128),
            nn.ReLU(inplace=True),
            *(_Block(128, 1) for _ in range(3)),
        )
        self.output = nn.Linear(128, classes)

    def forward(self, crops: torch.Tensor) -> torch.Tensor:
        return self.output(self.columns(crops)[:, :, 0].permute(2, 0, 1)).log_softmax(2)


class RoutedCRNNs(nn.Module):
    """A general CRNN, and one for each group of scripts that it tags as UNKNOWN. `routing` gives their classes.

    With `fast_count`, a `FastNetwork` for that many leading classes is the last of `networks`.
    """

    def __init__(self, class_counts: list[int], blocks: int = 0, fast_count: int = 0) -> None:
        super().__init__()
        self.networks = nn.ModuleList(CRNN(class_count, blocks) for class_count in class_counts)
        if fast_count:
            self.networks.append(FastNetwork(fast_count))
