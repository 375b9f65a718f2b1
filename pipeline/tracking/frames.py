"""Compares video frames: whether one changed, how the camera moved, and whether an image patch is still visible."""

import cv2
import numpy as np

from ocrbase.geometry import downsample_image, rectify_polygon

_THUMBNAIL_SIDE = 400  # pixels; a thumbnail's longer side is at least this, and less than twice this
_MAX_CORNERS = 150
_CORNER_QUALITY = 0.01
_CORNER_DISTANCE = 8
_MIN_INLIERS = 8
_PYRAMID_LEVELS = 4
_MAX_REPROJECTION_ERROR = 2.0  # thumbnail pixels
_PATCH_HEIGHT = 12
_STROKE_SIGMAS = (0.8, 4.0)  # patch pixels
_MIN_PATCH_CONTRAST = 0.5  # standard deviation, in levels


class ChangeDetector:
    """Compares each frame with the last one that changed, so that a slow change accumulates."""

    def __init__(self, threshold: int) -> None:
        self._threshold = threshold
        self._reference: np.ndarray | None = None

    def check_changed(self, pixels: np.ndarray) -> bool:
        """Return whether uint8 (height, width, 3) `pixels` changed; if so, they become the reference."""
        window_means = cv2.blur(downsample_image(pixels, 0.5)[0], (2, 2))
        if self._reference is not None and cv2.norm(window_means, self._reference, cv2.NORM_INF) <= self._threshold:
            return False
        self._reference = window_means
        return True


class GrayFrame:
    """A frame's luminance, from uint8 (height, width, 3) RGB `pixels`."""

    def __init__(self, pixels: np.ndarray) -> None:
        self._gray = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        self.size = np.array(self._gray.shape[::-1])
        self._thumbnail, self._scale = downsample_image(self._gray, _THUMBNAIL_SIDE / self.size.max())

    def estimate_motion(self, following: "GrayFrame") -> np.ndarray:
        """Return the similarity transform to `following`, float64 (2, 3); the identity if none fits."""
        corners = cv2.goodFeaturesToTrack(self._thumbnail, _MAX_CORNERS, _CORNER_QUALITY, _CORNER_DISTANCE)
        if corners is None:
            return np.eye(2, 3)
        moved, status, _ = cv2.calcOpticalFlowPyrLK(
            self._thumbnail, following._thumbnail, corners, None, maxLevel=_PYRAMID_LEVELS
        )
        is_tracked = status.ravel() == 1
        if is_tracked.sum() < _MIN_INLIERS:
            return np.eye(2, 3)
        transform, inliers = cv2.estimateAffinePartial2D(
            corners[is_tracked] / self._scale,
            moved[is_tracked] / self._scale,
            ransacReprojThreshold=_MAX_REPROJECTION_ERROR / self._scale.min(),
        )
        return transform if transform is not None and inliers.sum() >= _MIN_INLIERS else np.eye(2, 3)

    def extract_patch(self, quad: np.ndarray) -> np.ndarray:
        """Return the rectified content of float (4, 2) `quad`, uint8 (_PATCH_HEIGHT, width)."""
        return rectify_polygon(self._gray, quad, _PATCH_HEIGHT)

    def search_patch(self, patch: np.ndarray, quad: np.ndarray, search_range: float) -> tuple[float, np.ndarray]:
        """Search for `extract_patch`'s `patch` within `search_range` text heights of float (4, 2) `quad`.

        Returns the best normalized cross-correlation, and `quad` moved to its position.
        """
        if (quad.max(axis=0) <= 0).any() or (quad.min(axis=0) >= self.size).any():
            return 0.0, quad
        margin = round(_PATCH_HEIGHT * search_range)
        height, width = np.add(patch.shape, 2 * margin).tolist()
        window = rectify_polygon(self._gray, quad, height, (margin / _PATCH_HEIGHT,) * 2)
        window = _filter_strokes(cv2.resize(window, (width, height)))
        template = _filter_strokes(patch)
        if min(window.std(), template.std()) < _MIN_PATCH_CONTRAST:
            return 0.0, quad
        _, correlation, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(window, template, cv2.TM_CCOEFF_NORMED))
        shift = (x - margin) / patch.shape[1] * (quad[1] - quad[0]) + (y - margin) / _PATCH_HEIGHT * (quad[3] - quad[0])
        return correlation, quad + shift


def _filter_strokes(image: np.ndarray) -> np.ndarray:
    """Return float32 `image`, band-pass filtered along the line.

    That tolerates a misalignment below one pixel, and removes the horizontal band that any two lines share.
    """
    levels = image.astype(np.float32)
    return cv2.GaussianBlur(levels, (0, 0), _STROKE_SIGMAS[0]) - cv2.GaussianBlur(
        levels, (0, 0), _STROKE_SIGMAS[1], sigmaY=_STROKE_SIGMAS[0]
    )
