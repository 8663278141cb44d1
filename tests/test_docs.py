"""The examples in README.md and docs/ run, and print what they are shown to print.

A `console` block holds commands after `$ `, each followed by its output, in which `...` stands for
any text. A `pycon` block is a doctest, and a `python` block must not raise. The blocks of one page
share their variables and their folder, which holds a copy of examples/. Other blocks (`sh`, for
commands that install things) are not run.
"""

import doctest
import linecache
import os
import re
import shutil
import subprocess
import sysconfig

import pytest
from oracles import ROOT

PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md")])
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
MATCHING = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def run_console(text, place, variables):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    for command, shown in COMMAND.findall(text):
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            env={**os.environ, "PATH": path, "PYTHONUNBUFFERED": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        report = f"{place}: $ {command}\n{done.stdout}"
        assert doctest.OutputChecker().check_output(shown, done.stdout, MATCHING), report
        assert (done.returncode != 0) == ("error:" in shown), report


def run_pycon(text, place, variables):
    session = doctest.DocTestParser().get_doctest(text, variables, place, place, 0)
    report = []
    doctest.DocTestRunner(optionflags=MATCHING).run(session, out=report.append, clear_globs=False)
    assert not report, "".join(report)
    variables.update(session.globs)


def run_python(text, place, variables):
    linecache.cache[place] = len(text), None, text.splitlines(keepends=True), place  # for lw.jit
    exec(compile(text, place, "exec"), variables)


RUNNERS = {"console": run_console, "pycon": run_pycon, "python": run_python}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_print_what_the_page_shows(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOOPWRIGHT_CACHE", str(tmp_path / "cache"))
    text = page.read_text()
    variables = {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        language, example = block.groups()
        line = text.count("\n", 0, block.start()) + 1
        if language in RUNNERS:
            RUNNERS[language](example, f"{page.name}:{line}", variables)


@pytest.mark.parametrize(
    ("language", "example"),
    [
        ("console", "$ echo one\ntwo\n"),
        ("console", "$ echo one; false\n...\n"),
        ("pycon", ">>> 1 + 1\n3\n"),
    ],
)
def test_a_wrong_example_is_caught(language, example):
    with pytest.raises(AssertionError):
        RUNNERS[language](example, "page.md:1", {})
