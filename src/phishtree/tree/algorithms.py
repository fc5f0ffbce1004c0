"""The names of the algorithms and prunings. It imports nothing heavy, so the command line's help can list them."""

from typing import Literal

Algorithm = Literal["id3", "c45", "cart", "optimal", "forest", "boosted"]
Pruning = Literal["none", "pre", "post", "both", "error", "cost"]
Scoring = Literal["brier", "log_loss", "roc_auc", "accuracy", "squared_error"]
RegressionLoss = Literal["squared_error", "absolute_error", "quantile", "poisson"]
Search = Literal["fast", "exact"]
DEFAULT_ALGORITHM: Algorithm = "cart"
