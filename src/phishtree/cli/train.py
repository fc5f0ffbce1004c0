"""`phishtree train`: from a table to a scored and saved model."""

import os
from collections.abc import Iterable
from contextlib import nullcontext
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

import typer

from phishtree.cli.judging import JUDGING, FoldOptions, ScoringOption, choices
from phishtree.cli.options import (
    AsJson,
    Cluster,
    File,
    ReadingOptions,
    RoleOptions,
    option,
    require_apart,
    with_groups,
)
from phishtree.cli.printing import print_json, print_scores, print_table, reading_lines, say, say_wrapped
from phishtree.runtime.errors import InputError
from phishtree.runtime.output import replacing
from phishtree.tree.algorithms import DEFAULT_ALGORITHM, Algorithm, Pruning, RegressionLoss, Search
from phishtree.workflow.defaults import FOLDS

if TYPE_CHECKING:
    from phishtree.workflow.training import Training

TOP_LINES = 24
TOP_COLUMNS = 10
_MODEL = "The model"


_CRITERION_HELP = "CART and forests: gini or entropy; for a number, squared_error, absolute_error or poisson."


class ModelOptions(TypedDict, total=False):
    """Fields of `Settings`, which supplies the default of any that is not given."""

    algorithm: Annotated[
        Algorithm, option(_MODEL, f"One of {choices(Algorithm)}; by default {DEFAULT_ALGORITHM}.", metavar="NAME")
    ]
    pruning: Annotated[
        Pruning, option(_MODEL, f"One of {choices(Pruning)}; by default the algorithm's own.", metavar="NAME")
    ]
    keep_on_tie: Annotated[bool, option(_MODEL, "Post-pruning keeps a subtree that ties with a leaf.", "--keep-on-tie")]
    multiway: Annotated[bool, option(_MODEL, "CART with one branch a value.", "--multiway")]
    criterion: Annotated[str, option(_MODEL, _CRITERION_HELP, metavar="NAME")]
    max_depth: Annotated[int, option(_MODEL, "The most splits on any path.", metavar="N")]
    max_leaf_nodes: Annotated[int, option(_MODEL, "The most leaves in a tree; for optimal, 8 by default.", metavar="N")]
    min_samples_leaf: Annotated[int, option(_MODEL, "The fewest rows in a leaf.", metavar="N")]
    search: Annotated[Search, option(_MODEL, "For optimal: fast (the default), or exact for a proof.", metavar="NAME")]
    time_limit: Annotated[float, option(_MODEL, "Exact search then gives its best so far.", metavar="SECONDS")]
    n_estimators: Annotated[int, option(_MODEL, "Trees in a forest, or boosting rounds.", "--trees", metavar="N")]
    loss: Annotated[RegressionLoss, option(_MODEL, f"Boosting a number: {choices(RegressionLoss)}.", metavar="NAME")]
    quantile: Annotated[float, option(_MODEL, "For --loss quantile: which one, such as 0.9.", metavar="Q")]
    random_state: Annotated[int, option(_MODEL, "Seeds the folds and any sampling.", "--seed", metavar="N")]
    n_jobs: Annotated[int, option(_MODEL, "By default, one for each core.", "--threads", metavar="N")]


@with_groups
def train(
    file: File,
    settings: ModelOptions,
    roles: RoleOptions,
    fold_roles: FoldOptions,
    reading: ReadingOptions,
    out: Annotated[str | None, typer.Option("--out", "-o", metavar="MODEL", help="Save the model here.")] = None,
    folds: Annotated[int, typer.Option(metavar="N", help="Folds of cross-validation; 0 turns it off.")] = FOLDS,
    scoring: ScoringOption = None,
    validation: Annotated[
        str | None, option(JUDGING, "Prune, or stop boosting, on this table's rows.", metavar="FILE")
    ] = None,
    class_weight: Annotated[
        str | None, option(_MODEL, "balanced, or weights such as bad=5,good=1.", metavar="WEIGHTS")
    ] = None,
    all_rounds: Annotated[bool, option(_MODEL, "Boosting runs every round.", "--no-early-stopping")] = False,
    trace: Annotated[
        bool, typer.Option("--trace", help="Show each node's candidate splits, and each pruning decision.")
    ] = False,
    as_json: AsJson = False,
    cluster: Cluster = None,
) -> None:
    """Grow a model from a table, score it by cross-validation, and save it.

    Example: phishtree train fruit.csv -o fruit.json --algorithm c45
    """
    if settings.get("n_jobs", 0) > 0:  # Polars reads this once, when it is imported.
        os.environ.setdefault("POLARS_MAX_THREADS", str(settings["n_jobs"]))

    from phishtree.cluster.connection import on_cluster
    from phishtree.learn.settings import Settings
    from phishtree.learn.tracing.replay import require_traceable
    from phishtree.render.trace import trace_lines, trace_to_dict
    from phishtree.runtime.threads import default_n_jobs
    from phishtree.table.files.options import ReadOptions
    from phishtree.tree.file import model_to_bytes
    from phishtree.workflow import tracing
    from phishtree.workflow.roles import Roles
    from phishtree.workflow.streamed_training import train_file

    if out == "-":
        raise InputError("the report takes standard output, so the model needs a file: -o MODEL")
    require_apart(out, file)
    if validation:
        require_apart(out, validation)
    chosen = Settings(**settings, scoring=scoring, early_stopping=False if all_rounds else "auto")
    if trace:
        require_traceable(chosen.algorithm)
    # The file and the cluster are opened first, so that a fault in either shows before the slow fit.
    with replacing(out) if out else nullcontext() as saved, on_cluster(cluster), default_n_jobs(chosen.n_jobs):
        all_roles = Roles(**roles, **fold_roles, validation=validation)
        training = train_file(file, all_roles, ReadOptions(**reading), chosen, folds, class_weight)
        working = tracing.trace(training.data, training.model) if trace and training.data else None
        if saved:
            saved.write(model_to_bytes(training.model))
    summary = training.to_dict()
    if as_json:
        print_json({**summary, "model": out} | ({"trace": trace_to_dict(working)} if working else {}))
    else:
        _report(training, summary, trace_lines(working) if working else ())
        say("", f"Saved the model to {out}." if out else "The model was not saved; -o MODEL saves it.")


def _report(training: "Training", summary: dict[str, Any], working: Iterable[str]) -> None:
    from phishtree.render.text import top_of_tree
    from phishtree.render.wording import counted, model_name

    say(*reading_lines(training.reading))
    rows = [
        [column.name, f"{column.kind} ({column.categories:,})", f"{column.n_missing:,}"]
        if column.categories
        else [column.name, column.kind, f"{column.n_missing:,}"]
        for column in training.reading.columns
    ]
    say("")
    print_table(["column", "kind", "missing"], rows, n_words=2)
    if training.scores:
        say_wrapped("", f"By {training.method}, on rows that each model had not seen:")
        print_scores(training.scores, with_brier_score=training.settings.scoring == "brier")
    else:
        say("", "There was no cross-validation, so there are no scores.")
    if lines := list(working):
        say("", *lines)
    model = training.model
    if model.is_ensemble:
        size = f"{counted(len(model.trees), 'tree')}, {counted(model.n_nodes, 'node')}"
        say("", f"{model_name(model)}: {size}", *training.remarks)
        top = list(summary["importances"].items())[:TOP_COLUMNS]
        print_table(["column", "importance"], ([name, f"{share:.1%}"] for name, share in top))
    else:
        size = f"{counted(model.n_nodes, 'node')}, {counted(model.n_leaves, 'leaf', 'leaves')}"
        method = f"{summary['search']} search" if "search" in summary else f"pruning {summary['pruning']}"
        say("", f"{model_name(model)}, {method}: {size}", *top_of_tree(model, TOP_LINES))
        if summary.get("search_note"):
            say_wrapped("", summary["search_note"])
