"""Reports for the terminal. Text from a user's file is shown, never obeyed."""

import json
import math
import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from phishtree.runtime.output import printable

if TYPE_CHECKING:
    from phishtree.workflow.preparing import ReadReport
    from phishtree.workflow.scoring import Scores

MOST_ROWS = 100
MOST_CLASSES_ACROSS = 12
WIDEST_CELL = 50
WIDEST_TEXT = 88
# Reasons for leaving a column out that --keep has no bearing on.
_NOT_OVERRIDDEN = ("ignored", "empty", "the group", "the time")


def say(*lines: str) -> None:
    for line in lines:
        print(printable(line))


def say_wrapped(*paragraphs: str) -> None:
    """Wrap between words only, so that a path can still be copied."""
    width = min(shutil.get_terminal_size().columns, WIDEST_TEXT)
    for text in paragraphs:
        say(*textwrap.wrap(printable(text), width, break_long_words=False, break_on_hyphens=False) or [""])


def remark(*lines: str) -> None:
    """On standard error, so that the result stays clean."""
    for line in lines:
        print(printable(line), file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], n_words: int = 1) -> None:
    """The first `n_words` columns hold words and stand to the left; the rest are figures."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def cell(text: str) -> Text:
        if len(text) > WIDEST_CELL:  # Long names often differ only at the end.
            text = f"{text[: WIDEST_CELL // 3]}…{text[-2 * WIDEST_CELL // 3 + 1 :]}"
        return Text(printable(text))

    table, rows = Table(box=None, padding=(0, 0, 0, 2)), list(rows)
    for at, name in enumerate(header):
        table.add_column(cell(name), justify="left" if at < n_words else "right")
    for row in rows[:MOST_ROWS]:
        table.add_row(*map(cell, row))
    Console(width=10_000).print(table)  # A narrow terminal may wrap a line, but no figure is cut short.
    if len(rows) > MOST_ROWS:
        say(f"  … and {len(rows) - MOST_ROWS:,} more; --json lists them all")


def reading_lines(reading: "ReadReport") -> list[str]:
    """The rows, the target, and whatever was left out or put right."""
    from phishtree.render.wording import counted

    if reading.task == "regression":
        target = "is continuous, so this is regression (--task classification overrides)"
    else:
        sizes = [f"{label} ({size:,})" for label, size in reading.classes.items()]
        shown = sizes if len(sizes) <= MOST_CLASSES_ACROSS else [*sizes[:MOST_CLASSES_ACROSS], "…"]
        target = f"has {counted(len(sizes), 'class', 'classes')}: {', '.join(shown)}"
    return [
        f"Read {counted(reading.rows, 'row')} from {reading.file} ({reading.format}).",
        *reading.notes,
        f"The target, {reading.target}, {target}.",
        *(
            f"Left out {name}: {reason}{'' if reason in _NOT_OVERRIDDEN else ' (--keep overrides)'}."
            for name, reason in reading.left_out.items()
        ),
    ]


def print_scores(scores: "Scores", with_brier_score: bool = False) -> None:
    if scores.accuracy is None:
        figures = {"R²": scores.r2, "RMSE": scores.rmse, "MAE": scores.mae}
        say("  " + "   ".join(f"{name} {value:.4g}" for name, value in figures.items() if value is not None))
    else:
        say(f"  accuracy {scores.accuracy:.2%}, against {scores.baseline:.2%} for the commonest class alone")
        if scores.roc_auc is not None:
            say(f"  AUC {scores.roc_auc:.3f}, against 0.5 for chance")
        say(f"  log loss {scores.log_loss:.3f}, against {scores.baseline_log_loss:.3f} for the base rate alone")
        if with_brier_score:
            say(f"  Brier score {scores.brier_score:.4f}")
        say("")
        _print_classes(scores)
    if scores.warning:
        say_wrapped("", scores.warning)
    elif scores.beats_base_rate and (scores.log_loss or 0) > (scores.baseline_log_loss or math.inf):
        say_wrapped("", "Log loss is high because the model is sometimes certain and wrong.")
    elif len(scores.classes) == 2:
        for index, each in enumerate(scores.classes):
            if each.rows and not any(counts[index] for counts in scores.confusion):
                advice = "Rank rows by its probability, which `predict --every-class` gives."
                say_wrapped("", f"The class {each.label} is never the most probable. {advice}")


def _print_classes(scores: "Scores") -> None:
    across = scores.classes if len(scores.classes) <= MOST_CLASSES_ACROSS else []
    print_table(
        ["class", "rows", "precision", "recall", "F1", *(f"→ {each.label}" for each in across)],
        (
            [
                str(each.label),
                f"{each.rows:,}",
                f"{each.precision:.1%}",
                f"{each.recall:.1%}",
                f"{each.f1:.1%}",
            ]
            + [f"{count:,}" for count in counts[: len(across)]]
            for each, counts in zip(scores.classes, scores.confusion, strict=True)
        ),
    )
