"""The parts of which every SQL export is made: conditions on a row, and a tree as CASEs."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache

import numpy as np

from phishtree.render.cascade import Check, Line, cascade
from phishtree.render.spellings import codes_by_spelling, likely_spellings
from phishtree.render.sql.dialects import Dialect
from phishtree.runtime.errors import InputError
from phishtree.table.matching import missing_numbers
from phishtree.table.typed import Category, Column
from phishtree.tree.conditions import moment
from phishtree.tree.model import Model
from phishtree.tree.view import Node, TreeView

# SQLite's parser holds 100 symbols, and each nested CASE takes six. Conditions and an ensemble's sums need the rest.
DEEPEST_NESTING = 6
DEEPEST_NESTING_IN_ENSEMBLE = 3
# Each term of a sum is one step deeper, and databases allow a few hundred steps. Longer sums get brackets.
MOST_TERMS = 100
# SQLite and MySQL have no boolean type, so a column may hold either words or numbers.
_BOOLEANS: dict[Category, list[str]] = {True: ["true", "1", "1.0"], False: ["false", "0", "0.0"]}
_DECIMAL = re.compile(r"[-+]?[0-9]*\.?[0-9]+")


class Writer:
    """Writes for one model in one dialect. Subqueries start their own names with `prefix`, so as to hide no column."""

    def __init__(self, model: Model, dialect: Dialect, converts_once: bool = False) -> None:
        _check_names(model, dialect)
        self.model = model
        self.dialect = dialect
        self.literal = dialect.literal
        self.prefix = "mix_"
        while any(column.name.lower().startswith(self.prefix) for column in model.columns):
            self.prefix += "_"
        self._spellings = cache(self._find_spellings)
        self._converts_once = converts_once
        self._aliases: dict[str, str] = {}

    def with_conversions(self, expression: str) -> str:
        """The finished expression, with the converted columns that it refers to by alias, if any."""
        if not self._aliases:
            return expression
        columns = ",\n  ".join(f"{value} AS {alias}" for value, alias in self._aliases.items())
        return f"(SELECT {expression}\nFROM (SELECT\n  {columns}\n) AS {self.prefix}row)"

    def cases(self, view: TreeView, result: Callable[[Node], str]) -> str:
        """The `result` of the row's leaf, or NULL if the row becomes fractional instances."""
        return "\n".join(self._lines(cascade(view), result))

    def label_of(self, index: str) -> str:
        labels = " ".join(f"WHEN {at} THEN {self.literal(label)}" for at, label in enumerate(self.model.labels))
        return f"CASE {index} {labels} END"

    def condition(self, check: Check) -> str:
        column = check.column
        if check.operator == "known":
            return f"{self._value(column)} IS {'' if check.negated else 'NOT '}NULL"
        if check.operator == "in":
            text = self._is_among(column, check.categories)
        elif check.threshold == math.inf:
            text = "FALSE"
        elif column.kind == "date":
            source = self._without_missing_words(column)
            text = self.dialect.compare_date(source, self._value(column), check.operator, moment(check.threshold))
        else:
            text = f"{self._value(column)} {check.operator} {self.literal(check.threshold)}"
        return f"({text}) IS NOT TRUE" if check.negated else text

    def _lines(self, lines: Iterable[Line], result: Callable[[Node], str]) -> Iterator[str]:
        deepest = DEEPEST_NESTING_IN_ENSEMBLE if self.model.is_ensemble else DEEPEST_NESTING
        opened = False
        guards: list[str] = []  # The checks of blocks too deep to nest, repeated before each line within them.
        for line in lines:
            indent = "    " * min(line.nesting_depth, deepest)
            answer = result(line.leaf) if line.leaf else "NULL"
            if line.check is None and not guards:
                yield f"{indent}  ELSE {answer}\n{indent}END" if opened else indent + answer
                opened = True
                continue
            if not opened:
                yield f"{indent}CASE"
            opened = True
            conditions = [*guards, self.condition(line.check)] if line.check else guards
            when = f"{indent}  WHEN {' AND '.join(conditions)} THEN"
            if line.action != "open":
                yield f"{when} {answer}"
                guards = guards if line.check else guards[:-1]
            elif line.nesting_depth < deepest:
                yield when
                opened = False
            else:
                guards = conditions

    def _is_among(self, column: Column, categories: tuple[Category, ...]) -> str:
        if not categories:
            return "FALSE"
        value, spellings = self._spellings(column)
        value = self._converted(value)
        listed = [self.literal(spelling) for category in categories for spelling in spellings.get(category, [category])]
        return f"{value} = {listed[0]}" if len(listed) == 1 else f"{value} IN ({', '.join(listed)})"

    def _find_spellings(self, column: Column) -> tuple[str, dict[Category, list[str]]]:
        """An expression for a categorical column, and its values that `predict` takes for each category.

        They are listed, since databases differ in how they change the case of letters beyond ASCII.
        """
        dialect = self.dialect
        name = dialect.name(column.name)
        if all(isinstance(category, bool) for category in column.categories):
            return self._lowered(name), _BOOLEANS
        if numbers := [category for category in column.categories if not isinstance(category, str)]:
            return dialect.code(name) if max(map(abs, numbers)) < 2**53 else name, {}
        texts = list(map(str, column.categories))
        if all(_DECIMAL.fullmatch(text) for text in texts):  # The database may hold them as numbers.
            return name, {}
        value = dialect.text(name)
        candidates = [*likely_spellings(column), "0", "1", "false", "true"]  # As a database may show a boolean.
        if len({text.strip() for text in texts}) == len(texts):
            value = f"TRIM({value})"
            candidates = [text.strip(" ") for text in candidates]
        spellings: dict[Category, list[str]] = {}
        for text, code in codes_by_spelling(column, candidates).items():
            spellings.setdefault(column.categories[code], []).append(text)
        return dialect.exact(value), spellings

    def _value(self, column: Column) -> str:
        """A number or date, which is NULL where the model takes it as missing."""
        dialect = self.dialect
        source = self._without_missing_words(column)
        value = dialect.date(source) if column.kind == "date" else dialect.number(source)
        for number in missing_numbers(column.missing_words, column.kind):
            missing = dialect.date_literal(moment(number)) if column.kind == "date" else self.literal(number)
            value = f"NULLIF({value}, {missing})"
        return self._converted(value)

    def _converted(self, value: str) -> str:
        if not self._converts_once:
            return value
        return self._aliases.setdefault(value, f"{self.prefix}{len(self._aliases)}")

    def _without_missing_words(self, column: Column) -> str:
        name = self.dialect.name(column.name)
        words = [word.lower() for word in column.missing_words]
        if not words:
            return name
        if column.kind == "date":
            moments = map(moment, missing_numbers(column.missing_words, "date"))
            words += [each.isoformat(separator).lower() for each in moments for separator in " T"]
        listed = ", ".join(map(self.literal, dict.fromkeys(words)))
        return f"CASE WHEN {self._lowered(name)} IN ({listed}) THEN NULL ELSE {name} END"

    def _lowered(self, name: str) -> str:
        return f"LOWER(TRIM({self.dialect.text(name)}))"


def joined(terms: Sequence[str], operator: str) -> str:
    """A sum or product of any length, in brackets."""
    if len(terms) > MOST_TERMS:
        groups = [terms[start : start + MOST_TERMS] for start in range(0, len(terms), MOST_TERMS)]
        return joined([joined(group, operator) for group in groups], operator)
    return "(" + f"\n{operator} ".join(terms) + ")"


def _check_names(model: Model, dialect: Dialect) -> None:
    n_alike = Counter(dialect.name_key(column.name) for column in model.columns)
    used = np.unique(np.concatenate([tree.column[tree.n_children > 0] for tree in model.trees]))
    for name in (model.columns[index].name for index in used):
        if not name:
            raise InputError("SQL cannot refer to a column that has no name")
        if n_alike[dialect.name_key(name)] > 1:
            raise InputError(
                f"SQL cannot tell column {name!r} from another that differs only in letter case "
                "or, in PostgreSQL, only after 63 bytes"
            )
