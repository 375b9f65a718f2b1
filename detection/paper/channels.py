"""The regions of a whole image in five channels: gray, a small copy, two chromas, and illumination-normalized gray."""

from typing import NamedTuple

import cv2
import numpy as np

from detection.classifier import stack_features
from detection.paper.config import ChannelConfig
from detection.regions import (
    OUTLINE_DIRECTIONS,
    OUTLINE_OFFSETS,
    REGION_DTYPE,
    RING_KERNEL,
    Regions,
    compute_color_and_gradient,
    extract_dark_regions,
    merge_nested_regions,
)
from ocrbase.color import normalize_illumination
from ocrbase.geometry import resize_image

_GRID_SIZE = 4  # cells on each side of the grid that describes a region's shape
_GRID_SAMPLE_COUNT = 300
_GRID_FEATURES = tuple(f"grid_{cell}" for cell in range(_GRID_SIZE**2))
_HOLE_AREA = 31  # a hole counts above this area, or above _HOLE_AREA_RATIO of its region's
_HOLE_AREA_RATIO = 0.01
REGION_FEATURES = (
    "stroke",
    "stroke_variation",
    "stroke_to_size",
    "area",
    "perimeter",
    "perimeter_to_area",
    "aspect",
    "compactness",
    "hole_count",
    "hole_area_ratio",
    "solidity",
    "fill_ratio",
    "box_aspect",
    "gradient",
    "gray_contrast",
    "chroma_contrast",
    "gradient_to_contrast",
    "stability",
    "stroke_to_area",
    "perimeter_to_box",
    "channel",
    *_GRID_FEATURES,
)
_SHAPE_FIELDS = ("stroke_deviation", "hole_count", "hole_area", "perimeter", "aspect")
_RECORD_DTYPE = np.dtype([*REGION_DTYPE.descr, *((name, float) for name in _SHAPE_FIELDS), ("points", object)])


class ChannelRegions(NamedTuple):
    """One polarity of one channel."""

    channel: int
    size: tuple[int, int]  # of the channel, which the regions' `points` are in; all else is in the main channel's
    regions: np.ndarray  # (n,) records: REGION_DTYPE's fields, _SHAPE_FIELDS and `points`
    features: np.ndarray  # float32 (n, len(REGION_FEATURES))


def extract_channel_regions(rgb: np.ndarray, config: ChannelConfig) -> tuple[np.ndarray, list[ChannelRegions]]:
    """Return the main channel's RGB image, and each channel's dark regions followed by its bright ones."""
    images = _create_channels(rgb, config)
    size = images[0].shape[1::-1]
    channels = []
    for channel, image in enumerate(images):
        color, gradient = compute_color_and_gradient(image)
        scale = np.divide(size, image.shape[1::-1])
        gray = cv2.extractChannel(color, 0)
        for polarized in gray, 255 - gray:
            regions = _select_regions(polarized, config)
            records = measure_regions(regions, color, gradient)
            features = _compute_features(records, regions, channel)
            records["outline"] = np.minimum(records["outline"] * scale, size)
            for name, power in ("area", 2), ("stroke", 1), ("stroke_deviation", 1):
                records[name] *= scale.mean() ** power
            channels.append(ChannelRegions(channel, image.shape[1::-1], records, features.astype(np.float32)))
    return images[0], channels


def _create_channels(rgb: np.ndarray, config: ChannelConfig) -> list[np.ndarray]:
    images = [rgb]
    for long_side in config.long_sides:
        scale = min(long_side / max(rgb.shape[:2]), 1)
        size = np.maximum(np.multiply(rgb.shape[1::-1], scale).round(), 1).astype(int)
        images.append(resize_image(images[-1], *size))
    _, main, medium, small = images
    luma, *chromas = cv2.split(cv2.cvtColor(medium, cv2.COLOR_RGB2YCrCb))
    gain = config.chroma_gain
    grays = [cv2.addWeighted(chroma, gain, chroma, 0, 128 - gain * float(np.median(chroma))) for chroma in chromas]
    grays.append(normalize_illumination(luma, config.illumination_window))
    return [main, small, *(cv2.merge([gray] * 3) for gray in grays)]


def _select_regions(gray: np.ndarray, config: ChannelConfig) -> Regions:
    max_area = max(gray.size // config.max_area_divisor, config.mser.min_area + 1)
    regions = merge_nested_regions(extract_dark_regions(gray, max_area, config.mser), gray.shape, config.mser)
    sizes = regions.boxes[:, 2:] - regions.boxes[:, :2]
    long = sizes.max(axis=1)
    short = sizes.min(axis=1)
    selected = np.flatnonzero(
        (long > config.min_long_side)
        & (long < config.max_aspect_ratio * short)
        & (regions.areas > config.min_fill_ratio * long * short)
    )
    return regions.take(selected[np.argsort(-regions.stability[selected], kind="stable")[: config.max_region_count]])


def measure_regions(regions: Regions, color: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """Return a record (n,) for each region, from the images of `compute_color_and_gradient`. Regions may overlap."""
    pairs = zip(regions.points, regions.boxes.tolist(), strict=True)
    return np.array([_measure_region(points, box, color, gradient) for points, box in pairs], _RECORD_DTYPE)


def _measure_region(points: np.ndarray, box: list[int], color: np.ndarray, gradient: np.ndarray) -> tuple[object, ...]:
    """Return the fields of _RECORD_DTYPE in order."""
    ring_width = len(RING_KERNEL) // 2
    left = max(box[0] - ring_width, 0)
    top = max(box[1] - ring_width, 0)
    window = np.s_[top : box[3] + ring_width, left : box[2] + ring_width]
    color = color[window]
    mask = np.zeros(color.shape[:2], np.uint8)
    mask[points[:, 1] - top, points[:, 0] - left] = 1
    dilated = cv2.dilate(mask, RING_KERNEL)
    stroke, deviation = cv2.meanStdDev(cv2.distanceTransform(mask, cv2.DIST_L1, 3, dstType=cv2.CV_8U), mask=mask)
    contours = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=(left, top))[0]
    areas = [cv2.contourArea(contour) for contour in contours]
    outer_area = max(areas)
    outer = contours[areas.index(outer_area)][:, 0]
    holes = [area for area in areas if area < outer_area and area > min(_HOLE_AREA, _HOLE_AREA_RATIO * outer_area)]
    short, long = sorted(cv2.minAreaRect(outer)[1])
    return (
        outer[(outer @ OUTLINE_DIRECTIONS).argmax(axis=0)] + OUTLINE_OFFSETS,
        cv2.mean(color, mask)[:3],
        cv2.mean(color, dilated - mask)[:3],
        len(points),
        stroke.item(),
        cv2.mean(gradient[window], dilated - cv2.erode(mask, RING_KERNEL))[0],
        (outer_area + 1) / (cv2.contourArea(cv2.convexHull(outer)) + 1),
        1.0,
        deviation.item(),
        len(holes),
        sum(holes),
        len(outer),
        (short + 1) / (long + 1),
        points,
    )


def _compute_grid_occupancy(regions: Regions) -> np.ndarray:
    """Return (n, _GRID_SIZE**2): the fraction of each region's pixels in each cell of a grid over its box."""
    samples = [points[:: len(points) // _GRID_SAMPLE_COUNT + 1] for points in regions.points]
    counts = np.array([len(sample) for sample in samples], int)
    region_ids = np.repeat(np.arange(len(samples)), counts)
    origins = regions.boxes[:, :2]
    sizes = regions.boxes[:, 2:] - origins
    positions = (np.concatenate([origins[:0], *samples]) + 0.5 - origins[region_ids]) / sizes[region_ids]
    cells = region_ids * _GRID_SIZE**2 + (positions * _GRID_SIZE).astype(int) @ (1, _GRID_SIZE)
    return np.bincount(cells, minlength=len(samples) * _GRID_SIZE**2).reshape(-1, _GRID_SIZE**2) / counts[:, None]


def _compute_features(records: np.ndarray, regions: Regions, channel: int) -> np.ndarray:
    width, height = np.ptp(records["outline"], axis=1).T
    contrast = abs(records["color"] - records["surround"])
    stroke = records["stroke"]
    area = records["area"]
    perimeter = records["perimeter"]
    features = {
        "stroke": stroke,
        "stroke_variation": records["stroke_deviation"] / stroke,
        "stroke_to_size": stroke / np.maximum(width, height),
        "area": area,
        "perimeter": perimeter,
        "perimeter_to_area": perimeter / area,
        "aspect": records["aspect"],
        "compactness": np.sqrt(area) / perimeter,
        "hole_count": records["hole_count"],
        "hole_area_ratio": records["hole_area"] / area,
        "solidity": records["solidity"],
        "fill_ratio": area / (width * height),
        "box_aspect": width / height,
        "gradient": records["gradient"],
        "gray_contrast": contrast[:, 0],
        "chroma_contrast": contrast[:, 1:].sum(axis=1),
        "gradient_to_contrast": records["gradient"] / (contrast[:, 0] + 1),
        "stability": regions.stability,
        "stroke_to_area": stroke / np.sqrt(area),
        "perimeter_to_box": perimeter / (width + height),
        "channel": np.full(len(records), channel),
        **dict(zip(_GRID_FEATURES, _compute_grid_occupancy(regions).T, strict=True)),
    }
    return stack_features(features, REGION_FEATURES)
