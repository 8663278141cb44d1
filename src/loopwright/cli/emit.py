"""`loopwright emit`: a function as LLVM IR, assembly or an object file, to be called from C."""

from __future__ import annotations

import argparse
import os
import sys

from .compiling import add_compile_options
from .files import read_source, write_output

FORMS = ("llvm", "asm", "object")

EPILOG = """\
The code is for this machine's CPU. An object file comes with a C header, named like it but for .h,
which declares the function as lw_NAME.

examples:
  loopwright emit asm matmul.mlir
  loopwright emit object matmul.mlir -o matmul.o && cc main.c matmul.o -lm -pthread
"""


def main(argv: list[str]) -> int:
    parser = _parser()
    options = parser.parse_args(argv)
    header_path = f"{os.path.splitext(options.output)[0]}.h"
    if options.form == "object" and options.output in ("-", header_path):
        parser.error("an object file needs a name that does not end in .h: give -o FILE.o")

    from loopwright.api.compile import extract_entry
    from loopwright.api.prepared import Prepared, Recipe
    from loopwright.backends.native import machine, translate
    from loopwright.dialects import parse

    source = read_source(options.file)
    module = parse(source.text, source.name)
    recipe = Recipe(options.threads, options.fast_math, options.optimize)
    prepared = Prepared(extract_entry(module, options.entry), recipe)
    for remark in prepared.remarks if options.remarks else ():
        print(remark, file=sys.stderr)
    text, header = translate.for_c(prepared.plan(is_complete=True), machine.host().triple)
    code = machine.Optimized(text, machine.host())
    if options.form == "object":
        write_output(options.output, code.object_code())
        write_output(header_path, header)
    else:
        write_output(options.output, code.llvm() if options.form == "llvm" else code.assembly())
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="loopwright emit",
        description="Optimize a function and write it as LLVM IR, assembly or an object file.",
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("form", choices=FORMS)
    add("file", metavar="FILE", help="MLIR text, or - for standard input")
    add("-o", dest="output", metavar="OUT", default="-", help="default: standard output")
    add_compile_options(parser)
    return parser
