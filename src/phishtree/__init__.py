"""Fast, exact decision trees, and an offline phishing detector built on them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from phishtree.cluster.connection import on_cluster as on_cluster
    from phishtree.estimators.boosting import BoostedClassifier as BoostedClassifier
    from phishtree.estimators.boosting import BoostedRegressor as BoostedRegressor
    from phishtree.estimators.forests import ForestClassifier as ForestClassifier
    from phishtree.estimators.forests import ForestRegressor as ForestRegressor
    from phishtree.estimators.loading import load as load
    from phishtree.estimators.optimal import OptimalClassifier as OptimalClassifier
    from phishtree.estimators.trees import C45Classifier as C45Classifier
    from phishtree.estimators.trees import CARTClassifier as CARTClassifier
    from phishtree.estimators.trees import CARTRegressor as CARTRegressor
    from phishtree.estimators.trees import ID3Classifier as ID3Classifier
    from phishtree.learn.measures import entropy as entropy
    from phishtree.learn.measures import gain_ratio as gain_ratio
    from phishtree.learn.measures import gini as gini
    from phishtree.learn.measures import gini_index as gini_index
    from phishtree.learn.measures import information_gain as information_gain
    from phishtree.phishing.sources.checking import check_file as check_file
    from phishtree.phishing.urls.checking import check as check
    from phishtree.phishing.urls.checking import check_many as check_many
    from phishtree.runtime.errors import InputError as InputError
    from phishtree.table.files.loading import read_table as read_table

__version__ = "0.1.0"

# Names load on first use, so that checking a link never pays for scikit-learn or Polars.
_HOMES = {
    "C45Classifier": "estimators.trees",
    "CARTClassifier": "estimators.trees",
    "CARTRegressor": "estimators.trees",
    "ID3Classifier": "estimators.trees",
    "OptimalClassifier": "estimators.optimal",
    "BoostedClassifier": "estimators.boosting",
    "BoostedRegressor": "estimators.boosting",
    "ForestClassifier": "estimators.forests",
    "ForestRegressor": "estimators.forests",
    "load": "estimators.loading",
    "entropy": "learn.measures",
    "gain_ratio": "learn.measures",
    "gini": "learn.measures",
    "gini_index": "learn.measures",
    "information_gain": "learn.measures",
    "InputError": "runtime.errors",
    "check": "phishing.urls.checking",
    "check_file": "phishing.sources.checking",
    "check_many": "phishing.urls.checking",
    "on_cluster": "cluster.connection",
    "read_table": "table.files.loading",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'phishtree' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"phishtree.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
