"""The demo's data: one coloured, rotated shape on a cluttered, noisy background.

Scenes are functions of the plane, so one scene can be drawn at any size.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Labels = NDArray[np.int64]


def _polygon(x: Floats, y: Floats, sides: int) -> Floats:
    sector = 2 * np.pi / sides
    angle = np.arctan2(y, x) % sector - sector / 2
    distance: Floats = np.hypot(x, y) * np.cos(angle) - np.cos(sector / 2)
    return distance


def _star(x: Floats, y: Floats) -> Floats:
    sector = 2 * np.pi / 5
    from_tip = np.abs(np.arctan2(y, x) % sector - sector / 2)
    half_tip = 0.4
    distance: Floats = np.hypot(x, y) * np.sin(from_tip + half_tip) - 1.1 * np.sin(half_tip)
    return distance


def _cross(x: Floats, y: Floats) -> Floats:
    x, y = np.abs(x), np.abs(y)
    distance: Floats = np.maximum(np.maximum(x, y) - 0.95, np.minimum(x, y) - 0.28)
    return distance


# Each gives roughly the distance to the outline, negative inside, for a shape of radius 1.
SHAPES: dict[str, Callable[[Floats, Floats], Floats]] = {
    "circle": lambda x, y: np.hypot(x, y) - 0.9,
    "crescent": lambda x, y: np.maximum(np.hypot(x, y) - 1, 0.85 - np.hypot(x - 0.55, y)),
    "cross": _cross,
    "square": lambda x, y: _polygon(x, y, 4),
    "star": _star,
    "triangle": lambda x, y: _polygon(x, y, 3),
}
NAMES = list(SHAPES)


class _Canvas:
    """A square picture over [-1, 1] x [-1, 1], with colours in [0, 1]."""

    def __init__(self, rng: np.random.Generator, size: int, colour: Floats) -> None:
        centres = (np.arange(size) + 0.5) * 2 / size - 1
        self._x, self._y = np.meshgrid(centres, centres)
        self._rng = rng
        # Edges range from crisp to soft, as different resizing filters leave them.
        self._edge = rng.uniform(0.2, 1.5) * 2 / size
        slope_x, slope_y = rng.uniform(-0.12, 0.12, (2, 3))
        self.pixels: Floats = colour + self._x[..., None] * slope_x + self._y[..., None] * slope_y

    def paint(self, name: str, radius: float, reach: float, colour: Floats) -> None:
        """Paint a shape at a random angle, at most `reach` from the middle on each axis."""
        centre_x, centre_y = self._rng.uniform(-reach, reach, 2)
        x, y = (self._x - centre_x) / radius, (self._y - centre_y) / radius
        angle = self._rng.uniform(0, 2 * np.pi)
        cos, sin = np.cos(angle), np.sin(angle)
        distance = radius * SHAPES[name](cos * x + sin * y, cos * y - sin * x)
        cover = np.clip(0.5 - distance / self._edge, 0, 1)[..., None]
        self.pixels += cover * (colour - self.pixels)


def draw(rng: np.random.Generator, name: str, size: int) -> Floats:
    """A picture of the named shape, with colours in [0, 1]."""
    background, foreground = rng.random((2, 3))
    while np.linalg.norm(foreground - background) < 0.5:
        foreground = rng.random(3)
    canvas = _Canvas(rng, size, background)
    for clutter in rng.choice(NAMES, 5):
        canvas.paint(clutter, rng.uniform(0.06, 0.18), 1, rng.random(3))
    radius = rng.uniform(0.5, 0.85)
    canvas.paint(name, radius, 1 - radius, foreground)
    noise = rng.normal(0, rng.uniform(0, 0.06), canvas.pixels.shape)
    picture: Floats = np.clip(canvas.pixels + noise, 0, 1)
    return picture


def dataset(rng: np.random.Generator, count: int, size: int) -> tuple[Floats, Labels]:
    """Pictures in [-1, 1], as the model's metadata says, and their classes."""
    labels = rng.integers(len(NAMES), size=count)
    pictures = np.stack([draw(rng, NAMES[label], size).astype(np.float32) for label in labels])
    return pictures * 2 - 1, labels
