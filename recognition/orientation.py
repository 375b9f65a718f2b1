"""Rearranges upright letters that stand one above the other into a row."""

import cv2
import numpy as np


def unstack_letters(gray: np.ndarray) -> np.ndarray | None:
    """Return the letters of `gray`, uint8 (H, W), side by side, or None unless empty rows separate at least two."""
    foreground = cv2.threshold(gray, 0, 1, cv2.THRESH_OTSU)[1]
    if foreground[:, [0, -1]].mean() > 0.5:
        foreground = 1 - foreground
    foreground[:, foreground.mean(axis=0) > 0.97] = 0  # the edges of the sign
    width = gray.shape[1]
    filled = np.r_[False, foreground.sum(axis=1) > 0.04 * width, False]
    rows = np.flatnonzero(filled[1:] != filled[:-1]).reshape(-1, 2)
    heights = rows[:, 1] - rows[:, 0]
    rows = rows[heights >= max(0.4 * heights.max(initial=0), 4)]
    if len(rows) < 2 or heights.max() > 3 * width:
        return None
    letters = []
    for top, bottom in rows:
        left, _, length, _ = cv2.boundingRect(foreground[top:bottom])
        size = (length + int(heights.max()) // 4, int(1.25 * heights.max()))
        letters.append(cv2.getRectSubPix(gray, size, (left + (length - 1) / 2, float(top + bottom - 1) / 2)))
    return np.hstack(letters)
