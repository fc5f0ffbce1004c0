"""Hand-built and seeded random models, with rows that probe every branch of them."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import numpy as np

from phishtree.table.typed import Column, Table
from phishtree.tree.arrays import AS_MISSING, FRACTIONAL, LEAF, Tree
from phishtree.tree.conditions import MissingRule
from phishtree.tree.model import Model

HOSTILE = (
    "<=50K",
    "a&b &amp; &#60;",
    "back\\slash \\N \\",
    'it\'s "quoted", twice',
    "</script><img src=x onerror=window.hacked=1>",
    "'); DROP TABLE t; --",
    '"""\nraise SystemExit\n{p} %s',
    "色泽",
    "\x1b[31m]]>",
)
COLUMNS = (
    Column("size"),
    Column("mix_share"),
    Column("seen", "date"),
    Column("colour", "categorical", ("blue", "green", "red", "white", "yellow")),
    Column("code", "categorical", (-1, 0, 1, 7)),
    Column("ripe", "categorical", (False, True)),
    *(Column(name) for name in HOSTILE[:4]),
    *(Column(name, "categorical", tuple(sorted(HOSTILE))) for name in HOSTILE[4:]),
)
NUMBERS = (-2.5, 0.0, 1e-7, 0.1 + 0.2, 1 / 3, 2.45, 7.0, 1700000000.0, 1700000030.0, 1e22)
SECONDS = (-86400.0, 0.0, 1600000000.25, 1699920000.0, 1699963200.0, 1700000030.0)


@dataclass
class Spec:
    """A node by hand: a leaf's class counts (or weight and mean), or a split and its children."""

    counts: tuple = ()
    column: int = LEAF
    children: list = field(default_factory=list)
    threshold: float = 0.0
    levels: dict = field(default_factory=dict)
    missing: int = 0
    other: int = AS_MISSING


def leaf(*counts):
    return Spec(counts)


def build(root, regression=False):
    order, first = [root], []
    for spec in order:
        first.append(len(order) if spec.children else 0)
        order += spec.children
    sums = [None] * len(order)
    for at, spec in reversed(list(enumerate(order))):
        own = (spec.counts[0], spec.counts[0] * spec.counts[1]) if regression and spec.counts else spec.counts
        sums[at] = sum(sums[first[at] : first[at] + len(spec.children)]) if spec.children else np.array(own, float)
    sums = np.array(sums)
    weight = sums[:, 0] if regression else sums.sum(axis=1)
    value = (sums[:, 1:] if regression else sums) / np.where(weight, weight, 1)[:, None]
    for at, spec in enumerate(order):
        for child in range(first[at], first[at] + len(spec.children)):
            if not weight[child]:
                value[child] = value[at]
    levels = [sorted(spec.levels.items()) for spec in order]
    n_children = np.array([len(spec.children) for spec in order], np.int32)
    return Tree(
        column=np.array([spec.column for spec in order], np.int32),
        threshold=np.array([spec.threshold for spec in order]),
        first_child=np.array(first, np.int32),
        n_children=n_children,
        missing_branch=np.array([spec.missing for spec in order], np.int32),
        other_branch=np.array([spec.other for spec in order], np.int32),
        level_start=np.cumsum([0, *map(len, levels)]),
        levels=np.array([level for pairs in levels for level, _ in pairs], np.int32),
        level_branch=np.array([branch for pairs in levels for _, branch in pairs], np.int32),
        weight=weight.copy(),
        value=value,
        score=0.25 * (n_children > 0),
        gain=0.5 * (n_children > 0),
    )


def model_of(root, columns=COLUMNS, classes=("no", "yes"), algorithm="cart"):
    classes = None if classes is None else np.array(classes)
    return Model(algorithm, tuple(columns), "label", classes, (build(root, classes is None),), "gain")


def smoothed(model):
    """Each node's value halfway to the root's."""
    [tree] = model.trees
    return replace(model, trees=(replace(tree, value=(tree.value + tree.value[0]) / 2, unsmoothed_value=tree.value),))


def random_model(seed, algorithm="cart", classes=("no", "maybe", "yes"), depth=5, columns=None):
    """Small whole counts make ties common. Repeated splits make branches that few rows or none can reach."""
    random = np.random.default_rng(seed)
    numeric = classes is None or algorithm == "boosted"

    def grow(depth):
        if depth <= 0:
            if numeric:
                return leaf(random.integers(1, 4), random.normal())
            return leaf(*np.bincount(random.integers(len(classes), size=random.integers(1, 4)), None, len(classes)))
        spec = Spec(column=int(random.choice(columns) if columns else random.integers(len(COLUMNS))))
        column, width = COLUMNS[spec.column], 2
        if column.kind == "categorical":
            present = random.permutation(len(column.categories))[: random.integers(2, 5)].tolist()
            width = len(present) if algorithm in ("id3", "c45") else 2
            spec.levels = {level: at % width for at, level in enumerate(present)}
        else:
            spec.threshold = random.choice([*(SECONDS if column.kind == "date" else NUMBERS), np.inf])
        spec.children = [grow(depth - random.integers(1, 3)) for _ in range(width)]
        spec.missing = FRACTIONAL if algorithm in ("id3", "c45") else int(random.integers(width))
        if algorithm == "c45" and len(spec.levels) < len(column.categories):
            spec.other = width
            spec.children.append(leaf(*[0] * (2 if numeric else len(classes))))
        return spec

    outputs = 0 if algorithm != "boosted" else 1 if len(classes or ()) <= 2 else len(classes)
    trees = tuple(build(grow(depth), numeric) for _ in range(6 if algorithm in ("forest", "boosted") else 1))
    baseline = tuple(random.normal(size=outputs).tolist())
    aggregation = {"forest": "mean", "boosted": "sum"}.get(algorithm, "single")
    link_function = {0: "identity", 1: "logistic"}.get(outputs, "softmax") if classes else "identity"
    stated = {"baseline": baseline, "aggregation": aggregation, "link_function": link_function}
    return Model(algorithm, COLUMNS, "label", classes and np.array(classes), trees, "gain", **stated)


def chain(depth, missing=0):
    """One split a depth, each peeling off a leaf."""
    spec = leaf(1, 0)
    for step in reversed(range(depth)):
        spec = Spec((), 0, [leaf(step % 2, 1 - step % 2), spec], step + 0.5, missing=missing)
    return model_of(spec, [Column("x")], algorithm="c45" if missing == FRACTIONAL else "cart")


def balanced(depth):
    """2**depth leaves over x in 0..2**depth, of alternating class, built without a Python object a node."""
    node = np.arange(2 ** (depth + 1) - 1)
    node_depth = np.log2(node + 1).astype(int)
    inner, span = node_depth < depth, 2.0 ** (depth - node_depth)
    second = np.where(inner, 0.5, node % 2)
    none = np.zeros(0, np.int32)
    tree = Tree(
        column=np.where(inner, 0, LEAF).astype(np.int32),
        threshold=np.where(inner, (node + 1.5 - 2**node_depth) * span, 0),
        first_child=np.where(inner, 2 * node + 1, 0).astype(np.int32),
        n_children=2 * inner.astype(np.int32),
        missing_branch=np.zeros(len(node), np.int32),
        other_branch=np.full(len(node), AS_MISSING, np.int32),
        level_start=np.zeros(len(node) + 1, np.int64),
        levels=none,
        level_branch=none,
        weight=span,
        value=np.column_stack([1 - second, second]),
        score=0.5 * inner,
        gain=0.5 * inner,
    )
    return Model("cart", (Column("x"),), "label", np.array(["no", "yes"]), (tree,), "gain")


def probing_rows(model, n_rows=200, missing=0.2, seed=0):
    """Values on and beside the thresholds, every category, and missing values."""
    random = np.random.default_rng(seed)
    values = np.empty((n_rows, len(model.columns)))
    for at, column in enumerate(model.columns):
        thresholds = np.concatenate([[0], *(tree.threshold[tree.column == at] for tree in model.trees)])
        thresholds = thresholds[np.isfinite(thresholds)]
        if column.kind == "categorical":
            choices = np.arange(len(column.categories))
        elif column.kind == "date":
            choices = np.concatenate([thresholds, thresholds + 0.25, thresholds - 0.25, thresholds + 86400])
        else:
            choices = np.concatenate([thresholds, np.nextafter(thresholds, np.inf), np.nextafter(thresholds, -np.inf)])
        values[:, at] = random.choice(choices, n_rows)
    values[random.random(values.shape) < missing] = np.nan
    return Table(model.columns, values)


def meets(condition, value):
    """Whether a whole row meets a condition, as a reader would work it out: a check on the routing kernels."""
    if np.isnan(value):
        return condition.missing is MissingRule.ALL
    return condition.low < value <= condition.high if condition.codes is None else value in condition.included_codes


def as_records(table):
    """Rows as a user holds them. Every other missing value among words is a category that no model has seen."""

    def cell(column, value, row):
        if np.isnan(value):
            return "unheard of" if row % 2 and column.categories and isinstance(column.categories[0], str) else None
        if column.kind == "date":
            return datetime(1970, 1, 1) + timedelta(seconds=value)
        return column.categories[int(value)] if column.kind == "categorical" else value

    return [
        {column.name: cell(column, value, row) for column, value in zip(table.columns, values, strict=True)}
        for row, values in enumerate(table.values.astype(float).tolist())
    ]
