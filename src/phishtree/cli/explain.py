"""`phishtree explain`: why a model answers as it does for one row."""

from typing import Annotated

import typer

from phishtree.cli.options import AsJson, File, ModelName, ReadingOptions, open_model, with_groups
from phishtree.cli.printing import print_json, remark


@with_groups
def explain(
    model: ModelName,
    file: File,
    reading: ReadingOptions,
    row: Annotated[int, typer.Option(metavar="N", help="Which row; 1 is the first below the header.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Say why one row gets its answer: a tree's path, or each column's part in an ensemble's score.

    Example: phishtree explain fruit.json basket.csv --row 3
    """
    from phishtree.render.explanation import explain as explanation_of
    from phishtree.table.files.options import ReadOptions
    from phishtree.workflow.predicting import find_row, open_for

    with open_for(open_model(model), file, ReadOptions(**reading)) as predictor:
        batch = find_row(predictor, row)
        explanation = explanation_of(predictor.model, predictor.table(batch))
    remark(*predictor.notes())
    if as_json:
        print_json({"row": row, **explanation.to_dict()})
    else:
        print(f"Row {row}: {explanation}")
