"""`phishtree study`: every algorithm with every pruning, and the tree to keep."""

import shutil
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from phishtree.cli.options import AsJson, ReadingOptions, RoleOptions, require_apart, with_groups
from phishtree.cli.printing import print_json, print_table, reading_lines, remark, say
from phishtree.runtime.errors import InputError
from phishtree.runtime.output import printable

if TYPE_CHECKING:
    from phishtree.workflow.study.candidates import Candidate
    from phishtree.workflow.study.comparison import Study

WIDEST_TEXT = 88


@with_groups
def study(
    roles: RoleOptions,
    reading: ReadingOptions,
    file: Annotated[
        str | None,
        typer.Argument(metavar="[FILE]", help="Any table; by default the UCI phishing table, downloaded once."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="DIR", help="A folder for the model, its drawings and an HTML report."),
    ] = None,
    ensembles: Annotated[
        bool | None,
        typer.Option(help="Score a forest and boosting too; by default, unless the table is large."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Compare ID3, C4.5 and CART with every pruning by cross-validation, and recommend a tree.

    Example: phishtree study sites.arff --out results
    """
    from phishtree.phishing.uci import describe
    from phishtree.phishing.uci.download import cached_table
    from phishtree.phishing.uci.subject import subject_of
    from phishtree.table.files.options import ReadOptions
    from phishtree.workflow.preparing import prepare
    from phishtree.workflow.roles import Roles
    from phishtree.workflow.study import wording
    from phishtree.workflow.study.comparison import ENSEMBLES, TREES, quick_ensembles, require_choice, run_study

    file = str(cached_table(remark)) if file is None else file
    data = describe(prepare(file, Roles(**roles), ReadOptions(**reading)))
    if out:
        require_choice(data)
        _make_folder(out, file)  # A bad place shows before the long part.
    extras = quick_ensembles(data) if ensembles is None else ENSEMBLES if ensembles else ()
    result = run_study(data, TREES + extras, subject_of(data.table))
    saved = _save(result, out) if out else ["--out DIR saves that model, its drawings and an HTML report."]
    if as_json:
        remark(*reading_lines(data.reading), wording.ceiling(result), *(saved if out else []))
        print_json(result.to_list())
    else:
        _report(result)
        _paragraph(*saved)


def _make_folder(folder: Path, file: str) -> None:
    from phishtree.workflow.study.saving import FILES

    if folder.exists() and not folder.is_dir():
        raise InputError(f"--out needs a folder, but {folder} is a file")
    for name in FILES:
        require_apart(str(folder / name), file)
    folder.mkdir(parents=True, exist_ok=True)


def _save(result: "Study", folder: Path) -> list[str]:
    from phishtree.workflow.study.saving import FILES, save_study

    undrawn = save_study(result, folder)
    return [
        f"Saved in {folder}: {', '.join(name for name in FILES if name not in undrawn)}.",
        *(f"Could not draw {name}: {cause}." for name, cause in undrawn.items()),
    ]


def _report(result: "Study") -> None:
    from phishtree.workflow.study import wording

    def row(candidate: "Candidate") -> list[str]:
        return ["*" if candidate is result.recommended else "", *wording.cells(result, candidate)]

    _paragraph(*reading_lines(result.data.reading), "")
    ceiling = [[], *map(row, result.ensembles)] if result.ensembles else []
    print_table(["", *wording.header(result)], [*map(row, result.trees), *ceiling], n_words=3)
    for text in (wording.method(result), wording.why_two_accuracies(result), wording.ceiling(result)):
        _paragraph("", text)
    _paragraph("", f"* Recommended: {wording.title(result.recommended)}.", wording.recommendation(result), "")


def _paragraph(*lines: str) -> None:
    """Wrap between words only, so that a path can still be copied."""
    width = min(shutil.get_terminal_size().columns, WIDEST_TEXT)
    for line in lines:
        say(*textwrap.wrap(printable(line), width, break_long_words=False, break_on_hyphens=False) or [""])
