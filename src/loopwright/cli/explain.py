"""`loopwright explain`: what was done to each loop, or why not, as text or as a page."""

from __future__ import annotations

import argparse
import sys
from functools import partial
from typing import TYPE_CHECKING

from loopwright.ir.diagnostics import LoopwrightError

from . import hardware
from .compiling import at_least, command_parser
from .files import read_source, write_output

if TYPE_CHECKING:
    from loopwright.dialects import builtin
    from loopwright.report.explanation import Explanation

EPILOG = """\
An ARGUMENT is as for `run`, and gives the sizes that figures are for: n=4096, or A=200x300.
For a CPU, a size that is not given is taken to be 1000. Nothing is run.

examples:
  loopwright explain examples/matmul.mlir
  loopwright explain examples/matmul.mlir --html matmul.html
  loopwright explain examples/fir.mlir --target fpga --multipliers 16
"""


def main(argv: list[str]) -> int:
    parser = _parser()
    options = parser.parse_intermixed_args(argv)
    hardware.check_options(parser, options, options.target == "fpga", "--target fpga")

    from loopwright.dialects import parse

    source = read_source(options.file)
    explain = _for_fpga if options.target == "fpga" else _for_cpu
    explanation = explain(parse(source.text, source.name), options)
    if options.html is None:
        explanation.show()
    else:
        write_output(options.html, explanation.html)
    return 0


def _for_cpu(module: builtin.Module, options: argparse.Namespace) -> Explanation:
    from loopwright.api.compile import extract_entry
    from loopwright.api.explain import explain
    from loopwright.api.prepared import Prepared, Recipe
    from loopwright.api.values import read_arguments
    from loopwright.dialects import func

    functions = [op for op in module.body if isinstance(op, func.Func) and not op.is_declaration]
    if not functions:
        raise LoopwrightError("there is no func.func with a body to explain", module.location)
    is_for_all = options.entry is None and not options.arguments
    entry = functions[0] if is_for_all else extract_entry(module, options.entry)
    given = read_arguments(entry, options.arguments)
    prepared = Prepared(entry, Recipe(options.threads, options.fast_math, options.optimize))
    return explain(prepared, {parameter.index: value for parameter, value in given.items()})


def _for_fpga(module: builtin.Module, options: argparse.Namespace) -> Explanation:
    from loopwright.api.values import read_arguments
    from loopwright.backends.calling import find_entry

    entry = find_entry(module, options.entry)
    made = hardware.build(entry, read_arguments(entry, options.arguments), options)
    progress = partial(print, file=sys.stderr)
    return made.explain(made.synthesize(progress) if options.synthesize else None)


def _parser() -> argparse.ArgumentParser:
    summary = "Say what was done to each loop or why not, and what still makes it slow."
    parser = command_parser("explain", summary, EPILOG)
    add = parser.add_argument
    add("file", metavar="FILE", help="MLIR text, or - for standard input")
    add("arguments", metavar="ARGUMENT", nargs="*", default=[], help="see below")
    add("--html", metavar="OUT", help="write one self-contained page instead of text")
    add("--entry", metavar="NAME", help="only this function, and those that it calls")
    add("-O0", dest="optimize", action="store_false", help="explain the loops as they are written")
    add("-O", dest="optimize", action="store_true", help="explain the optimizer's work (default)")
    add("--threads", metavar="N", type=at_least(1), help="default: all usable cores")
    add("--fast-math", action="store_true", help="allow reordered sums and approximate functions")
    add("--target", choices=("cpu", "fpga"), default="cpu", help="default: cpu")
    hardware.add_options(parser, "with --target fpga", synthesizes=True)
    return parser
