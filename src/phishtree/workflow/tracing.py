"""The working behind a model that was trained on a dataset."""

from phishtree.learn.folds import RowStructure
from phishtree.learn.tracing.replay import Replay, is_traceable
from phishtree.learn.weights import weigh_classes
from phishtree.tree.model import Model
from phishtree.tree.trace import SplitRanking, Trace
from phishtree.workflow.preparing import Dataset


def trace(data: Dataset, model: Model) -> Trace:
    return _replay(data, model).trace(data.validation)


def explorer_rankings(data: Dataset, model: Model) -> list[SplitRanking]:
    """Empty for a model that is not grown split by split."""
    return _replay(data, model).main_rankings() if is_traceable(model.algorithm) else []


def _replay(data: Dataset, model: Model) -> Replay:
    weights = weigh_classes(data.target, model.parameters.get("class_weight"), data.weights)
    return Replay(model, data.table, data.target, weights, RowStructure(data.groups, data.times))
