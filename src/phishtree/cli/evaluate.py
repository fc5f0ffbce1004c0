"""`phishtree evaluate`: score a model on a labelled table."""

from typing import Annotated

import typer

from phishtree.cli.options import AsJson, File, ModelName, ReadingOptions, open_model, with_groups
from phishtree.cli.printing import print_json, print_scores, remark, say


@with_groups
def evaluate(
    model: ModelName,
    file: File,
    reading: ReadingOptions,
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The true answers, if not named as in training.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on a table that holds the true answers. Use rows that it was not trained on.

    Example: phishtree evaluate fruit.json harvest.csv
    """
    from phishtree.phishing.uci import is_uci, relabel
    from phishtree.table.files.options import ReadOptions
    from phishtree.workflow.predicting import open_for
    from phishtree.workflow.scoring import evaluate_file

    with open_for(open_model(model), file, ReadOptions(**reading)) as predictor:
        scores = evaluate_file(predictor, target, relabel if is_uci(predictor.model.columns) else None)
    remark(*predictor.notes())
    if as_json:
        print_json(scores.to_dict())
    else:
        say(f"On the {scores.rows:,} rows of {predictor.file.name}:")
        print_scores(scores)
