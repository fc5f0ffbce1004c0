"""`phishtree predict`: add a model's answer to every row of a table."""

from typing import Annotated

import typer

from phishtree.cli.options import Cluster, ModelName, ReadingOptions, open_model, require_apart, with_groups
from phishtree.cli.printing import remark


@with_groups
def predict(
    model: ModelName,
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="CSV, TSV, ARFF, Parquet or Excel tables; - is standard input."),
    ],
    reading: ReadingOptions,
    out: Annotated[
        str | None,
        typer.Option("--out", "-o", metavar="FILE", help="A .csv, .tsv or .parquet file to write."),
    ] = None,
    every_class: Annotated[bool, typer.Option("--every-class", help="Add each class's probability.")] = False,
    shap: Annotated[bool, typer.Option("--shap", help="Add each column's SHAP value: its part in the answer.")] = False,
    cluster: Cluster = None,
) -> None:
    """Write every row of a table with its prediction and probability, as CSV.

    Columns are matched by name, in any order or letter case. Files of any size stream through, into one table.

    Example: phishtree predict fruit.json basket.csv -o answers.csv
    """
    from phishtree.cluster.connection import on_cluster
    from phishtree.table.files.options import ReadOptions
    from phishtree.workflow.predicting import Extras
    from phishtree.workflow.predicting_files import predict_files

    require_apart(out, model, *files)
    with on_cluster(cluster):
        remark(*predict_files(open_model(model), files, ReadOptions(**reading), out, Extras(every_class, shap)))
