"""A tree as one SQL expression that SQLite and DuckDB both run."""

import math
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from typing import Any

from phishtree.render.cascade import Check, Line, cascade, check_for
from phishtree.runtime.errors import InputError
from phishtree.table.categories import MISSING, spelling_key
from phishtree.table.matching import find_categories, missing_numbers
from phishtree.table.typed import Category, Column
from phishtree.tree.arrays import TIE
from phishtree.tree.conditions import moment
from phishtree.tree.model import Model
from phishtree.tree.view import Node, TreeView, single_tree

# SQLite's parser holds 100 symbols, and each nested CASE takes six.
DEEPEST_NESTING = 8
# SQLite has no boolean type, so a column may hold either words or numbers.
_BOOLEANS: dict[Category, list[str]] = {True: ["true", "1", "1.0"], False: ["false", "0", "0.0"]}

# The tables' own names must not hide a column of the user's, so they all start with {p}.
_MIXING = """(
  -- A row with a missing value goes down every branch, in proportion to its size, and the leaves are averaged.
  WITH RECURSIVE {p}branch({p}parent, {p}child, {p}part) AS (VALUES
    {branches}
  ), {p}leaf({p}end, {p}class, {p}value) AS (VALUES
    {leaves}
  ), {p}reach({p}node, {p}share) AS (
    SELECT 0, 1e0
    UNION ALL
    SELECT {p}child, {p}share * CASE {p}node
      {splits}
    END
    FROM {p}reach JOIN {p}branch ON {p}parent = {p}node WHERE {p}share > 0
  ), {p}total({p}class, {p}sum) AS (
    SELECT {p}class, SUM({p}share * {p}value) FROM {p}reach JOIN {p}leaf ON {p}end = {p}node GROUP BY {p}class
  )
  {answer}
)"""
_WINNER = """SELECT CASE MIN({p}class) {labels} END
  FROM (SELECT {p}class, MAX({p}sum) OVER () - {p}sum AS {p}lag FROM {p}total) AS {p}ranked
  WHERE {p}lag <= {tie}"""


def to_sql(model: Model) -> str:
    """Use it as `SELECT <expression> FROM table`. It gives the class, or the number for regression."""
    view = single_tree(model, "SQL")
    lines = list(cascade(view))
    _check_names(model, lines)
    plain = "\n".join(_cases(view, lines))
    return f"COALESCE({plain}, {_mixing(view)})" if any(line.action == "mix" for line in lines) else plain


def _cases(view: TreeView, lines: list[Line]) -> Iterator[str]:
    opened = False
    guards: list[str] = []  # The checks of blocks too deep to nest, repeated before each line within them.
    for line in lines:
        indent = "    " * min(line.nesting_depth, DEEPEST_NESTING)
        result = literal(view.answer(line.leaf)) if line.leaf else "NULL"
        if line.check is None and not guards:
            yield f"{indent}  ELSE {result}\n{indent}END" if opened else indent + result
            opened = True
            continue
        if not opened:
            yield f"{indent}CASE"
        opened = True
        conditions = [*guards, _condition(line.check)] if line.check else guards
        when = f"{indent}  WHEN {' AND '.join(conditions)} THEN"
        if line.action != "open":
            yield f"{when} {result}"
            guards = guards if line.check else guards[:-1]
        elif line.nesting_depth < DEEPEST_NESTING:
            yield when
            opened = False
        else:
            guards = conditions


def _mixing(view: TreeView) -> str:
    prefix = "mix_"
    while any(column.name.lower().startswith(prefix) for column in view.model.columns):
        prefix += "_"
    nodes = list(view.walk())
    branches = [f"({node.parent}, {node.id}, {literal(node.share)})" for node in nodes[1:]]
    leaves = [
        f"({node.id}, {output}, {literal(value)})"
        for node in nodes
        for output, value in enumerate(node.value)
        if node.split is None and (value or not view.labels)
    ]
    labels = " ".join(f"WHEN {index} THEN {literal(label)}" for index, label in enumerate(view.labels))
    return _MIXING.format(
        p=prefix,
        branches=",\n    ".join(branches),
        leaves=",\n    ".join(leaves),
        splits="\n      ".join(_share_passed(view, node, prefix) for node in nodes if node.split),
        answer=_WINNER.format(p=prefix, labels=labels, tie=TIE) if labels else f"SELECT {prefix}sum FROM {prefix}total",
    )


def _share_passed(view: TreeView, node: Node, prefix: str) -> str:
    """1 for the child that the row's value picks and 0 for the others; with no pick, each child's part."""
    assert node.split is not None
    branches = node.split.branches
    picks = " ".join(
        f"WHEN {_condition(check_for(branch, branches))} THEN CAST({prefix}child = {child} AS INTEGER)"
        for child, branch in enumerate(branches, view.arrays.first_child.item(node.id))
        if branch.is_possible
    )
    return f"WHEN {node.id} THEN CASE {picks} ELSE {prefix}part END"


def _condition(check: Check) -> str:
    value = _value(check.column)
    if check.operator == "known":
        return f"{value} IS {'' if check.negated else 'NOT '}NULL"
    if check.operator == "in":
        text = _is_among(check.column, check.categories)
    elif check.threshold == math.inf:
        text = "FALSE"
    elif check.column.kind == "date":  # "~" follows whatever else a timestamp's text may end in.
        text = f"{value} {check.operator} '{moment(check.threshold).isoformat(' ', 'microseconds')}~'"
    else:
        text = f"{value} {check.operator} {literal(check.threshold)}"
    return f"({text}) IS NOT TRUE" if check.negated else text


def _is_among(column: Column, categories: tuple[Category, ...]) -> str:
    if not categories:
        return "FALSE"
    if all(isinstance(category, bool) for category in column.categories):
        value, spellings = f"LOWER({_trimmed(column)})", _BOOLEANS
    else:
        value, spellings = _spellings(column)
    listed = [literal(spelling) for category in categories for spelling in spellings.get(category, [category])]
    return f"{value} = {listed[0]}" if len(listed) == 1 else f"{value} IN ({', '.join(listed)})"


@lru_cache(256)
def _spellings(column: Column) -> tuple[str, dict[Category, list[str]]]:
    """An expression for a categorical column, and its values that `predict` takes for each category.

    They are listed, since databases differ in how they change the case of letters beyond ASCII.
    """
    name = _quoted(column.name, '"')
    texts = list(map(str, column.categories))
    has_words = any(text.lower() != text.upper() or not text.isascii() for text in texts)
    if not (column.merges_spellings and has_words):  # The database may hold "1" and "2" as numbers.
        return name, {}
    can_trim = len({text.strip() for text in texts}) == len(texts)
    candidates = [*texts, *(form for text in texts for form in _usual_forms(text)), *column.other_spellings]
    if can_trim:
        candidates = [text.strip(" ") for text in candidates]
    candidates = list(dict.fromkeys(candidates))
    spellings: dict[Category, list[str]] = {category: [] for category in column.categories}
    for text, code in zip(candidates, find_categories(candidates, column.categories, True), strict=True):
        if code != MISSING:
            spellings[column.categories[code]].append(text)
    return _trimmed(column) if can_trim else name, spellings


def _usual_forms(text: str) -> list[str]:
    """The text in each usual letter case, with and without a full stop, and with accents composed or not."""
    words = (text.strip().removesuffix("."), spelling_key(text))
    cases = [case(word) for word in words for case in (str, str.lower, str.upper, str.capitalize, str.title)]
    return [unicodedata.normalize(form, word + end) for form in ("NFC", "NFD") for end in ("", ".") for word in cases]


def _trimmed(column: Column) -> str:
    name = _quoted(column.name, '"')
    return f"TRIM(CAST({name} AS TEXT))"


def _value(column: Column) -> str:
    """A number or date, which is NULL where the model takes it as missing."""
    name = _quoted(column.name, '"')
    if column.missing_words:
        words = [word.lower() for word in column.missing_words]
        if column.kind == "date":
            moments = map(moment, missing_numbers(column.missing_words, "date"))
            words += [each.isoformat(separator).lower() for each in moments for separator in " T"]
        listed = ", ".join(map(literal, dict.fromkeys(words)))
        name = f"CASE WHEN LOWER({_trimmed(column)}) IN ({listed}) THEN NULL ELSE {name} END"
    if column.kind == "date":  # The databases share no date function, but ISO text sorts as time does.
        return f"RTRIM(REPLACE(CAST({name} AS TEXT), 'T', ' '), 'Z')"
    # DuckDB puts NaN above every number, where the model takes it for a missing value.
    value = f"NULLIF(CAST({name} AS DOUBLE), 'NaN')"
    for number in missing_numbers(column.missing_words):
        value = f"NULLIF({value}, {literal(number)})"
    return value


def literal(value: Any) -> str:
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float):
        return _double(value)
    return str(value) if isinstance(value, int) else _quoted(str(value), "'")


def _double(value: float) -> str:
    """With an exponent, or DuckDB reads a decimal. SQLite can misround digits midway between doubles."""
    text = repr(value).removesuffix(".0")
    if abs(Decimal(text) - Decimal(value)) > Decimal(math.ulp(value)) * Decimal("0.49"):
        text = f"{value:.17e}"
    return text if "e" in text else f"{text}e0"


def _quoted(text: str, quote: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL cannot hold the NUL character in {text[:60]!r}")
    return quote + text.replace(quote, 2 * quote) + quote


def _check_names(model: Model, lines: list[Line]) -> None:
    folded = [column.name.encode().lower() for column in model.columns]
    for name in sorted({line.check.column.name for line in lines if line.check}):
        if not name:
            raise InputError("SQL cannot refer to a column that has no name")
        if folded.count(name.encode().lower()) > 1:
            raise InputError(f"SQL cannot tell column {name!r} from another that differs only in letter case")
