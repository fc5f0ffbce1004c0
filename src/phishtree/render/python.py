"""A tree as a Python module that needs nothing but the standard library."""

import inspect
import math
from collections.abc import Iterator
from typing import Any

from phishtree.render import wording
from phishtree.render.cascade import Check, Line, cascade, check_for
from phishtree.table import categories
from phishtree.table.matching import MISSING_MARKERS, NUMBER_MISSING_MARKERS, missing_numbers
from phishtree.table.typed import Column
from phishtree.tree.arrays import TIE
from phishtree.tree.conditions import moment
from phishtree.tree.model import Model
from phishtree.tree.view import Node, TreeView, single_tree

_PREDICT = '''"""A decision tree exported by phishtree."""


def predict(row):
    """The answer for one row: a dict by column name, or a list in the order of _COLUMNS. None is missing."""
    if not hasattr(row, "keys"):
        row = dict(zip(_COLUMNS, row, strict=True))
    row = {name: read(row[name]) for name, read in _READERS.items()}'''

_READERS = {
    "numeric": '''
def _number(value):
    """A missing value becomes NaN, which fails every comparison."""
    return float("nan" if str(value).strip().lower() in _MISSING else value)
''',
    "date": '''
def _date(value):
    """ISO text in UTC, which sorts as time does. A missing value becomes None."""
    from datetime import datetime, timedelta

    if str(value).strip().lower() in _MISSING:
        return None
    time = datetime.fromisoformat(str(value).strip())
    return (time.replace(tzinfo=None) - (time.utcoffset() or timedelta())).isoformat(" ")
''',
    "categorical": '''
def _category(categories, merges_spellings):
    """A reader that gives the model's own category, or None if the value is missing or new."""
    index = CategoryIndex(categories, merges_spellings)

    def read(value):
        code = index.find(value if isinstance(value, (str, int, float, type(None))) else str(value))
        return None if code == MISSING else categories[code]

    return read
''',
}

_WITH_MISSING = '''
def _with_missing(read, words, values):
    """A reader for which the words and values that training took as missing are missing too."""
    return lambda value: read(None if str(value).strip().lower() in words or read(value) in values else value)
'''

_MIX = '''
def _mix(row):
    """A row with a missing value goes down every branch, in proportion to its size, and the leaves are averaged."""
    totals, stack = [0.0] * {width}, [(0, 1.0)]
    while stack:
        node, share = stack.pop()
        for output, value in _LEAVES.get(node, ()):
            totals[output] += share * value
        branches = _BRANCHES.get(node, ())
        taken = [(child, share) for child, _, takes in branches if takes(row)]
        stack += taken or [(child, share * part) for child, part, _ in branches]
    return {answer}
'''
_WINNER = "next(label for label, total in zip({labels!r}, totals) if total >= max(totals) - {tie})"


def to_python(model: Model) -> str:
    """Source that defines `predict(row)`. The user's text appears in it only as string literals."""
    view = single_tree(model, "Python code")
    lines = list(cascade(view))
    used = [model.columns[index] for index in sorted(set(view.arrays.column.tolist())) if index >= 0]
    parts = [_PREDICT, *_body(view, lines), ""]
    if any(column.kind == "categorical" for column in used):
        parts.append(_source_of_matching())
    if any(column.missing_words for column in used):
        parts.append(_WITH_MISSING)
    parts += [source for kind, source in _READERS.items() if any(column.kind == kind for column in used)]
    if any(line.action == "mix" for line in lines):
        parts += _mixing(view)
    parts += [
        "",
        f"_MISSING = {sorted({mark.lower() for mark in (*MISSING_MARKERS, *NUMBER_MISSING_MARKERS)})!r}",
        f"_COLUMNS = {[column.name for column in model.columns]!r}",
        "_READERS = {",
        *(f"    {column.name!r}: {_reader(column)}," for column in used),
        "}\n",
    ]
    return "\n".join(parts)


def _body(view: TreeView, lines: list[Line]) -> Iterator[str]:
    for line in lines:
        indent = "    " * (line.nesting_depth + 1)
        if line.check:
            yield f"{indent}if {_condition(line.check)}:"
            indent += "    "
        if line.leaf:
            answer, support = _plain(view.answer(line.leaf)), wording.support_text(view, line.leaf, name_class=False)
            yield f"{indent}return {answer!r}  # {support}"
        elif line.action == "mix":
            yield f"{indent}return _mix(row)"


def _mixing(view: TreeView) -> Iterator[str]:
    answer = _WINNER.format(labels=list(map(_plain, view.labels)), tie=TIE) if view.labels else "totals[0]"
    yield _MIX.format(width=len(view.root.value), answer=answer)
    nodes = list(view.walk())
    yield "\n_BRANCHES = {"
    yield from (f"    {node.id}: [{', '.join(_branches(view, node))}]," for node in nodes if node.split)
    yield "}\n_LEAVES = {"
    for node in nodes:
        if node.split is None:
            yield f"    {node.id}: {[(output, value) for output, value in enumerate(node.value) if value]},"
    yield "}"


def _branches(view: TreeView, node: Node) -> Iterator[str]:
    assert node.split is not None
    for child, branch in zip(view.children(node), node.split.branches, strict=True):
        takes = _condition(check_for(branch, node.split.branches)) if branch.is_possible else "False"
        yield f"({child.id}, {child.share!r}, lambda row: {takes})"


def _condition(check: Check) -> str:
    value, is_date = f"row[{check.column.name!r}]", check.column.kind == "date"
    if check.operator == "in":
        if len(check.categories) == 1:
            return f"{value} {'!=' if check.negated else '=='} {check.categories[0]!r}"
        return f"{value} {'not in' if check.negated else 'in'} {{{', '.join(map(repr, check.categories))}}}"
    if check.operator == "known":
        text = value if is_date else f"{value} == {value}"
    elif check.threshold == math.inf:
        text = "False"
    elif is_date:
        text = f"({value} and {value} {check.operator} {moment(check.threshold).isoformat(' ')!r})"
    else:
        text = f"{value} {check.operator} {check.threshold!r}"
    return f"not {text}" if check.negated else text


def _source_of_matching() -> str:
    """The code by which `predict` itself finds a category, without its docstring."""
    return inspect.getsource(categories).split('"""', 2)[2].removeprefix("\n")


def _reader(column: Column) -> str:
    if column.kind == "categorical":
        return f"_category({list(column.categories)!r}, {column.merges_spellings})"
    reader = "_date" if column.kind == "date" else "_number"
    if not column.missing_words:
        return reader
    numbers = missing_numbers(column.missing_words, column.kind)
    values = [moment(number).isoformat(" ") for number in numbers] if column.kind == "date" else numbers
    return f"_with_missing({reader}, {[word.lower() for word in column.missing_words]!r}, {values!r})"


def _plain(label: Any) -> Any:
    """A label of a type that has no literal, such as a date, becomes its text."""
    return label if type(label) in (str, int, float, bool) else str(label)
