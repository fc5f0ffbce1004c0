"""`phishtree rank`: how much each column says about the class."""

from phishtree.cli.options import AsJson, File, ReadingOptions, RoleOptions, with_groups
from phishtree.cli.printing import print_json, print_table, reading_lines, remark, say
from phishtree.runtime.errors import InputError


@with_groups
def rank(file: File, roles: RoleOptions, reading: ReadingOptions, as_json: AsJson = False) -> None:
    """List each column's information gain, gain ratio and Gini index, highest gain first.

    Example: phishtree rank fruit.csv
    """
    from phishtree.learn.measures import entropy, gini, rank_columns
    from phishtree.table.files.options import ReadOptions
    from phishtree.table.matching import quoted
    from phishtree.tree.conditions import value_text
    from phishtree.workflow.preparing import prepare
    from phishtree.workflow.roles import Roles

    data = prepare(file, Roles(**roles), ReadOptions(**reading))
    if data.target.classes is None:
        raise InputError(
            f"the target {quoted(data.target.name)} is continuous, and these measures need classes; "
            "see --target and --task"
        )
    ranking = rank_columns(data.table, data.target)
    if as_json:
        remark(*reading_lines(data.reading))
        print_json(
            [{"column": each.name} | {key: x for key, x in vars(each).items() if key != "name"} for each in ranking]
        )
        return
    labels = data.target.values
    columns = {column.name: column for column in data.table.columns}
    say(*reading_lines(data.reading), f"Before any split: entropy {entropy(labels):.6f}, Gini {gini(labels):.6f}.", "")
    rows = [
        [
            each.name + ("" if each.threshold is None else f" ≤ {value_text(columns[each.name], each.threshold)}"),
            *(f"{figure:.6f}" for figure in (each.gain, each.gain_ratio, each.gini_index)),
        ]
        for each in ranking
    ]
    print_table(["column", "gain", "gain ratio", "Gini index"], rows)
