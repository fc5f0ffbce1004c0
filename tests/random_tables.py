"""Seeded tables with every kind of column that the engine treats differently."""

from dataclasses import fields

import numpy as np

from phishtree.table.typed import Column, Table, Target


def mixed_table(seed, n_rows=300, n_classes=2, missing=0.0, most_categories=7):
    """`n_classes=0` gives a number to predict."""
    random = np.random.default_rng(seed)
    makers = [
        lambda: random.normal(size=n_rows),
        lambda: random.normal(size=n_rows).round(1),
        lambda: random.integers(-1, 2, n_rows),
        lambda: random.integers(0, 2, n_rows) * 2 - 1,
        lambda: random.integers(0, 12, n_rows),
        lambda: random.integers(0, 3, n_rows) / 4,
        lambda: 1.7e9 + random.integers(0, 50, n_rows) * 1e-6,
        lambda: np.full(n_rows, 3.5),
    ]
    values = [makers[kind]() for kind in random.integers(len(makers), size=random.integers(1, 11))]
    columns = [Column(f"n{at}") for at in range(len(values))]
    for at, size in enumerate(random.integers(2, most_categories + 1, random.integers(0, 4))):
        values.append(random.integers(0, size, n_rows))
        columns.append(Column(f"c{at}", "categorical", tuple(f"v{level}" for level in range(size + at % 2))))
    order = random.permutation(len(columns))
    X = np.column_stack(values).astype(float)[:, order]
    signal = np.sin((X - X.mean(axis=0)) / (X.std(axis=0) + 1e-12) * 2) @ random.normal(size=len(columns))
    signal += random.normal(size=n_rows) * 0.7
    X[random.random(X.shape) < missing * (random.random(len(columns)) < 0.7)] = np.nan
    table = Table(tuple(columns[at] for at in order), X)
    if not n_classes:
        return table, Target("y", signal + 1000)
    labels = signal.argsort().argsort() * n_classes // n_rows
    return table, Target("y", labels, np.arange(n_classes), n_classes)


def assert_same_tree(first, second, exactly=False):
    for field in fields(first):
        ours, theirs = getattr(first, field.name), getattr(second, field.name)
        if exactly or ours is None or ours.dtype.kind != "f":
            np.testing.assert_array_equal(ours, theirs, field.name)
        else:
            np.testing.assert_allclose(ours, theirs, rtol=1e-7, atol=1e-7, err_msg=field.name)
