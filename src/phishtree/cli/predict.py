"""`phishtree predict`: add a model's answer to every row of a table."""

from typing import Annotated

import typer

from phishtree.cli.options import File, ModelName, ReadingOptions, open_model, require_apart, with_groups
from phishtree.cli.printing import remark


@with_groups
def predict(
    model: ModelName,
    file: File,
    reading: ReadingOptions,
    out: Annotated[
        str | None,
        typer.Option("--out", "-o", metavar="FILE", help="A .csv, .tsv or .parquet file to write."),
    ] = None,
    every_class: Annotated[bool, typer.Option("--every-class", help="Add each class's probability.")] = False,
) -> None:
    """Write every row of a table with its prediction and probability, as CSV.

    Columns are matched by name, in any order or letter case. A file of any size streams through.

    Example: phishtree predict fruit.json basket.csv -o answers.csv
    """
    from phishtree.table.files.options import ReadOptions
    from phishtree.table.files.writing import write_batches
    from phishtree.workflow.predicting import answered_frames, open_for

    require_apart(out, model, file)
    with open_for(open_model(model), file, ReadOptions(**reading)) as predictor:
        write_batches(answered_frames(predictor, every_class), out)
    remark(*predictor.notes())
