"""An option that only suits regression must take effect, or be refused."""

import pytest

from phishtree.learn.settings import Settings
from phishtree.runtime.errors import InputError
from phishtree.table.files.options import ReadOptions
from phishtree.workflow.roles import Roles
from phishtree.workflow.streamed_training import train_file


@pytest.mark.parametrize(
    ("settings", "has_classes"),
    [
        (Settings("cart", criterion="poisson"), False),
        (Settings("forest", criterion="absolute_error", n_estimators=3), False),
        (Settings("boosted", loss="poisson", n_estimators=3), False),
        (Settings("cart", criterion="entropy"), True),
    ],
)
def test_a_regression_option_reads_small_whole_numbers_as_counts(tmp_path, settings, has_classes):
    path = tmp_path / "claims.csv"
    path.write_text("age,claims\n" + "".join(f"{20 + row % 30},{row % 30 // 10}\n" for row in range(90)))
    model = train_file(str(path), Roles(), ReadOptions(), settings, 0).model
    assert (model.classes is not None) == has_classes


@pytest.mark.parametrize("criterion", ["poisson", "absolute_error"])
def test_boosting_refuses_a_criterion_that_it_would_ignore(criterion):
    with pytest.raises(InputError, match=f"boosting takes loss='{criterion}'"):
        Settings("boosted", criterion=criterion)
