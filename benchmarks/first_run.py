"""How much longer is a command's first run than its second, in a new environment where nothing can be written?

    python benchmarks/first_run.py SOURCE [PYTHON]

SOURCE is what pip installs: a wheel, a clone, or a git URL. Run as root on Linux, the commands run as `nobody`, who
must be able to read PYTHON. Otherwise they only get a home folder that does not exist.
"""

import os
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
NOBODY = 65534
COMMANDS = {
    "train": ["train", "fruit.csv"],
    "predict": ["predict", "model.json", "many.csv"],
    "study": ["study", "fruit.csv"],
    "check --file": ["check", "--file", "links.txt"],
}


def timed(command, **options):
    """Seconds on the clock, and seconds of CPU time."""

    def cpu_seconds():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    clock, cpu = time.perf_counter(), cpu_seconds()
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode or "phishtree: compiling" in done.stderr:
        sys.exit(f"{command} gave status {done.returncode}:\n{done.stderr}")
    return time.perf_counter() - clock, cpu_seconds() - cpu


def write_inputs(folder):
    header, *rows = Path(shutil.copy(ROOT / "examples" / "fruit.csv", folder)).read_text().splitlines()
    (folder / "many.csv").write_text("\n".join([header, *rows * 1000]))
    (folder / "links.txt").write_text("".join(f"http://site-{number}.example.com/login\n" for number in range(1000)))
    # A model from elsewhere, so that no run comes before the first.
    train = [sys.executable, "-m", "phishtree", "train", "fruit.csv", "-o", "model.json"]
    subprocess.run(train, cwd=folder, check=True, capture_output=True)


def main(source, python=sys.executable):
    with TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        write_inputs(folder)
        subprocess.run([python, "-m", "venv", "--without-pip", folder / "env"], check=True)
        pip = [sys.executable, "-m", "pip", "--python", folder / "env/bin/python"]
        without_checkout = os.environ | {"PYTHONPATH": ""}
        clock, cpu = timed([*pip, "install", source], env=without_checkout)
        print(f"pip install: {clock:.0f} s ({cpu:.0f} s of CPU)")
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
        for title, arguments in COMMANDS.items():
            command = [folder / "env/bin/phishtree", *arguments]
            first, second = (timed(command, cwd=folder, env={"HOME": "/nonexistent"}, **user) for _ in range(2))
            print(
                f"{title}: {first[0]:.2f} s, then {second[0]:.2f} s ({first[0] / second[0]:.2f}x); "
                f"CPU {first[1]:.2f} s, then {second[1]:.2f} s ({first[1] / second[1]:.2f}x)"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
