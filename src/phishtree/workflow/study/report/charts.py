"""What each chart shows and where; charts.html turns it into markup."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phishtree.learn.metrics import confusion_matrix, roc_curve
from phishtree.render.palette import class_colour
from phishtree.table.typed import Target
from phishtree.workflow.study import wording
from phishtree.workflow.study.candidates import Candidate
from phishtree.workflow.study.comparison import Study
from phishtree.workflow.study.report.axes import (
    BOTTOM,
    LEFT,
    MARK_RADIUS,
    RIGHT,
    TOP,
    Axis,
    Box,
    count_axis,
    room_for_label,
    share_axis,
)

MOST_CURVES, MOST_CLASSES = 7, 30


@dataclass
class Point:
    """One mark stands for all the prunings of an algorithm that fall on the same spot."""

    candidate: Candidate
    mark: Box
    text: str
    label: Box | None = None


class SizeChart(NamedTuple):
    x: Axis
    y: Axis
    points: list[Point]


class Curve(NamedTuple):
    label: str
    colour: str
    points: str
    area: float


class RocChart(NamedTuple):
    x: Axis
    y: Axis
    curves: list[Curve]


class Confusion(NamedTuple):
    labels: list[str]
    counts: list[list[int]]


def size_chart(study: Study) -> SizeChart:
    """Where points crowd, the recommended tree and then the more accurate get their labels first."""
    sizes, shares = (
        [candidate.nodes for candidate in study.trees],
        [study.judged(candidate).accuracy for candidate in study.candidates],
    )
    x = count_axis("Nodes (log scale)", min(sizes), max(sizes))
    y = share_axis(f"Accuracy on {wording.judged_on(study)}", min(*shares, study.good_enough), max(shares), BOTTOM, TOP)
    spots: dict[tuple[str, float, float], list[Candidate]] = {}
    for candidate in sorted(
        study.trees, key=lambda candidate: (candidate is not study.recommended, -study.judged(candidate).accuracy)
    ):
        centre = x.place(math.log10(candidate.nodes)), y.place(study.judged(candidate).accuracy)
        spots.setdefault((candidate.settings.algorithm, *centre), []).append(candidate)
    points = []
    for (_, across, up), candidates in spots.items():
        radius = MARK_RADIUS * (2 if candidates[0] is study.recommended else 1)
        text = ", ".join(str(candidate.settings.pruning) for candidate in candidates)
        points.append(Point(candidates[0], Box(across, up, radius, radius), text))
    taken = [point.mark for point in points]
    for point in points:
        point.label = room_for_label(point.text, point.mark, taken)
        if point.label:
            taken.append(point.label)
    return SizeChart(x, y, points)


def roc_chart(study: Study, shares: np.ndarray) -> RocChart:
    """Each of the largest classes against the rest. Of two classes one is enough: their curves mirror each other."""
    target, labels = study.data.target, list(study.data.reading.classes)
    x, y = share_axis("False positive rate", 0, 1, LEFT, RIGHT), share_axis("True positive rate", 0, 1, BOTTOM, TOP)
    curves = []
    shown = [1] if len(labels) == 2 else _largest_classes(target, MOST_CURVES)
    for place, at in enumerate(shown):
        curve = roc_curve(target.values == at, shares[:, at])
        pixels = dict.fromkeys(zip(x.place(curve.false_alarms), y.place(curve.caught), strict=True))
        points = " ".join(f"{across:g},{up:g}" for across, up in pixels)
        curves.append(Curve(labels[at], class_colour(at if len(labels) <= MOST_CURVES else place), points, curve.area))
    return RocChart(x, y, curves)


def confusion(study: Study, shares: np.ndarray) -> Confusion:
    """Classes beyond the largest share one last row and column."""
    target, labels = study.data.target, list(study.data.reading.classes)
    shown = _largest_classes(target, len(labels) if len(labels) <= MOST_CLASSES + 1 else MOST_CLASSES)
    place = np.full(len(labels), len(shown))
    place[shown] = np.arange(len(shown))
    names = [labels[at] for at in shown]
    if len(shown) < len(labels):
        names.append(f"{len(labels) - len(shown):,} others")
    return Confusion(names, confusion_matrix(place[target.values], place[shares.argmax(axis=1)], len(names)).tolist())


def _largest_classes(target: Target, most: int) -> list[int]:
    return sorted(np.argsort(-np.bincount(target.values), kind="stable")[:most].tolist())
