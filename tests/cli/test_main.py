import os
import subprocess
import sys

import pytest

from loopwright.cli import opt
from loopwright.cli.main import main

TINY = "func.func @f() {\n  return\n}\n"


def test_the_version_is_the_installed_one(capsys):
    from importlib.metadata import version

    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"loopwright {version('loopwright')}\n"


def test_help_names_every_command(capsys):
    assert main(["--help"]) == 0
    assert {"opt", "run", "emit"} <= set(capsys.readouterr().out.split())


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
