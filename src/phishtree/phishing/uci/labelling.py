"""Recognise the UCI table however it was saved, and put it in plain words."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from phishtree.phishing.uci.features import CLASS_NAMES, FEATURES, TARGET
from phishtree.table.cells import MISSING, ColumnData
from phishtree.table.matching import find_categories, match_classes, name_key
from phishtree.table.typed import Column, Table, Target

if TYPE_CHECKING:
    import polars as pl

    from phishtree.workflow.preparing import Dataset

_BY_NAME = {name_key(feature.name): feature for feature in FEATURES}
_DESCRIPTIONS = {feature.description for feature in FEATURES}


def relabel(labels: "pl.Series") -> "pl.Series":
    """-1 as phishing and 1 as legitimate, to score a model that `is_uci`. Other labels stay, as text."""
    text = labels.cast(str)
    found = text.drop_nulls().unique().to_list()
    codes = find_categories(found, tuple(CLASS_NAMES))
    names = list(CLASS_NAMES.values())
    return text.replace({label: names[code] for label, code in zip(found, codes, strict=True) if code != MISSING})


def describe(data: "Dataset") -> "Dataset":
    """The UCI table with described columns and the classes phishing and legitimate; any other table as it is."""
    target = _name_classes(data.target)
    features = None if target is data.target or name_key(target.name) in _BY_NAME else _features_of(data.table)
    if features is None or target.classes is None:
        return data
    table = _recoded(data.table, features)
    validation = None
    if data.validation:
        validation = _recoded(data.validation[0], features), _rename_classes(data.validation[1], target.classes)
    labels = target.classes.tolist()
    target = target if data.table.named else replace(target, name=TARGET)
    reports = [
        replace(report, name=column.name, kind=column.kind, categories=len(column.categories))
        for report, column in zip(data.reading.columns, table.columns, strict=True)
    ]
    names = "" if data.table.named else ", so they take its names"
    note = f"The columns are those of the UCI Phishing Websites table{names}: -1 is phishing and 1 is legitimate."
    reading = replace(
        data.reading,
        target=target.name,
        classes=dict(zip(labels, np.bincount(target.values).tolist(), strict=True)),
        columns=reports,
        notes=[*data.reading.notes, note],
    )
    return replace(data, table=table, target=target, reading=reading, validation=validation)


def is_uci(columns: Sequence[Column]) -> bool:
    """Whether these columns, of a table or a model, came through `describe`."""
    return all(column.description in _DESCRIPTIONS for column in columns)


def _name_classes(target: Target) -> Target:
    codes = [MISSING] if target.classes is None else find_categories(target.classes.tolist(), tuple(CLASS_NAMES))
    if MISSING in codes:
        return target
    classes, new_codes = np.unique(np.array([*CLASS_NAMES.values()], object)[codes], return_inverse=True)
    return replace(target, values=new_codes.astype(target.values.dtype)[target.values], classes=classes)


def _rename_classes(target: Target, classes: np.ndarray) -> Target:
    """Held-out labels, which may include others than -1 and 1, as indices into the named classes."""
    assert target.classes is not None
    labels = target.classes.tolist()
    names = list(CLASS_NAMES.values())
    codes = find_categories(labels, tuple(CLASS_NAMES))
    renamed = tuple(label if code == MISSING else names[code] for label, code in zip(labels, codes, strict=True))
    return match_classes(target.name, ColumnData("categorical", target.values, renamed), classes)


def _features_of(table: Table) -> tuple[Column, ...] | None:
    """UCI's columns, if the table has most of their names or, by position, exactly their values."""
    keys = [name_key(column.name) for column in table.columns]
    by_name = set(keys) <= set(_BY_NAME) and 2 * len(keys) > len(FEATURES)
    if not by_name and len(keys) != len(FEATURES):
        return None
    features = [_BY_NAME[key] for key in keys] if by_name else FEATURES
    for column, values, feature in zip(table.columns, table.values.T, features, strict=True):
        codes = _codes(column, np.unique(values[~np.isnan(values)]), feature)
        if MISSING in codes or not (by_name or len(codes) == len(feature.categories)):
            return None
    if table.named:  # A model must find its columns in the file that it was trained on.
        return tuple(replace(feature, name=own.name) for feature, own in zip(features, table.columns, strict=True))
    return tuple(features)


def _recoded(table: Table, features: tuple[Column, ...]) -> Table:
    coded: list[np.ndarray] = []
    for column, values, feature in zip(table.columns, table.values.T, features, strict=True):
        found, rows = np.unique(values, return_inverse=True)
        codes = _codes(column, found[~np.isnan(found)], feature)
        codes += [MISSING] * (len(found) - len(codes))  # NaN sorts last.
        if MISSING in codes:
            coded.append(np.where(np.equal(codes, MISSING), np.nan, codes).astype(np.float32)[rows])
        else:
            coded.append(np.array(codes, np.int8)[rows])
    return Table(features, np.array(coded).T)


def _codes(column: Column, distinct: np.ndarray, feature: Column) -> list[int]:
    """The index among the feature's categories of each of a column's distinct values."""
    values = distinct.tolist()
    cells = [column.categories[int(code)] for code in values] if column.kind == "categorical" else values
    return find_categories(cells, feature.categories)
