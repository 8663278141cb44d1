"""`loopwright emit`: a function as LLVM IR, assembly or an object file for C, or as Verilog."""

from __future__ import annotations

import argparse
import os
import sys

from . import hardware
from .compiling import add_compile_options, command_parser
from .files import read_source, write_output

FORMS = ("llvm", "asm", "object", "verilog")

EPILOG = """\
The code is for this machine's CPU. An object file comes with a C header, named like it but for .h,
which declares the function as lw_NAME.

Verilog is for fixed shapes. An ARGUMENT such as A=200x300 gives one; the others are inferred.

examples:
  loopwright emit asm examples/matmul.mlir
  loopwright emit object examples/matmul.mlir -o matmul.o && cc main.c matmul.o -lm -pthread
  loopwright emit verilog examples/matmul.mlir --multipliers 16 -o matmul.v
"""


def main(argv: list[str]) -> int:
    parser = _parser()
    options = parser.parse_intermixed_args(argv)
    hardware.check_options(parser, options, options.form == "verilog", "emit verilog")
    if options.form == "verilog":
        write_output(options.output, hardware.verilog(options))
        return 0
    if options.arguments:
        parser.error(f"unrecognized arguments: {' '.join(options.arguments)}")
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
    summary = "Optimize a function and write it as LLVM IR, assembly, an object file or Verilog."
    parser = command_parser("emit", summary, EPILOG)
    add = parser.add_argument
    add("form", choices=FORMS)
    add("file", metavar="FILE", help="MLIR text, or - for standard input")
    add("arguments", metavar="ARGUMENT", nargs="*", default=[], help="for Verilog; see below")
    add("-o", dest="output", metavar="OUT", default="-", help="default: standard output")
    add_compile_options(parser)
    hardware.add_options(parser, "for Verilog")
    return parser
