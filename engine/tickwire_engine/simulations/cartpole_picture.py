"""CartPole's picture, with Gymnasium's colours and places. Only smoothed edges are missing."""

import math

import numpy as np

PICTURE_SHAPE = (400, 600, 3)
_BLACK, _POLE_COLOUR, _AXLE_COLOUR = (0, 0, 0), (202, 152, 101), (129, 132, 203)
# In pixels. Heights count from the bottom row.
_TRACK_HEIGHT, _AXLE_HEIGHT = 100, 107.5
_HALF_CART_WIDTH, _HALF_CART_HEIGHT, _HALF_POLE_WIDTH = 25, 15, 5
_FAR_OUTSIDE = 30_000.0


def draw_cart(x: float, angle: float, track_end: float, half_pole_length: float) -> np.ndarray:
    picture = np.full(PICTURE_SHAPE, 255, np.uint8)
    canvas = picture[::-1]  # so that a row's number is its height
    scale = PICTURE_SHAPE[1] / (2 * track_end)
    middle = x * scale + PICTURE_SHAPE[1] / 2
    top = scale * 2 * half_pole_length - _HALF_POLE_WIDTH
    if abs(middle) + abs(top) + abs(angle) < _FAR_OUTSIDE:  # which also leaves out NaN
        cart = _rectangle(_HALF_CART_WIDTH, -_HALF_CART_HEIGHT, _HALF_CART_HEIGHT)
        _fill(canvas, cart + np.array([middle, _TRACK_HEIGHT]), _BLACK)
        cos, sin = math.cos(angle), math.sin(angle)
        pole = _rectangle(_HALF_POLE_WIDTH, -_HALF_POLE_WIDTH, top) @ [[cos, -sin], [sin, cos]]
        _fill(canvas, pole + np.array([middle, _AXLE_HEIGHT]), _POLE_COLOUR)
        for up in range(-_HALF_POLE_WIDTH, _HALF_POLE_WIDTH + 1):
            half = math.isqrt(_HALF_POLE_WIDTH**2 + 1 - up**2)
            left, right = max(int(middle) - half, 0), max(int(middle) + half + 1, 0)
            canvas[int(_AXLE_HEIGHT) + up, left:right] = _AXLE_COLOUR
    canvas[_TRACK_HEIGHT] = _BLACK
    return picture


def _rectangle(half_width: float, bottom: float, top: float) -> np.ndarray:
    return np.array(
        [(-half_width, bottom), (-half_width, top), (half_width, top), (half_width, bottom)]
    )


def _fill(canvas: np.ndarray, corners: np.ndarray, colour: tuple[int, int, int]) -> None:
    """A convex polygon with its edges. As in pygame, the corners are cut to whole pixels."""
    corners = corners.astype(np.int64)
    size = canvas.shape[1::-1]
    left, bottom = corners.min(axis=0).clip(0, size)
    right, top = (corners.max(axis=0) + 1).clip(0, size)
    ys, xs = np.ogrid[bottom:top, left:right]
    inside = np.ones((top - bottom, right - left), bool)
    centre_x, centre_y = corners.mean(axis=0)
    for (x, y), (dx, dy) in zip(corners, np.roll(corners, -1, axis=0) - corners, strict=True):
        inward = np.sign(dx * (centre_y - y) - dy * (centre_x - x))
        inside &= inward * (dx * (ys - y) - dy * (xs - x)) >= -max(abs(dx), abs(dy)) / 2
    canvas[bottom:top, left:right][inside] = colour
