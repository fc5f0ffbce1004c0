"""Other programs' single trees, each set to do the same work as ours on two threads where it can.

A peer takes a training set and gives a function that fits it. That returns a predictor and a count of leaves.
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

THREADS = 2
WEKA = Path("/usr/share/java/weka.jar")


def scikit_learn(X, y, shape, _):
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    tree = (DecisionTreeRegressor if shape.regression else DecisionTreeClassifier)(
        max_depth=shape.max_depth, random_state=0
    )
    return lambda: (tree.fit(X, y, shape.weights).predict, tree.get_n_leaves)


def ydf_cart(X, y, shape, _):
    import ydf

    ydf.verbose(0)

    def named(X):
        return {f"x{at}": X[:, at] for at in range(X.shape[1])}

    data = named(np.asfortranarray(X)) | {"y": y} | ({} if shape.weights is None else {"w": shape.weights})
    learner = ydf.CartLearner(
        label="y",
        weights=None if shape.weights is None else "w",
        task=ydf.Task.REGRESSION if shape.regression else ydf.Task.CLASSIFICATION,
        max_depth=shape.max_depth + 1 if shape.max_depth else -1,  # YDF counts the root as depth 1.
        min_examples=1,
        validation_ratio=0.0,
        num_threads=THREADS,
    )

    def fit():
        model = learner.train(data)
        predict = model.predict if shape.regression else lambda rows: model.predict_class(rows).astype(int)
        return lambda X: predict(named(X)), lambda: (model.num_nodes() + 1) // 2

    return fit


def lightgbm_tree(X, y, shape, most_leaves):
    """It has no tree of many classes, so there one round stands in: a tree for each class."""
    import lightgbm

    n_classes = 0 if shape.regression else int(y.max()) + 1
    settings = {"objective": "multiclass", "num_class": n_classes} if n_classes > 2 else {"objective": "l2"}
    settings |= {"num_leaves": min(most_leaves, 131_072), "max_depth": shape.max_depth or -1, "learning_rate": 1}
    settings |= {"min_data_in_leaf": 1, "min_sum_hessian_in_leaf": 1e-9, "histogram_pool_size": 4096}

    def fit():
        model = lightgbm.train(
            settings | {"num_threads": THREADS, "verbose": -1}, lightgbm.Dataset(X, y, weight=shape.weights), 1
        )
        return lambda X: _answers(
            model.predict(X), shape
        ), lambda: model.model_to_string().split("leaf_value=")[1].split("\n")[0].count(" ") + 1

    return fit


def xgboost_tree(X, y, shape, _):
    import xgboost

    many = not shape.regression and y.max() > 1
    targets = np.eye(y.max() + 1, dtype=np.float32)[y] if many else y
    settings = {"max_depth": shape.max_depth or 0, "eta": 1, "lambda": 0, "min_child_weight": 1e-9, "nthread": THREADS}
    settings |= {"multi_strategy": "multi_output_tree"} if many else {}

    def fit():
        model = xgboost.train(settings, xgboost.QuantileDMatrix(X, targets, weight=shape.weights, nthread=THREADS), 1)

        def n_leaves():
            return (int(model.save_raw("json").split(b'"num_nodes":"')[1].split(b'"')[0]) + 1) // 2

        return lambda X: _answers(model.inplace_predict(X), shape), n_leaves

    return fit


def _answers(scores, shape):
    return scores if shape.regression else scores.argmax(axis=1) if scores.ndim == 2 else scores > 0.5


PEERS = {"scikit-learn": scikit_learn, "YDF": ydf_cart, "LightGBM": lightgbm_tree, "XGBoost": xgboost_tree}

J48_TIMER = """
import weka.classifiers.trees.J48;
import weka.core.Instances;

class Timer {
    public static void main(String[] files) throws Exception {
        Instances rows = new Instances(new java.io.BufferedReader(new java.io.FileReader(files[0])));
        rows.setClassIndex(rows.numAttributes() - 1);
        J48 tree = new J48();
        double least = 1e9;
        for (double spent = 0; spent < 3; ) {  // Repeats let the JIT warm up.
            long start = System.nanoTime();
            tree.buildClassifier(rows);
            double seconds = (System.nanoTime() - start) / 1e9;
            least = Math.min(least, seconds);
            spent += seconds;
        }
        System.out.println(least + " " + tree.measureNumLeaves());
    }
}
"""


def j48(frame, y):
    """Seconds to build the default tree, reading aside, and its leaves."""
    frame = frame.with_columns(label=y.astype(str)).fill_nan(None)
    with tempfile.TemporaryDirectory() as folder:
        timer, table = Path(folder, "Timer.java"), Path(folder, "table.arff")
        lines = ["@relation table"]
        for at, column in enumerate(frame):
            values = getattr(column.dtype, "categories", None)
            values = column.drop_nulls().unique().sort() if values is None else values
            lines.append(f"@attribute a{at} " + ("real" if column.dtype.is_numeric() else f"{{{','.join(values)}}}"))
        timer.write_text(J48_TIMER)
        table.write_text("\n".join([*lines, "@data", frame.write_csv(include_header=False, null_value="?")]))
        command = ["java", "-Xss64m", "-cp", WEKA, timer, table]
        seconds, leaves = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    return float(seconds), int(float(leaves))
