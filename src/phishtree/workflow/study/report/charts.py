"""What each chart shows and where; charts.html turns it into markup."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phishtree.learn.metrics import confusion_matrix, roc_curve
from phishtree.render.palette import HIGH, class_colour
from phishtree.table.typed import Target
from phishtree.tree.view import TreeView
from phishtree.workflow.cross_validation import HeldOutPredictions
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
    label_position,
    linear_axis,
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
    band: tuple[float, float]  # The heights of the best score, and of one standard error worse.
    optimal_line: str  # Through the optimal trees from small to large, which shows what each extra leaf buys.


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
    """Better is always higher. Where points crowd, the recommended tree and then the better get their labels first."""
    scorer = study.scorer
    best = study.judged(study.best).deciding
    good_enough = study.worst_allowed(study.best) * (1 if scorer.is_loss else -1)
    sizes = [tree.nodes for tree in study.trees]
    scores = [good_enough, *(study.judged(candidate).deciding.value for candidate in study.candidates)]
    low_end, high_end = (TOP, BOTTOM) if scorer.is_loss else (BOTTOM, TOP)
    title = f"{scorer.title[0].upper()}{scorer.title[1:]} on {wording.judged_on(study)}"
    x = count_axis("Nodes (log scale)", min(sizes), max(sizes))
    y = linear_axis(title, min(scores), max(scores), low_end, high_end, as_percent=scorer.format.endswith("%"))
    spots: dict[tuple[str, float, float], list[Candidate]] = {}
    for tree in sorted(study.trees, key=lambda tree: (tree is not study.recommended, study.loss(tree))):
        centre = x.place(math.log10(tree.nodes)), y.place(study.judged(tree).deciding.value)
        spots.setdefault((tree.settings.algorithm, *centre), []).append(tree)
    points = []
    for (_, across, up), candidates in spots.items():
        radius = MARK_RADIUS * (2 if candidates[0] is study.recommended else 1)
        text = ", ".join(map(wording.variant, candidates))
        points.append(Point(candidates[0], Box(across, up, radius, radius), text))
    taken = [point.mark for point in points]
    for point in points:
        point.label = label_position(point.text, point.mark, taken)
        if point.label:
            taken.append(point.label)
    optimal = sorted((across, up) for algorithm, across, up in spots if algorithm == "optimal")
    optimal_line = " ".join(f"{across:g},{up:g}" for across, up in optimal)
    return SizeChart(x, y, points, (y.place(best.value), y.place(good_enough)), optimal_line)


def roc_chart(study: Study, held_out: HeldOutPredictions) -> RocChart:
    """Each of the largest classes against the rest. Of two classes one is enough: their curves mirror each other."""
    target, labels = held_out.target, list(study.data.reading.classes)
    x, y = linear_axis("False positive rate", 0, 1, LEFT, RIGHT), linear_axis("True positive rate", 0, 1, BOTTOM, TOP)
    curves = []
    risk_class = TreeView(study.model).risk_class
    shown = _largest_classes(target, MOST_CURVES) if risk_class is None else [risk_class]
    for order, at in enumerate(shown):
        curve = roc_curve(target.values == at, held_out.predictions[:, at], held_out.weights)
        pixels = dict.fromkeys(zip(x.place(curve.false_positive_rate), y.place(curve.true_positive_rate), strict=True))
        points = " ".join(f"{across:g},{up:g}" for across, up in pixels)
        colour = class_colour(at if len(labels) <= MOST_CURVES else order) if risk_class is None else HIGH
        curves.append(Curve(labels[at], colour, points, curve.area))
    return RocChart(x, y, curves)


def confusion(study: Study, held_out: HeldOutPredictions) -> Confusion:
    """Classes beyond the largest share one last row and column."""
    target, labels = held_out.target, list(study.data.reading.classes)
    shown = _largest_classes(target, len(labels) if len(labels) <= MOST_CLASSES + 1 else MOST_CLASSES)
    row_of_class = np.full(len(labels), len(shown))
    row_of_class[shown] = np.arange(len(shown))
    names = [labels[at] for at in shown]
    if len(shown) < len(labels):
        names.append(f"{len(labels) - len(shown):,} others")
    return Confusion(
        names,
        confusion_matrix(
            row_of_class[target.values], row_of_class[held_out.predictions.argmax(axis=1)], len(names)
        ).tolist(),
    )


def _largest_classes(target: Target, most: int) -> list[int]:
    assert target.classes is not None
    return sorted(np.argsort(-np.bincount(target.values, minlength=len(target.classes)), kind="stable")[:most].tolist())
