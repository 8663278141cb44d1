"""A folder imports only from the rows below its own, even inside a function.

Within a folder, no modules import each other in a cycle, type annotations aside.
"""

import ast
from graphlib import CycleError, TopologicalSorter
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


def nodes_that_run(node):
    yield node
    if not (isinstance(node, ast.If) and getattr(node.test, "id", None) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from nodes_that_run(child)


def imported_names(text, package, walk=ast.walk):
    """All that `text` imports, by statement or by `import_module("a literal name")`."""
    for node in walk(ast.parse(text)):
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


def import_cycle(texts):
    """Modules that lead round to each other, or None. `texts` has each module's source."""
    graph = {module.removesuffix(".__init__"): set() for module in texts}
    for module, text in texts.items():
        for name in imported_names(text, module.rpartition(".")[0], nodes_that_run):
            if not name.endswith("."):  # as does the literal part of a name that is computed
                home = name if name in graph else name.rpartition(".")[0]
                graph[module.removesuffix(".__init__")].add(home)
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return None


def modules():
    for path in sorted(SOURCES.rglob("*.py")):
        yield ".".join(path.relative_to(SOURCES.parent).with_suffix("").parts), path


def test_every_folder_has_a_row():
    homeless = [module for module, _ in modules() if folder_of(module) == "__init__"]
    assert homeless == ["loopwright.__init__"]


def test_no_folder_imports_from_its_own_row_or_above():
    found = {module: upward_imports(path.read_text(), module) for module, path in modules()}
    assert {module: names for module, names in found.items() if names} == {}


def test_no_modules_import_each_other():
    assert import_cycle({module: path.read_text() for module, path in modules()}) is None


def test_a_cycle_is_found_through_a_function_but_not_through_annotations():
    first = {"p.a": "from .b import B"}
    assert import_cycle(first | {"p.b": "def lazily():\n    from . import a"})
    assert not import_cycle(first | {"p.b": "if TYPE_CHECKING:\n    from . import a"})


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
