"""Hatchling, except that a wheel's build also installs phishtree's dependencies, since it runs phishtree.

Hatchling's own option for that would slow editable installs too, which compile nothing.
"""

import tomllib
from pathlib import Path

from hatchling import build
from hatchling.build import *  # noqa: F403


def get_requires_for_build_wheel(config_settings=None):
    project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
    return build.get_requires_for_build_wheel(config_settings) + project["dependencies"]
