"""Put the kernels' machine code in the wheel.

The wheel stays good for any platform: where none of its machine code fits, kernels compile on first use.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class KernelHook(BuildHookInterface):
    def initialize(self, version, build_data):
        if version == "editable":
            return
        self._folder = TemporaryDirectory()  # It is removed when the build's process ends.
        command = [sys.executable, "-B", Path(self.root, "packaging/prebuild.py"), self._folder.name]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        build_data["force_include"][self._folder.name] = "phishtree/runtime/machine_code/prebuilt"
