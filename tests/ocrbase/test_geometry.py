import math

import cv2
import numpy as np
import pytest

from ocrbase.geometry import (
    find_long_axis,
    fit_rectangle,
    get_axes,
    get_corners,
    interpolate_edges,
    measure_polygon,
    rectify_polygon,
    resize_image,
)


@pytest.mark.parametrize("degrees", range(-75, 100, 15))
def test_a_rotated_rectangle_is_recovered_clockwise(degrees):
    angle = math.radians(degrees)
    quad = get_corners(10, 20, 110, 50) @ get_axes(angle)
    assert find_long_axis(quad) == pytest.approx(angle, abs=1e-4)
    assert fit_rectangle(quad[::-1], angle) == pytest.approx(quad)
    assert measure_polygon(quad) == pytest.approx((100, 30))


def test_edge_interpolation_follows_bends_and_extends_the_ends():
    polygon = np.array([[0, 0], [10, 0], [20, 10], [20, 14], [10, 4], [0, 4]], float)
    top, bottom = interpolate_edges(polygon, np.array([-0.1, 10 / (10 + math.hypot(10, 10)), 1]))
    assert top == pytest.approx(np.array([[-2.4142, 0], [10, 0], [20, 10]]), abs=1e-3)
    assert bottom - top == pytest.approx(np.tile([0, 4], (3, 1)))


@pytest.mark.parametrize("rotation", range(4))
def test_rectifying_a_pixel_aligned_box_copies_it(rotation):
    image = np.random.default_rng(0).integers(0, 256, (60, 80, 3), np.uint8)
    expected = np.rot90(image[10:30, 5:45], rotation)
    assert np.array_equal(
        rectify_polygon(image, np.roll(get_corners(5, 10, 45, 30), -rotation, axis=0), len(expected)), expected
    )


def test_a_polygon_outside_the_image_gives_its_border():
    assert (rectify_polygon(np.full((5, 5), 9, np.uint8), get_corners(100, 100, 140, 110), 8) == 9).all()


def test_shrinking_averages_instead_of_aliasing():
    board = (np.indices((640, 640)).sum(axis=0) % 2 * 255).astype(np.uint8)
    assert abs(resize_image(board, 90, 70).astype(int) - 128).max() <= 2


@pytest.mark.parametrize("seed", range(10))
def test_a_rectangle_is_rectified_like_the_same_outline_with_more_points(seed):
    rng = np.random.default_rng(seed)
    image = cv2.GaussianBlur(rng.integers(0, 256, (300, 400, 3), np.uint8), (0, 0), 2)
    quad = fit_rectangle(rng.uniform(0, 300, (3, 2)), rng.uniform(-3, 3))
    polygon = np.insert(quad, [1, 3], [quad[:2].mean(axis=0), quad[2:].mean(axis=0)], axis=0)
    crop, expected = (rectify_polygon(image, outline, 32, (0.2, 0.1)) for outline in (quad, polygon))
    np.testing.assert_allclose(crop, expected.astype(int), atol=2)
