"""`python packaging/prebuild.py FOLDER` writes the machine code of every kernel that `warm_up.py` calls."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory


def prebuild(folder):
    from warm_up import all_kernels, warm_up

    from phishtree.runtime.machine_code import store
    from phishtree.runtime.machine_code.backend import make_object_code
    from phishtree.runtime.machine_code.frontend import translate
    from phishtree.runtime.machine_code.processors import wheel_processors

    warm_up()
    for kernel in all_kernels():
        for signature in kernel.machine_code.loaded:
            bitcode = translate(kernel.dispatcher, signature)
            for processor in wheel_processors():
                name = kernel.machine_code.file_name(signature, processor)
                store.write(folder / name, store.find(name) or make_object_code(bitcode, processor))


if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "src"))
    with TemporaryDirectory() as cache:
        os.environ.update(NUMBA_CACHE_DIR=cache, NUMBA_DISABLE_JIT="0")
        prebuild(Path(sys.argv[1]))
