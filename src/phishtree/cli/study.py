"""`phishtree study`: every algorithm with every pruning, and the tree to keep."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from phishtree.cli.judging import FoldOptions, ScoringOption
from phishtree.cli.options import AsJson, ReadingOptions, RoleOptions, require_apart, with_groups
from phishtree.cli.printing import print_json, print_table, reading_lines, remark, say_wrapped
from phishtree.runtime.errors import InputError

if TYPE_CHECKING:
    from phishtree.workflow.study.candidates import Candidate
    from phishtree.workflow.study.comparison import Study


@with_groups
def study(
    roles: RoleOptions,
    fold_roles: FoldOptions,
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
    scoring: ScoringOption = None,
    as_json: AsJson = False,
) -> None:
    """Compare ID3, C4.5 and CART with every pruning, and the best small trees, and recommend one.

    Example: phishtree study sites.arff --out results
    """
    from phishtree.phishing.uci import describe
    from phishtree.phishing.uci.download import cached_table
    from phishtree.phishing.uci.subject import subject_of
    from phishtree.table.files.options import ReadOptions
    from phishtree.workflow.preparing import prepare
    from phishtree.workflow.roles import Roles
    from phishtree.workflow.study import wording
    from phishtree.workflow.study.comparison import (
        ENSEMBLES,
        OPTIMAL_TREES,
        TREES,
        quick_ensembles,
        require_choice,
        run_study,
    )

    file = str(cached_table(remark)) if file is None else file
    data = describe(prepare(file, Roles(**roles, **fold_roles), ReadOptions(**reading)))
    if out:
        require_choice(data)
        _make_folder(out, file)  # Report a bad folder now, not after the slow cross-validation.
    extras = quick_ensembles(data) if ensembles is None else ENSEMBLES if ensembles else ()
    result = run_study(data, TREES + OPTIMAL_TREES + extras, subject_of(data.table), scoring)
    saved = _save(result, out) if out else ["--out DIR saves that model, its drawings and an HTML report."]
    if as_json:
        remark(*reading_lines(data.reading), *filter(None, [wording.ceiling(result), wording.warning(result)]))
        if out:
            remark(*saved)
        print_json(result.to_list())
    else:
        _report(result)
        say_wrapped(*saved)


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
        return ["*" if candidate is result.recommended else "", *wording.cells(result, candidate, with_classes=False)]

    say_wrapped(*reading_lines(result.data.reading), "")
    ceiling = [[], *map(row, result.ensembles)] if result.ensembles else []
    print_table(["", *wording.header(result, with_classes=False)], [*map(row, result.trees), *ceiling], n_words=3)
    for text in filter(None, (wording.method(result), wording.why_two_accuracies(result), wording.ceiling(result))):
        say_wrapped("", text)
    say_wrapped("", f"* Recommended: {wording.title(result.recommended)}.")
    say_wrapped(f"{wording.recommendation(result)} {wording.class_scores(result)}", "")
    if warning := wording.warning(result):
        say_wrapped(warning, "")
