"""The frame that the report's charts share: axes, and room for labels."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

WIDTH, HEIGHT = 440, 340
LEFT, RIGHT, TOP, BOTTOM = 52, 424, 12, 294
LETTER_WIDTH, LINE_HEIGHT, MARK_RADIUS = 6.3, 11, 5


@dataclass(frozen=True)
class Axis:
    """Lays the values `low` to `high` along the pixels `start` to `end`. `ticks` gives values their text."""

    title: str
    low: float
    high: float
    start: float
    end: float
    ticks: dict[float, str]

    def place(self, value: Any) -> Any:
        return np.round(self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start), 1)


def linear_axis(title: str, least: float, most: float, start: float, end: float, as_percent: bool = True) -> Axis:
    """Between round values that take in both of these. Nothing that the report plots is negative."""
    least = max(least, 0)
    span = max(most - least, 0.001)
    magnitude = 10 ** math.floor(math.log10(span / 6))
    step = next(multiple * magnitude for multiple in (1, 2, 5, 10) if span <= 6 * multiple * magnitude)
    last = max(math.ceil(most / step - 1e-9), 1)
    first = min(math.floor(least / step + 1e-9), last - 1)
    decimals = -math.floor(math.log10(step) + 1e-9)
    style = f".{max(decimals - 2, 0)}%" if as_percent else f".{max(decimals, 0)}f"
    ticks = {round(count * step, 9): format(count * step, style) for count in range(first, last + 1)}
    return Axis(title, min(ticks), max(ticks), start, end, ticks)


def count_axis(title: str, least: int, most: int) -> Axis:
    """Its values are logarithms to base 10."""
    low, high = math.log10(least / 1.3), math.log10(most * 1.6)
    steps = (1,) if high - low > 3.5 else (1, 3) if high - low > 2 else (1, 2, 5)
    counts = [step * 10**power for power in range(math.ceil(high) + 1) for step in steps]
    ticks = {math.log10(count): f"{count:,}" for count in counts if low <= math.log10(count) <= high}
    return Axis(title, low, high, LEFT, RIGHT, ticks)


class Box(NamedTuple):
    """A centre, and the distances from it to the sides."""

    x: float
    y: float
    half_width: float = MARK_RADIUS
    half_height: float = MARK_RADIUS

    def touches(self, other: "Box") -> bool:
        return (
            abs(self.x - other.x) < self.half_width + other.half_width
            and abs(self.y - other.y) < self.half_height + other.half_height
        )


def label_position(text: str, mark: Box, taken: list[Box]) -> Box | None:
    """A free place beside the mark, if there is one."""
    across = LETTER_WIDTH * len(text) / 2
    up = LINE_HEIGHT / 2
    for right, down in ((1, 0), (-1, 0), (0, -1), (0, 1), (0.7, -0.8), (-0.7, -0.8), (0.7, 0.8), (-0.7, 0.8)):
        box = Box(
            mark.x + right * (mark.half_width + across + 3), mark.y + down * (mark.half_height + up + 2), across, up
        )
        if LEFT + across <= box.x <= WIDTH - across and up <= box.y <= BOTTOM - up and not any(map(box.touches, taken)):
            return box
    return None
