"""`loopwright examples`: the documentation's programs, for those who have no checkout."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from loopwright.ir.diagnostics import LoopwrightError

from .compiling import command_parser
from .files import write_output

EPILOG = """\
A file that is there already is kept.

example:
  loopwright examples && loopwright run examples/matmul.mlir --check --bench
"""


def main(argv: list[str]) -> int:
    folder: Path = _parser().parse_args(argv).folder
    sources = sorted(_home().glob("*.mlir"))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        missing = [source for source in sources if not (folder / source.name).exists()]
    except OSError as error:
        raise LoopwrightError(f"cannot write into {folder}: {error.strerror}") from None
    for source in missing:
        write_output(str(folder / source.name), source.read_bytes())
    print(f"{folder} has {len(sources)} examples, {len(missing)} of them new", file=sys.stderr)
    return 0


def _home() -> Path:
    """A wheel carries the examples inside the package, and a checkout beside src/."""
    package = Path(__file__).parents[1]
    inside = package / "examples"
    return inside if inside.is_dir() else package.parents[1] / "examples"


def _parser() -> argparse.ArgumentParser:
    summary = "Copy the MLIR programs that the documentation uses into a folder."
    parser = command_parser("examples", summary, EPILOG)
    parser.add_argument(
        "folder",
        metavar="FOLDER",
        nargs="?",
        type=Path,
        default="examples",
        help="default: examples",
    )
    return parser
