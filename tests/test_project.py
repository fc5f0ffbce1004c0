"""Rules for the project as a whole."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
import shared_data

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def normal(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def declared(*extras):
    requirements = PROJECT["dependencies"] + [
        each for name in extras for each in PROJECT["optional-dependencies"][name]
    ]
    return {normal(re.match(r"[\w.-]+", requirement)[0]) for requirement in requirements}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "importorskip":
            yield node.args[0].value


@pytest.mark.parametrize(
    ("folder", "extras"),
    [
        ("src", PROJECT["optional-dependencies"].keys() - {"test", "benchmark", "lint"}),
        ("tests", ["web", "test"]),
        ("packaging", []),
        ("scripts", ["web", "test"]),
        ("benchmarks", ["web", "cluster", "benchmark"]),
    ],
)
def test_every_imported_package_is_declared(folder, extras):
    paths = list((ROOT / folder).rglob("*.py"))
    neighbours = {path.stem for each in (folder, "tests", "packaging") for path in (ROOT / each).glob("*.py")}
    allowed, distributions = declared(*extras) | {"hatchling"}, packages_distributions()
    modules = {name.partition(".")[0] for path in paths for name in imported(path)}
    modules -= {"phishtree", *neighbours, *sys.stdlib_module_names}
    assert {name for name in modules if not allowed & set(map(normal, distributions.get(name, [name])))} == set()


@pytest.mark.parametrize(("ci", "outcome"), [("", pytest.skip.Exception), ("true", pytest.fail.Exception)])
def test_absent_shared_data_is_a_skip_but_in_ci_a_failure(monkeypatch, tmp_path, ci, outcome):
    monkeypatch.setattr(shared_data, "SHARED", tmp_path / "absent")
    monkeypatch.setenv("CI", ci)
    with pytest.raises((pytest.skip.Exception, pytest.fail.Exception)) as raised:
        shared_data.require_shared()
    assert raised.type is outcome
