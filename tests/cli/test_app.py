import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import phishtree
from phishtree import check_many
from phishtree.cli import app
from phishtree.cli.parsing import invoke

FRUIT = Path(__file__).parents[2] / "examples" / "fruit.csv"
PROGRAM = [sys.executable, "-m", "phishtree"]


@pytest.mark.parametrize("command", app.COMMANDS)
def test_each_command_has_an_example_in_its_help(command, capsys):
    assert app.run([command, "--help"]) == 0
    assert f"phishtree {command}" in capsys.readouterr().out.partition("Example")[2]


def test_help_loads_no_heavy_library():
    code = (
        "import sys; from phishtree.cli.app import COMMANDS, run; run([])\n"
        "for command in COMMANDS: run([command, '--help'])\n"
        "print({'numpy', 'polars', 'numba', 'sklearn', 'pandas', 'fastapi'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1] == "set()"


@pytest.mark.parametrize(
    "arguments",
    [["paypa1.com"], ["bit.ly/x", "", "no link\x1b"], ["--json", "paypa1.com", "x"], ["a.example", "--json"]],
)
def test_a_plain_check_prints_the_same_with_typer_and_without(arguments, capsys):
    check_many(["example.com"] * 100)  # So that neither route is the one to say that it is compiling.
    capsys.readouterr()
    assert invoke(["check", *arguments], app.COMMANDS) == 0
    with_typer = capsys.readouterr()
    assert app.run(["check", *arguments]) == 0
    assert capsys.readouterr() == with_typer


def test_a_plain_check_loads_no_typer():
    code = "import sys; from phishtree.cli.app import run; run(['check', 'a.example']); print('typer' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1] == "False"


def test_version(capsys):
    assert app.run(["--version"]) == 0
    assert capsys.readouterr().out == f"phishtree {phishtree.__version__}\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["trian"], "No such command 'trian'"),
        (["train"], "Missing argument 'FILE'"),
        (["train", "x.csv", "--algorithm", "oak"], "--algorithm"),
        (["train", "x.csv", "--folds", "many"], "--folds"),
        (["train", "no\x1b[2Jfile\n.csv"], r"cannot read no\x1b[2Jfile\n.csv"),
        (["draw", str(FRUIT)], "fruit.csv"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(arguments, cause, capsys):
    assert app.run(arguments) == 2
    out, err = capsys.readouterr()
    assert out == "" and err.count("\n") == 1 and cause in err


def test_ctrl_c_is_quiet(monkeypatch, capsys):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr("phishtree.cli.draw.open_model", interrupt)
    assert app.run(["draw", "model.json"]) == 130
    assert capsys.readouterr().err == ""


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*PROGRAM, "--version"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_standard_input_and_chinese_in_an_ascii_locale():
    locale = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    table = "颜色,好瓜\n红,是\n绿,否\n红,是\n绿,否\n".encode("gbk")
    assert "颜色" in subprocess.check_output([*PROGRAM, "rank", "-"], input=table, env=locale).decode()


linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and a POSIX shell")


def in_shell(line, *arguments):
    done = subprocess.run(["sh", "-c", line, "sh", *PROGRAM, *map(str, arguments)], capture_output=True, text=True)
    return done.returncode, done.stderr


@linux_only
@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
@pytest.mark.parametrize(
    "arguments", [["--help"], ["check", "a.example"], ["check", "--file", FRUIT.parents[1] / "README.md"]]
)
def test_a_full_or_closed_standard_output_is_one_line_and_status_2(arguments, redirection):
    status, message = in_shell(f'"$@" {redirection}', *arguments)
    assert (status, message.count("\n")) == (2, 1)
    assert message.startswith("phishtree: cannot write standard output: ")


@linux_only
@pytest.mark.parametrize("redirection", ["2>/dev/full", "2>&-", "<&- >&- 2>&-"])
def test_a_failure_keeps_its_status_with_nowhere_to_report_it(redirection):
    assert in_shell(f'"$@" {redirection}', "train", "absent.csv") == (2, "")


@linux_only
def test_a_failed_write_names_the_file_and_keeps_the_old_one(tmp_path):
    (out := tmp_path / "tree.txt").write_text("old")
    assert in_shell('ulimit -f 1; "$@"', "draw", "uci", "-o", out) == (
        2,
        f"phishtree: cannot write {out}: File too large\n",
    )
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@linux_only
def test_a_failure_to_write_parquet_or_its_temporary_parts_names_the_place(tmp_path):
    (out := tmp_path / "full.parquet").symlink_to("/dev/full")
    arguments = ["check", "a.example", "-o", out]
    assert in_shell('"$@"', *arguments) == (2, f"phishtree: cannot write {out}: No space left on device\n")
    status, message = in_shell('ulimit -f 1; "$@"', *arguments)
    assert status == 2 and message.startswith("phishtree: cannot write a temporary file in /")


@linux_only
def test_a_closed_pipe_is_quiet_under_a_table_too():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*PROGRAM, "--help"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@linux_only
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_terminated_command_leaves_no_part_file(tmp_path, name):
    number = getattr(signal, name)
    command = [*PROGRAM, "train", "-", "-o", tmp_path / "model.json"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as job:
        while not any(tmp_path.iterdir()):
            assert job.poll() is None
            time.sleep(0.02)
        job.send_signal(number)
        assert job.wait(60) == -number
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("error", [KeyError("x"), ImportError("two\nlines"), SystemExit(1), BaseException()])
def test_no_crash_has_the_status_of_a_verdict(monkeypatch, capsys, error):
    def crash(_):
        raise error

    monkeypatch.setattr("phishtree.cli.draw.open_model", crash)
    assert app.run(["draw", "model.json"]) == 70
    message = capsys.readouterr().err
    assert message.count("\n") == 1 and type(error).__name__ in message
