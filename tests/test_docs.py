"""The examples in the documentation run, and print what they are shown to print. Its links resolve.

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

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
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


def anchors(page):
    """Those that GitHub gives the headings."""
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", BLOCK.sub("", page.read_text())):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_to_a_file_and_a_heading(page):
    assert list(broken_links(page)) == []


def test_a_broken_link_is_caught(tmp_path):
    (page := tmp_path / "a.md").write_text("## `--b` c\n[1](#--b-c) [2](a.md#d) [3](e.md)")
    assert list(broken_links(page)) == ["a.md#d", "e.md"]


def test_the_files_that_the_guide_for_contributors_names_exist():
    paths = re.findall(r"`([\w.]+/[\w./-]*)`", (ROOT / "CONTRIBUTING.md").read_text())
    roots = ROOT, ROOT / "src" / "loopwright"
    assert paths
    assert [path for path in paths if not any((root / path).exists() for root in roots)] == []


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
