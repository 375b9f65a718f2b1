"""Paints foreground masks as photographed or printed text, and degrades real crops, a batch at a time on its device."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from pipeline.training.synthesis.words import OVERSAMPLING, Style

TEXTURE_SIZE = (256, 64)  # width and height
_BLUR_RADIUS = 4


def degrade_batch(images: Tensor, styles: Tensor, severities: Tensor, textures: Tensor) -> Tensor:
    """Return standardized crops, float32 (n, 1, height, width), with new random effects on every call.

    Args:
        images: uint8 (n, 1.5 * height, 1.5 * width).
        styles: (n,), values of `Style`.
        severities: float32 (n,), from 0 to 1.
        textures: text-free patches, float32 (count, 1, 64, 256), from 0 to 1.
    """
    return _Degradation(images, styles, severities, textures).apply()


class _Degradation:
    """Each random parameter has the shape (n, 1, 1, 1), and a weight of 0 turns an effect off for a sample."""

    def __init__(self, images: Tensor, styles: Tensor, severities: Tensor, textures: Tensor) -> None:
        self._images = images[:, None] / 255
        self._textures = textures
        self._device = images.device
        self._count, self._height, self._width = images.shape
        self._cell_count = max(self._width // self._height, 1)
        self._severity = severities.view(-1, 1, 1, 1)
        styles = styles.view(-1, 1, 1, 1)
        self._is_real = styles == Style.REAL
        self._is_scene = (styles == Style.SCENE).float()
        self._is_print = (styles == Style.PRINT).float()

    def _sample_uniform(self, low: float = 0, high: float = 1) -> Tensor:
        return torch.empty(self._count, 1, 1, 1, device=self._device).uniform_(low, high)

    def _sample_bernoulli(self, probability: float) -> Tensor:
        return torch.empty(self._count, 1, 1, 1, device=self._device).bernoulli_(probability)

    def _sample_noise(self, rows: int, columns: int) -> Tensor:
        """Return smooth noise of the images' size, through a grid of normal values."""
        knots = torch.randn(1, self._count, rows, max(columns, 2), device=self._device)
        size = (self._height, self._width)
        return functional.interpolate(knots, size, mode="bilinear", align_corners=True).transpose(0, 1)

    def _sample_texture(self) -> Tensor:
        patches = self._textures[torch.randint(len(self._textures), (self._count,), device=self._device)]
        scale = self._sample_uniform(0.3, 1)
        scales = (scale * self._width / self._height / 4, scale)
        shifts = (self._sample_uniform(-1, 1), self._sample_uniform(-0.3, 0.3))
        texture = self._resample(patches, scales, shifts, padding="reflection")
        deviation, mean = torch.std_mean(texture, (2, 3), keepdim=True)
        return (texture - mean) / (deviation + 0.02)

    def _resample(
        self,
        images: Tensor,
        scales: tuple[Tensor | float, Tensor | float],
        shifts: tuple[Tensor, Tensor],
        size: tuple[int, int] | None = None,
        padding: str = "border",
    ) -> Tensor:
        """`scales` and `shifts` are (x, y), in coordinates that run from -1 to 1."""
        rows, columns = size or (self._height, self._width)
        x = torch.linspace(1 / columns - 1, 1 - 1 / columns, columns, device=self._device) * scales[0] + shifts[0]
        y = torch.linspace(1 / rows - 1, 1 - 1 / rows, rows, device=self._device)[:, None] * scales[1] + shifts[1]
        grid = torch.stack(torch.broadcast_tensors(x, y), -1)[:, 0]
        return functional.grid_sample(images, grid, padding_mode=padding, align_corners=False)

    def _blur(self, images: Tensor, sigma_x: Tensor, sigma_y: Tensor) -> Tensor:
        offsets = torch.arange(-_BLUR_RADIUS, _BLUR_RADIUS + 1.0, device=self._device)
        horizontal, vertical = ((-0.5 * (offsets / sigma) ** 2).softmax(-1) for sigma in (sigma_x, sigma_y))
        channels = functional.pad(images, (_BLUR_RADIUS,) * 4, mode="replicate").view(
            1, self._count, -1, self._width + 8
        )
        channels = functional.conv2d(channels, horizontal, groups=self._count)
        return functional.conv2d(channels, vertical.transpose(2, 3), groups=self._count).view(images.shape)

    def _paint(self, mask: Tensor) -> Tensor:
        """Return text of level about 1 on a background of about 0, with outlines, shadows, textures and wear."""
        uniform = self._sample_uniform
        bernoulli = self._sample_bernoulli
        scene = self._is_scene
        severity = self._severity
        spread = uniform(0.9, 2.2)
        soft = self._blur(mask, spread, spread)
        mask = torch.lerp(mask, (soft * 4 - 0.9).clamp(0, 1).maximum(mask), bernoulli(0.2) * uniform() * severity)
        shift_x = uniform(-9, 9) * severity / self._width
        shift_y = uniform(-9, 9) * severity / self._height
        near, far = (self._resample(mask, (1, 1), (shift_x * step, shift_y * step)) for step in (0.5, 1))
        texture = self._sample_texture()
        image = texture * (uniform() ** 2.5 * 0.42 * scene * severity.sqrt())
        image = torch.lerp(image, uniform(-0.8, 0.5), far.maximum(near) * (bernoulli(0.16) * scene))
        hollow = bernoulli(0.035) * scene * (severity > 0.55)
        outline = (soft * uniform(5, 14) - 0.3).clamp(0, 1) * (bernoulli(0.15) * scene).maximum(hollow)
        image = torch.lerp(image, torch.lerp(uniform(-1, 0.3), uniform(0.8, 1.2), hollow), outline)
        image += soft * (bernoulli(0.05) * scene * uniform(0, 1.5))  # a glow
        fill = 1 + texture.roll(1, 0) * (uniform() ** 4 * 0.45 * scene)
        fill += self._sample_noise(2, 2 * self._cell_count) * (uniform() ** 3 * 0.45 * scene)
        embossed = bernoulli(0.04) * scene * (1 - hollow)
        fill *= (1 - hollow) * (1 - embossed * uniform(0.6, 1))
        image = torch.lerp(image, fill, mask) + (mask - near) * (embossed * 0.7)
        wear = (self._sample_noise(12, 12 * self._cell_count) * 3 - uniform(2.5, 5)).clamp(0, 1)
        return torch.lerp(image, uniform(-0.2, 0.5) * scene, wear * (bernoulli(0.07) * severity))

    def _compress(self, images: Tensor, strength: Tensor) -> Tensor:
        """Quantize 8 x 8 DCT blocks, as JPEG does."""
        rows, columns = images.shape[2:]
        index = torch.arange(8.0, device=self._device)
        dct = torch.cos((2 * index + 1) * index[:, None] * math.pi / 16) * (0.125 + 0.125 * (index[:, None] > 0)).sqrt()
        basis = torch.kron(dct, dct)
        step = ((1 + 0.55 * (index + index[:, None])) / 255).flatten() * strength + 1e-6
        padded = functional.pad(images, (0, -columns % 8, 0, 0), mode="replicate")
        blocks = padded.reshape(self._count, rows // 8, 8, -1, 8).transpose(2, 3).flatten(3)
        blocks = ((blocks @ basis.T / step).round() * step) @ basis
        return blocks.unflatten(3, (8, 8)).transpose(2, 3).reshape(self._count, 1, rows, -1)[..., :columns]

    def _illuminate(self) -> tuple[Tensor, Tensor]:
        """Return images from 0 to 1 under uneven light, in either polarity, and each one's contrast."""
        uniform = self._sample_uniform
        is_photo = 1 - self._is_print
        wobble = self._sample_bernoulli(0.4) * uniform(0, 3) * self._severity * is_photo
        shifts = [
            self._sample_noise(3, 2 * self._cell_count + 1) * (wobble / side) for side in (self._width, self._height)
        ]
        source = self._resample(self._images, (1, 1), (shifts[0], shifts[1]))
        contrast = torch.lerp(uniform(0.35, 1), 0.08 + 0.7 * uniform() ** 1.3, self._is_scene)
        painted = self._paint(source) * contrast + uniform() * (1 - contrast)
        images = torch.where(self._is_real, source.clamp(min=1e-3) ** uniform(-0.4, 0.4).exp(), painted)
        contrast = torch.where(self._is_real, 2.5 * images.std((2, 3), keepdim=True), contrast)
        light = self._sample_noise(2, self._cell_count + 1) * (uniform() ** 3 * is_photo)
        images = (images - 0.5) * (1 + 0.3 * light).clamp(min=0.3) + 0.5 + light * (contrast * 0.55)
        occlusion = (self._sample_noise(3, 4 * self._cell_count) * 6 - 9).clamp(0, 1)
        images = torch.lerp(images, uniform(), occlusion * (self._sample_bernoulli(0.08) * is_photo * self._severity))
        return (images.clamp(0, 1) - self._sample_bernoulli(0.5)).abs(), contrast

    def apply(self) -> Tensor:
        uniform = self._sample_uniform
        bernoulli = self._sample_bernoulli
        images, contrast = self._illuminate()
        is_photo = 1 - self._is_print
        # The camera's resolution, as a fraction of the network's.
        scale = 1 - bernoulli(0.6) * uniform(0.1, 0.72) * (0.3 + 0.7 * self._severity)
        scale = torch.where(self._is_real & (uniform() < 0.5), 1, scale)
        defocus = uniform() ** 3 * 2.4 * self._severity * is_photo
        motion = bernoulli(0.1) * uniform(0, 2.6) * self._severity * self._is_scene
        variance = (uniform(0.3, 0.6) / scale) ** 2 + defocus**2
        images = self._blur(images, (variance + motion**2).sqrt(), variance.sqrt())
        size = (round(self._height / OVERSAMPLING), round(self._width / OVERSAMPLING))
        small = self._resample(images, (1 / scale, 1 / scale), (1 / scale - 1, 1 / scale - 1), size)
        small += torch.randn_like(small) * (contrast * uniform() ** 3 * 0.16 * (0.3 + 0.7 * is_photo))
        small = self._compress(small, bernoulli(0.5) * uniform(0, 42) * contrast * scale)
        images = self._resample(small, (scale, scale), (scale - 1, scale - 1), size)
        smooth = functional.avg_pool2d(images, 3, 1, 1, count_include_pad=False)
        images = ((images + bernoulli(0.15) * uniform(0, 2) * (images - smooth)).clamp(0, 1) * 255).round()
        deviation, mean = torch.std_mean(images, (2, 3), keepdim=True)
        return (images - mean) / (deviation + 2)
