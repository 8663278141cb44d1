"""`loopwright diff`: do two files compute the same?"""

from __future__ import annotations

import argparse
import sys

from loopwright.api.equivalence import compare_versions, functions_of
from loopwright.backends.calling import find_entry
from loopwright.dialects import read
from loopwright.ir.diagnostics import Diagnostic, LoopwrightError

from .compiling import at_least, command_parser
from .files import read_source, write_output

EPILOG = """\
Each function of A is run beside its namesake in B, on made-up inputs of several sizes. The exit
status is 1 if any differs, or if none could be compared.

example:
  mlir-opt kernel.mlir --affine-loop-tile | loopwright diff kernel.mlir -
"""


def main(argv: list[str]) -> int:
    parser = _parser()
    options = parser.parse_args(argv)
    if options.original == options.changed == "-":
        parser.error("only one file can be standard input")
    first, second = read_source(options.original), read_source(options.changed)
    module, counterparts = read(first), functions_of(read(second))
    functions = functions_of(module)
    if options.entry:
        entry = find_entry(module, options.entry)
        functions = {(entry.symbol,): entry}

    agreeing = differing = 0
    for path, function in functions.items():
        name = f"@{function.symbol}"
        if path not in counterparts:
            message = f"{name} was not checked: {second.name} does not define it"
            print(Diagnostic("warning", message, function.location), file=sys.stderr)
            continue
        where, exact = f"in {first.name}", not options.fast_math
        found = compare_versions(
            function, counterparts[path], where, exact=exact, seed=options.seed
        )
        if found.difference:
            differing += 1
            print(found.error(f"{name} differs in {second.name}"), file=sys.stderr)
        elif found.obstacle:
            print(found.warning(), file=sys.stderr)
        else:
            agreeing += 1
            write_output("-", f"{name} agrees on {found.inputs} input{'s' * (found.inputs > 1)}\n")
    if not agreeing + differing:
        raise LoopwrightError("no function could be compared")
    return 1 if differing else 0


def _parser() -> argparse.ArgumentParser:
    summary = "Run the functions of two files on the same inputs, and compare the results."
    parser = command_parser("diff", summary, EPILOG)
    add = parser.add_argument
    add("original", metavar="A", help="the original, or - for standard input")
    add("changed", metavar="B", help="what a compiler made of it")
    add("--entry", metavar="NAME", help="compare only this function")
    add("--fast-math", action="store_true", help="allow the errors that `run --check` then allows")
    add("--seed", metavar="N", type=at_least(0), default=0, help="for made-up data (default: 0)")
    return parser
