"""The model file: versioned JSON that is only ever data. docs/model-file.md describes the format."""

import array
import math
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import numpy as np
import orjson

from phishtree.runtime.errors import InputError
from phishtree.runtime.output import printable, replacing
from phishtree.table.typed import Category, Column
from phishtree.tree.algorithms import Algorithm
from phishtree.tree.arrays import LAYOUTS
from phishtree.tree.checks import LARGEST_LEAF_VALUE, check_trees, require
from phishtree.tree.joined import ARRAY_NAMES, JoinedTrees, join_trees, separate_trees
from phishtree.tree.migrations import migrate
from phishtree.tree.model import Aggregation, Model

FORMAT = "phishtree-model"
VERSION = 2
MAX_BYTES = 2 << 30
MAX_LABEL_CHARACTERS = 1 << 26

_CLASS_TYPES = re.compile(r"str|object|bool|u?int(8|16|32|64)|float(16|32|64)|datetime64\[([DYMhms]|[mun]s)\]")


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    data = model_to_bytes(model)
    with replacing(path) as file:
        file.write(data)


def load_model(path: str | os.PathLike[str]) -> Model:
    path = Path(path)
    name = printable(str(path))
    try:
        _check_size(path.stat().st_size, name)
        with path.open("rb") as file:
            data = file.read() if path.is_file() else file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None
    return model_from_bytes(data, name)


def model_to_bytes(model: Model) -> bytes:
    """What could not be loaded again is refused now, while the model is still in memory."""
    nodes = join_trees(model.trees)
    try:
        header = orjson.dumps(_header(model), _plain, orjson.OPT_NON_STR_KEYS)
        check_trees(nodes, _read_header(orjson.loads(header)))
    except (InputError, orjson.JSONEncodeError) as error:
        raise InputError(f"this model cannot be saved: {error}") from None
    arrays = orjson.dumps(vars(nodes), option=orjson.OPT_SERIALIZE_NUMPY)
    data = b"".join([header[:-1], b',\n"nodes":', arrays, b"}\n"])
    _check_size(len(data), "this model")
    return data


def model_from_bytes(data: bytes, name: str = "the model file") -> Model:
    _check_size(len(data), name)
    try:
        document = orjson.loads(data.removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError as error:
        raise InputError(f"{name} is not a phishtree model: its JSON is broken or cut short ({error})") from None
    is_ours = isinstance(document, dict) and document.get("format") == FORMAT
    require(is_ours, f'{name} is not a phishtree model: it lacks "format": "{FORMAT}"')
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise InputError(f"{name} has format version {version}; upgrade phishtree, which reads up to {VERSION}")
    try:
        require(_field(document, "version", int) >= 1, "its version is unknown")
        document = migrate(document)
        model = _read_header(document)
        arrays = _field(document, "nodes", dict)
        nodes = JoinedTrees(**{array_name: _read_array(arrays, array_name) for array_name in ARRAY_NAMES})
        check_trees(nodes, model)
    except InputError as error:
        raise InputError(f"{name} is damaged: {error}") from None
    return replace(model, trees=separate_trees(nodes))


def _check_size(size: int, name: str) -> None:
    require(size <= MAX_BYTES, f"{name} is larger than the {MAX_BYTES >> 30} GiB that a model file may be")


def _header(model: Model) -> dict[str, Any]:
    classes = None
    if model.classes is not None:
        kind = model.classes.dtype.kind
        labels = model.classes.astype(str).tolist() if kind == "M" else model.labels
        classes = {"type": "str" if kind in "UT" else model.classes.dtype.name, "values": labels}
    return {
        "format": FORMAT,
        "version": VERSION,
        "algorithm": model.algorithm,
        "aggregation": model.aggregation,
        "link_function": model.link_function,
        "target": model.target,
        "classes": classes,
        "columns": model.columns,
        "named": model.named,
        "score_name": model.score_name,
        "baseline": model.baseline,
        "weighted": model.weighted,
        "has_missing": model.has_missing,
        "class_rows": model.class_rows,
        # JSON keys are text, and those of `class_weight` need not be.
        "parameters": {
            name: {"pairs": list(value.items())} if isinstance(value, dict) else value
            for name, value in model.parameters.items()
        },
    }


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError


def _read_header(document: dict[str, Any]) -> Model:
    """The model without its trees."""
    model = Model(
        algorithm=_field(document, "algorithm", str),
        columns=tuple(map(_read_column, _items(document, "columns", dict))),
        target=_field(document, "target", str),
        classes=_read_classes(_field(document, "classes", dict, type(None))),
        trees=(),
        score_name=_field(document, "score_name", str),
        named=_field(document, "named", bool),
        baseline=tuple(map(float, _items(document, "baseline", float, int))),
        parameters={name: _read_parameter(value) for name, value in _field(document, "parameters", dict).items()},
        aggregation=_field(document, "aggregation", str),
        link_function=_field(document, "link_function", str),
        weighted=_field(document, "weighted", bool),
        has_missing=tuple(_items(document, "has_missing", bool)),
        class_rows=tuple(_items(document, "class_rows", int)),
    )
    require(model.algorithm in get_args(Algorithm), f"its algorithm {model.algorithm[:40]!r} is unknown")
    require(len(model.columns) > 0, "it has no columns")
    require(len({column.name for column in model.columns}) == len(model.columns), "two columns share a name")
    require(len(model.has_missing) in (0, len(model.columns)), "'has_missing' needs one entry a column, or none")
    require(len(model.class_rows) in (0, len(model.labels)), "'class_rows' needs one entry a class, or none")
    _check_outputs(model)
    return model


def _check_outputs(model: Model) -> None:
    """The aggregation, link function and baseline must together give one probability a class, or one number."""
    require(model.aggregation in get_args(Aggregation), f"its aggregation {model.aggregation[:40]!r} is unknown")
    n_outputs, link_functions = 0, ["identity"]
    if model.aggregation == "sum" and model.classes is None:
        n_outputs, link_functions = 1, ["identity", "log"]
    elif model.aggregation == "sum":
        n_outputs, link_functions = (len(model.labels), ["softmax"]) if len(model.labels) > 2 else (1, ["logistic"])
    require(len(model.baseline) == n_outputs, f"'baseline' must have {n_outputs} entries")
    require(all(abs(start) < LARGEST_LEAF_VALUE for start in model.baseline), "'baseline' is too large to add up")
    require(model.link_function in link_functions, f"its link function must be {' or '.join(link_functions)}")


def _read_column(entry: dict[str, Any]) -> Column:
    column = Column(
        name=_field(entry, "name", str),
        kind=_field(entry, "kind", str),
        categories=tuple(_items(entry, "categories", *get_args(Category))),
        description=_field(entry, "description", str),
        meanings=tuple(_items(entry, "meanings", str)),
        ordered=_field(entry, "ordered", bool),
        merges_spellings=_field(entry, "merges_spellings", bool),
        other_spellings=tuple(_items(entry, "other_spellings", str)),
        missing_words=tuple(_items(entry, "missing_words", str)),
    )
    subject = f"column {column.name[:80]!r}"
    n_categories = len(column.categories)
    require(column.kind in ("numeric", "categorical", "date"), f"{subject} is of an unknown kind")
    require(column.kind == "categorical" or not n_categories, f"{subject} is not categorical, yet has categories")
    require(len(set(column.categories)) == n_categories, f"{subject} repeats a category")
    require(len(column.meanings) in (0, n_categories), f"{subject} needs one meaning a category, or none")
    return column


def _read_classes(entry: dict[str, Any] | None) -> np.ndarray | None:
    if entry is None:
        return None
    dtype = _field(entry, "type", str)
    labels = _items(entry, "values", *get_args(Category))
    require(bool(_CLASS_TYPES.fullmatch(dtype)), f"class labels cannot be of type {dtype[:40]!r}")
    require(0 < len(labels) == len(set(labels)), "its classes are absent or repeated")
    # NumPy pads every label to the longest.
    padded = len(labels) * max(len(str(label)) for label in labels)
    require(padded <= MAX_LABEL_CHARACTERS, "its class labels are too long")
    try:
        with np.errstate(all="ignore"):
            classes = np.array(labels, dtype)
        exact = (classes.astype(str) if classes.dtype.kind == "M" else classes).tolist() == labels
    except (ValueError, OverflowError):
        exact = False
    require(exact, f"its classes are not all of type {dtype}")
    return classes


def _read_parameter(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    pairs = _items(value, "pairs", list)
    sound = all(len(pair) == 2 and not isinstance(pair[0], list | dict) for pair in pairs)
    require(sound, "'pairs' must hold a key and a value in each entry")
    return dict(pairs)


def _read_array(arrays: dict[str, Any], name: str) -> np.ndarray:
    entries = _field(arrays, name, list)
    is_real = name == "unsmoothed_value" or (name in LAYOUTS and LAYOUTS[name].dtype is np.float64)
    if name == "threshold":  # JSON has no infinity.
        entries = [math.inf if entry is None else entry for entry in entries]
    try:  # Unlike NumPy, `array` neither converts text nor rounds.
        return np.asarray(array.array("d" if is_real else "i", entries))
    except (TypeError, OverflowError):
        raise InputError(f"{name!r} must hold only {'numbers' if is_real else '32-bit integers'}") from None


def _field(entry: dict[str, Any], name: str, *types: type) -> Any:
    require(name in entry and type(entry[name]) in types, f"{name!r} is absent or of the wrong type")
    return entry[name]


def _items(entry: dict[str, Any], name: str, *types: type) -> list[Any]:
    items = _field(entry, name, list)
    require(set(map(type, items)) <= set(types), f"{name!r} holds an entry of the wrong type")
    return items
