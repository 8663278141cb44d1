import os
import subprocess
import sys
from contextlib import suppress

import pytest

from loopwright.cli import opt
from loopwright.cli.main import COMMANDS, main

TINY = "func.func @f() {\n  return\n}\n"


def test_the_version_is_the_installed_one(capsys):
    from importlib.metadata import version

    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"loopwright {version('loopwright')}\n"


def test_help_names_every_command(capsys):
    assert main(["--help"]) == 0
    assert set(COMMANDS) <= set(capsys.readouterr().out.split())


@pytest.mark.parametrize("command", COMMANDS)
def test_the_help_of_each_command_has_an_example(command, capsys):
    with suppress(SystemExit):
        main([command, "--help"])
    usage, example = capsys.readouterr().out.split("\nexample")
    assert usage.startswith(f"usage: loopwright {command}")
    assert f"loopwright {command}" in example


def test_copying_the_examples_keeps_a_file_that_was_edited(tmp_path):
    (tmp_path / "dot.mlir").write_text("mine")
    assert main(["examples", str(tmp_path)]) == 0
    assert (tmp_path / "dot.mlir").read_text() == "mine"
    assert "@matmul" in (tmp_path / "matmul.mlir").read_text()


def test_the_examples_cannot_go_into_a_file(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert main(["examples", str(tmp_path / "file")]) == 1
    assert "error: cannot write into" in capsys.readouterr().err


@pytest.mark.parametrize(("argv", "message"), [([], "usage:"), (["emitt"], "did you mean 'emit'")])
def test_bad_usage_exits_with_2(argv, message, capsys):
    assert main(argv) == 2
    assert message in capsys.readouterr().err


def test_ctrl_c_ends_quietly(monkeypatch, capsys):
    def interrupted(argv):
        raise KeyboardInterrupt

    monkeypatch.setattr(opt, "main", interrupted)
    assert main(["opt"]) == 130
    assert capsys.readouterr() == ("", "")


def test_a_closed_pipe_ends_quietly():
    read_end, write_end = os.pipe()
    os.close(read_end)
    with open(write_end, "wb") as closed:
        done = subprocess.run(
            [sys.executable, "-m", "loopwright", "opt"],
            input=TINY.encode(),
            stdout=closed,
            stderr=subprocess.PIPE,
            check=False,
        )
    assert (done.returncode, done.stderr) == (141, b"")


def test_the_cleanup_passes_load_no_heavy_library():
    script = (
        "import sys; from loopwright.cli.main import main;"
        "status = main(['opt', '-canonicalize', '-cse', '-lower-affine']);"
        "print(status, {'argparse', 'islpy', 'llvmlite', 'numpy'} & set(sys.modules))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], input=TINY, capture_output=True, text=True, check=True
    )
    assert done.stdout.endswith("0 set()\n")
