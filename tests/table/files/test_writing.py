import polars as pl
import pytest

from phishtree import InputError
from phishtree.table.files.opening import read_batches
from phishtree.table.files.writing import Destination

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "-1e5x", "＝1"]
HARMLESS = ["-1", "+1.5", "-1,5", "-1e-7", "-5%", "-", "+", "a=b", 'say "no", twice']


def write_batches(frames, path=None):
    destination = Destination(path)
    return destination.write(map(destination.encode, frames))


@pytest.mark.parametrize("name", ["out.csv", "out.TSV", "out.csv.gz"])
def test_formulas_are_defused_and_nothing_else_changes(tmp_path, name):
    frames = [pl.DataFrame({"=name": cells, "*": -1.5}) for cells in (HARMLESS, FORMULAS + HARMLESS)]
    assert write_batches(frames, tmp_path / name) == len(FORMULAS) + 2 * len(HARMLESS)
    written = pl.read_csv(tmp_path / name, separator="\t" if "TSV" in name else ",")
    assert written.to_dict(as_series=False) == {
        "'=name": [*HARMLESS, *(f"'{cell}" for cell in FORMULAS), *HARMLESS],
        "*": [-1.5] * len(written),
    }


def test_parquet_keeps_cells_and_order(tmp_path):
    write_batches((pl.DataFrame({"x": [f"={n}"]}) for n in range(12)), tmp_path / "out.parquet")
    assert pl.concat(read_batches(tmp_path / "out.parquet"))["x"].to_list() == [f"={n}" for n in range(12)]


@pytest.mark.parametrize("name", ["out.html", "out.xlsx", "out.jsonl.gz", "out.parquet.gz"])
def test_a_format_that_is_not_written_is_refused(name):
    with pytest.raises(InputError, match="cannot write"):
        Destination(name)


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_failure_leaves_the_old_file(tmp_path, name):
    def frames():
        yield pl.DataFrame({"x": [1]})
        raise InputError("a late fault")

    (tmp_path / name).write_text("old")
    with pytest.raises(InputError, match="late fault"):
        write_batches(frames(), tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
