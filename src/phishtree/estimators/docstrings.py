"""The Parameters and Attributes of every estimator's docstring. Most are shared, so each is described once."""

from dataclasses import fields
from inspect import cleandoc
from textwrap import fill
from typing import TypeVar

EstimatorClass = TypeVar("EstimatorClass", bound=type)

# By name: the accepted types, and the meaning.
PARAMETERS = {
    "criterion": (
        "str",
        'The impurity that splits lower: "gini" or "entropy" for classes. For numbers, "squared_error", '
        '"absolute_error" (leaves predict medians) or "poisson" (for counts).',
    ),
    "multiway": ("bool", "Give each category a branch of its own, rather than part the categories into two sets."),
    "pruning": (
        '{"none", "pre", "post", "both", "error", "cost"}',
        'How the grown tree is cut back. "pre", "post" and "both" judge splits on validation rows, "error" is '
        'C4.5\'s error-based pruning (for classes only), and "cost" is cost-complexity pruning.',
    ),
    "ccp_alpha": ("float or None", 'For pruning="cost": the price of a leaf. None chooses it by cross-validation.'),
    "scoring": (
        '{"brier", "log_loss", "roc_auc", "accuracy", "squared_error"} or None',
        "What pruning judges held-out rows by. None is the Brier score for CART's cost pruning, squared error for "
        'numbers, and otherwise accuracy. scikit-learn\'s names, such as "neg_log_loss", work too.',
    ),
    "cv": (
        "int, splitter, list of (train, test) pairs or None",
        "The folds by which cost pruning chooses. None suits their number to the size of the table.",
    ),
    "smoothing": (
        "float or None",
        "Shrinks each node's probabilities toward its parent's: by about half, if the parent has this many rows. "
        "None chooses it along with the size of the default tree, and is 0 for any other.",
    ),
    "confidence": ("float", 'For pruning="error": the confidence level, J48\'s -C. A lower one prunes more.'),
    "keep_on_tie": ("bool", 'For pruning="post" or "both": keep a subtree that does exactly as well as a leaf.'),
    "validation_fraction": (
        "float",
        "The share of the rows held out for pruning or early stopping that needs validation rows, unless `fit` is "
        "given `X_val`.",
    ),
    "n_estimators": (
        "int",
        "The number of trees in a forest, or the most rounds of boosting. For boosting, None is 1000, or 100 in a "
        "table too small for early stopping.",
    ),
    "loss": (
        '{"squared_error", "absolute_error", "quantile", "poisson"}',
        "What is minimised. They predict the mean, the median, a quantile, and the mean of counts.",
    ),
    "quantile": ("float", 'For loss="quantile": which one, between 0 and 1.'),
    "max_bins": ("int", "The most bins, up to 255, that a numeric column's values are grouped into."),
    "subsample": ("float", "The chance that a row is drawn for each tree."),
    "monotonic_cst": (
        "dict, list or None",
        "1 for a column along which the prediction may only rise, -1 where it may only fall, and 0 for neither: a "
        "dict by name or position, or a list for all columns. Of two classes, it applies to the second's probability.",
    ),
    "bootstrap": ("bool", "Draw each tree's rows with replacement."),
    "oob_score": ("bool", "Score each training row by the trees that did not draw it."),
    "learning_rate": ("float", "The factor by which each tree's leaf values are shrunk."),
    "l2_regularization": ("float", "Added to a leaf's sum of hessians, which shrinks the values of small leaves."),
    "early_stopping": (
        'bool or "auto"',
        'Stop when the loss on validation rows no longer falls, and keep the best round. "auto" does so too, and '
        "warns if that falls short of a given `n_estimators`.",
    ),
    "n_iter_no_change": ("int", "Early stopping waits this many rounds for a lower loss."),
    "search": (
        '{"fast", "exact"}',
        '"fast" does a fixed amount of work, and is never worse on the training rows than CART of the same size. '
        '"exact" proves the optimum, which beyond depth 3 may take very long.',
    ),
    "time_limit": ("float or None", "The seconds after which exact search gives its best tree so far."),
    "max_depth": ("int or None", "The most splits on a path from the root. None is no limit."),
    "max_leaf_nodes": (
        "int or None",
        'The most leaves in a tree. The splits of highest gain are kept. For boosting, "auto" allows more leaves in '
        "a table of more rows.",
    ),
    "min_samples_split": ("int or float", "The fewest rows in a node that is split. A float is a share of all rows."),
    "min_samples_leaf": (
        "int or float",
        "The fewest rows in a branch. A float is a share of all rows. In C4.5 it is J48's -M: the least weight in "
        "two of the branches.",
    ),
    "min_weight_fraction_leaf": ("float", "The least weight in a branch, as a share of all the weight."),
    "min_impurity_decrease": ("float", "The least gain of a split, weighted by its node's share of the rows."),
    "max_features": (
        'int, float, {"sqrt", "log2", "auto"} or None',
        "How many columns are drawn at random for each split. A float is a share, and None is all of them. "
        '"auto" is "sqrt" for classes and all for numbers.',
    ),
    "class_weight": (
        'dict, "balanced" or None',
        'A factor for the weight of each class\'s rows. "balanced" gives every class the same total weight.',
    ),
    "categorical_features": (
        'list, "all" or None',
        "Further columns to treat as categories, as names, indices or a mask. Text, boolean and category columns "
        "always are.",
    ),
    "n_jobs": ("int or None", "The number of threads. None is every core. The model is the same for any number."),
    "random_state": (
        "int, RandomState or None",
        "Seeds folds, held-out rows, bootstrap samples and column draws. None gives a new seed for each fit.",
    ),
}

ATTRIBUTES = {
    "classes_": ("ndarray of shape (n_classes,)", "The class labels, sorted."),
    "ccp_alpha_": (
        "float or None",
        "The alpha that cost pruning used, or None after any other pruning. For the default "
        "tree, the alpha that gives a textbook tree of its size.",
    ),
    "smoothing_": ("float", "The smoothing that was given or chosen."),
    "min_samples_leaf_": ("int or float", "The smallest leaf that was allowed. The default tree may raise it."),
    "proved_optimal_": ("bool", "Whether exact search proved that no tree within the limits makes fewer errors."),
    "risk_bands_": ("bool", "Whether the leaves were chosen to tell risks apart, rather than by errors alone."),
    "n_estimators_": ("int", "The number of rounds kept."),
    "oob_score_": ("float", "With `oob_score`: the out-of-bag accuracy or R²."),
    "oob_decision_function_": (
        "ndarray of shape (n_samples, n_classes)",
        "With `oob_score`: each row's probabilities, or NaN if every tree drew it.",
    ),
    "oob_prediction_": (
        "ndarray of shape (n_samples,)",
        "With `oob_score`: each row's prediction, or NaN if every tree drew it.",
    ),
    "feature_importances_": ("ndarray of shape (n_features,)", "Each column's share of the impurity removed."),
    "expected_value_": ("float or ndarray", "The output to which `shap_values` add."),
    "n_features_in_": ("int", "The number of columns seen in `fit`."),
    "feature_names_in_": ("ndarray of shape (n_features,)", "Their names, if `X` had any."),
}
MODEL_ATTRIBUTE = ("model_ : Model", "The fitted trees, with the columns and classes that they were fitted on.")


def documented(estimator: EstimatorClass) -> EstimatorClass:
    """Complete an estimator's docstring in the NumPy style, with the defaults that it really has."""
    defaults = {field.name: field.default for field in fields(estimator) if field.init}
    own_meanings = getattr(estimator, "_own_meanings", {})
    parameters = [
        (f"{name} : {kind}, default={defaults[name]!r}", own_meanings.get(name, meaning))
        for name, (kind, meaning) in PARAMETERS.items()
        if name in defaults
    ]
    attributes = [
        (f"{name} : {kind}", meaning) for name, (kind, meaning) in ATTRIBUTES.items() if hasattr(estimator, name)
    ]
    sections = _section("Parameters", parameters), _section("Attributes", [*attributes, MODEL_ATTRIBUTE])
    estimator.__doc__ = "\n\n".join([cleandoc(estimator.__doc__ or ""), *sections]) + "\n"
    return estimator


def _section(title: str, entries: list[tuple[str, str]]) -> str:
    indent = " " * 4
    described = (f"{head}\n{fill(text, 79, initial_indent=indent, subsequent_indent=indent)}" for head, text in entries)
    return f"{title}\n{'-' * len(title)}\n" + "\n\n".join(described)
