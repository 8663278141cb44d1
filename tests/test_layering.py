"""A folder imports only from the rows below its own, even inside a function."""

import ast
from importlib.util import resolve_name

import pytest
from oracles import ROOT

SOURCES = ROOT / "src" / "loopwright"

ROWS = [
    ["__main__", "__init__"],
    ["cli"],
    ["api", "passes"],
    ["report"],
    ["optimizer"],
    ["frontend", "backends.interpreter", "backends.native", "backends.verilog"],
    ["backends"],  # what the back ends share
    ["transforms"],
    ["analysis", "scheduling"],
    ["dialects"],
    ["syntax"],
    ["targets"],
    ["ir"],
]
ROW_OF = {folder: number for number, row in enumerate(ROWS) for folder in row}


def folder_of(module):
    """The entry of ROWS that a dotted name lies in. The package's own names are `__init__`'s."""
    parts = module.split(".")[1:]
    candidates = (".".join(parts[:2]), ".".join(parts[:1]))
    return next((folder for folder in candidates if folder in ROW_OF), "__init__")


def imported_names(text, package):
    """All that `text` imports, by statement or by `import_module("a literal name")`."""
    for node in ast.walk(ast.parse(text)):
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names, level):
                base = resolve_name("." * level + (module or ""), package)
                yield from (f"{base}.{alias.name}" for alias in names)
            case ast.Call(
                ast.Name("import_module") | ast.Attribute(attr="import_module"),
                [ast.Constant(name) | ast.JoinedStr([ast.Constant(name), *_]), *_],
            ):
                yield resolve_name(name, package)


def upward_imports(text, module):
    own = folder_of(module)
    return [
        name
        for name in imported_names(text, package=module.rpartition(".")[0])
        if name.partition(".")[0] == "loopwright"
        and folder_of(name) != own
        and ROW_OF[folder_of(name)] <= ROW_OF[own]
    ]


def modules():
    for path in sorted(SOURCES.rglob("*.py")):
        yield ".".join(path.relative_to(SOURCES.parent).with_suffix("").parts), path


def test_every_folder_has_a_row():
    homeless = [module for module, _ in modules() if folder_of(module) == "__init__"]
    assert homeless == ["loopwright.__init__"]


def test_no_folder_imports_from_its_own_row_or_above():
    found = {module: upward_imports(path.read_text(), module) for module, path in modules()}
    assert {module: names for module, names in found.items() if names} == {}


@pytest.mark.parametrize(
    "text",
    [
        "import loopwright.cli.main",
        "from loopwright import optimizer",
        "from loopwright import compile",
        "from ..scheduling import problem",
        "def lazily():\n    from loopwright.transforms.cse import cse",
        "import_module('loopwright.api.compile')",
        "importlib.import_module(f'loopwright.cli.{name}')",
    ],
)
def test_an_upward_import_is_found_however_it_is_written(text):
    assert upward_imports(text, "loopwright.analysis.alias")
