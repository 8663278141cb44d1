"""Every pass is in the index of docs/passes.md, which leads to an example and to its options."""

import re
from importlib import import_module

import pytest
from oracles import ROOT

from loopwright.passes.registry import PASSES

DOCS = ROOT / "docs"
FLAG = re.compile(r"`--([\w-]+)`")
ROWS = [
    line.split("|")[1:-1]
    for line in (DOCS / "passes.md").read_text().splitlines()
    if line.startswith("| [`--")
]


def test_the_index_lists_each_pass_once():
    assert sorted(flag for row in ROWS for flag in FLAG.findall(row[0])) == sorted(PASSES)


@pytest.mark.parametrize("row", ROWS, ids=lambda row: FLAG.findall(row[0])[0])
def test_a_row_leads_to_an_example_and_to_each_option(row):
    page, _, anchor = re.search(r"\]\((.*?)\)", row[0])[1].partition("#")
    text = (DOCS / page).read_text()
    if anchor:
        text = text.split(f"\n## `{anchor}`\n")[1].split("\n## ")[0]
    flags = FLAG.findall(row[0])
    examples = "".join(re.findall(r"```console\n(.*?)```", text, re.DOTALL))
    assert re.search(rf"--{flags[0]}(?![\w-])", examples)
    options = {option.name for flag in flags for option in PASSES[flag].options}
    assert {name for name in options if name not in text} == set()


def test_the_library_functions_in_the_index_exist():
    for name in (name for row in ROWS for name in re.findall(r"`([\w.]+)`", row[2])):
        module, _, function = name.rpartition(".")
        assert callable(getattr(import_module(f"loopwright.transforms.{module}"), function))
