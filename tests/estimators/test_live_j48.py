"""C4.5 against Weka itself, on tables that no stored oracle covers."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from random_tables import mixed_table

import phishtree as pt

WEKA = Path("/usr/share/java/weka.jar")
pytestmark = pytest.mark.skipif(not (WEKA.exists() and shutil.which("javac")), reason="needs Debian's weka and a JDK")

DRIVER = """
import java.io.*;
import weka.classifiers.trees.J48;
import weka.core.Instances;

class Driver {
    public static void main(String[] files) throws Exception {
        for (String file : files) {
            Instances rows = new Instances(new FileReader(file));
            rows.setClassIndex(rows.numAttributes() - 1);
            for (boolean unpruned : new boolean[] {false, true}) {
                J48 tree = new J48();
                tree.setUnpruned(unpruned);
                tree.buildClassifier(rows);
                StringBuilder line = new StringBuilder().append(tree.measureTreeSize());
                for (int row = 0; row < rows.numInstances(); row++)
                    for (double share : tree.distributionForInstance(rows.instance(row)))
                        line.append(' ').append(share);
                System.out.println(line);
            }
        }
    }
}
"""


def write_arff(path, seed):
    n_rows, most_categories = [12, 40, 150, 600][seed % 4], [3, 6, 25][seed % 3]
    table, target = mixed_table(seed, n_rows, 2 + seed % 5 // 2, [0, 0.05, 0.3][seed // 4 % 3], most_categories)
    lines = ["@relation r"]
    for column in table.columns:
        lines.append(
            f"@attribute {column.name} " + (f"{{{','.join(column.categories)}}}" if column.categories else "real")
        )
    lines += [f"@attribute y {{{','.join(map(str, target.classes))}}}", "@data"]
    for row, label in zip(table.values, target.values, strict=True):
        cells = [
            "?" if value != value else column.categories[int(value)] if column.categories else f"{value:.3f}"
            for value, column in zip(row, table.columns, strict=True)
        ]
        lines.append(",".join([*cells, str(label)]))
    path.write_text("\n".join(lines))
    return path


def test_same_size_and_probabilities_on_random_tables(tmp_path):
    (tmp_path / "Driver.java").write_text(DRIVER)
    files = [write_arff(tmp_path / f"{seed}.arff", seed) for seed in range(240)]
    command = ["java", "-cp", WEKA, tmp_path / "Driver.java", *files]
    answers = iter(subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines())
    different = []
    for file in files:
        X, y = pt.read_table(file)
        for pruning in ("error", "none"):
            model, (size, *shares) = pt.C45Classifier(pruning=pruning).fit(X, y), map(float, next(answers).split())
            if model.get_n_nodes() != size or np.abs(model.predict_proba(X).ravel() - shares).max() > 1e-6:
                different.append((file.name, pruning, model.get_n_nodes(), size))
    assert different == []
