"""The pixel mask, at the image's full size."""

from collections.abc import Sequence

import cv2
import numpy as np

from detection.guided.atlas import Atlas
from detection.guided.candidates import MaskLayer

_PADDING = 3  # atlas pixels around a region that hold its ring and its dilated outline
_DEPTH_PERCENTILE = 75
_FULL_DEPTH = 200  # the gray level that a region's own color is mapped to


def draw_mask(rgb: np.ndarray, layers: Sequence[MaskLayer], is_selected: np.ndarray, level: float) -> np.ndarray:
    """Return uint8 (height, width), text 255 on 0, for the candidates where `is_selected`.

    Each region says where a character is. There, a pixel is text if its color is more than `level` of the way from the
    background's to the region's.
    """
    mask = np.zeros(rgb.shape[:2], np.uint8)
    for atlas, regions, candidate_ids in layers:
        regions = regions.take(is_selected[candidate_ids])
        regions = regions.take(np.lexsort((-regions.areas, regions.boxes[:, 0])))
        drawn = np.zeros(atlas.rgb.shape[:2], bool)
        for points, box in zip(regions.points, regions.boxes.tolist(), strict=True):
            if not drawn[points[:, 1], points[:, 0]].all():  # Regions of print are nested.
                drawn[points[:, 1], points[:, 0]] = True
                _draw_region(mask, rgb, atlas, points, box, level)
    return mask


def _draw_region(
    mask: np.ndarray, rgb: np.ndarray, atlas: Atlas, points: np.ndarray, box: list[int], level: float
) -> None:
    crop_id = atlas.column_ids[box[0]]
    crop_left, _, crop_right, crop_bottom = atlas.crop_boxes[crop_id]
    start = max(box[0] - _PADDING, crop_left)
    crop = atlas.rgb[:crop_bottom, start : min(box[2] + _PADDING, crop_right)]
    region = np.zeros(crop.shape[:2], np.uint8)
    region[points[:, 1], points[:, 0] - start] = 1
    colors = crop[region > 0]
    dilated = cv2.dilate(region, None)
    ring = cv2.dilate(dilated, None) > dilated
    background = np.median(crop[ring], axis=0) if ring.any() else 255 - colors.mean(axis=0)
    axis = colors.mean(axis=0) - background
    depth = np.percentile((colors - background) @ axis, _DEPTH_PERCENTILE)
    doubled = cv2.dilate(cv2.resize(region, None, fx=2, fy=2), None, iterations=_PADDING)
    outlines = [
        np.round(atlas.map_to_image(crop_id[None], (contour[None, :, 0] + 0.5) / 2 + (start, 0))[0] - 0.5).astype(
            np.int32
        )
        for contour in cv2.findContours(doubled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    ]
    corners = np.concatenate(outlines).clip(0, np.subtract(mask.shape[::-1], 1)).astype(np.int32)
    left, top, width, height = cv2.boundingRect(corners)
    window = np.s_[top : top + height, left : left + width]
    area = cv2.fillPoly(np.zeros((height, width), np.uint8), outlines, 255, offset=(-left, -top))
    depths = cv2.transform(rgb[window], np.append(axis, -axis @ background)[None] * _FULL_DEPTH / max(depth, 1))
    mask[window] |= area * (depths > _FULL_DEPTH * level)
