"""`loopwright run`: scalar results go to standard output, and all else to standard error."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Mapping, Sequence
from typing import get_args

from loopwright.api.check import Verdict, allows_fast_math, compare, result_arrays
from loopwright.api.run import Backend, Outcome, Program, Settings, best_times
from loopwright.api.samples.data import Shape, complete_arguments, spell_arguments
from loopwright.api.values import npy_files, read_arguments
from loopwright.backends.calling import Argument, find_entry, spell_shape
from loopwright.dialects import func, parse
from loopwright.ir.core import Value
from loopwright.ir.diagnostics import LoopwrightError
from loopwright.ir.types import MemRefType, UnrankedMemRefType, VectorType

from . import hardware
from .compiling import add_compile_options, at_least, command_parser
from .files import read_source, write_output

EPILOG = """\
An ARGUMENT is VALUE, for the next parameter, or NAME=VALUE. A VALUE is a number, a .npy file,
a list such as [1,2,3], or a shape such as 200x300 to fill with seeded data. An argument that is
left out, or given as _, is made up, with sizes that fit the function's subscripts.

examples:
  loopwright run examples/matmul.mlir --check --bench
  loopwright run examples/matmul.mlir A=a.npy B=b.npy --save out
  loopwright run examples/matmul.mlir --on verilog --check --waveform matmul.vcd
"""


def main(argv: list[str]) -> int:
    parser = _parser()
    options = parser.parse_intermixed_args(argv)
    options.on = options.on or ("verilog" if options.target == "fpga" else "native")
    hardware.check_options(parser, options, options.on == "verilog", "--on verilog")
    source = read_source(options.file)
    module = parse(source.text, source.name)
    function = find_entry(module, options.entry)
    given = read_arguments(function, options.arguments)
    arguments = complete_arguments(module, function, given, options.seed)
    _report_made_up(function, arguments, given)

    settings = Settings(options.on, options.optimize, options.threads, options.fast_math)
    if options.on == "verilog":
        outcome, cycles = hardware.simulate(function, arguments, options)
        _report_results(function, outcome)
        _say(cycles)
    else:
        program = Program(module, function, settings)
        for remark in program.remarks if options.remarks else ():
            _say(remark)
        outcome = program.run(arguments)
        _report_results(function, outcome)

    if options.check or options.bench:
        reference = Program(module, function, settings.reference)
    if options.check:
        exact = not (options.fast_math or allows_fast_math(module))
        verdict = compare(function, outcome, reference.run(arguments), exact=exact)
        _report_verdict(verdict)
        if verdict.difference:
            return 1
    if options.save is not None:
        _save(options.save, npy_files(function, arguments, outcome))
    if options.bench:
        ours, plain = best_times([program, reference], arguments)
        _say(f"bench: {_duration(ours)}, {plain / ours:.1f}x as fast as -O0 ({_duration(plain)})")
    return 0


def _parser() -> argparse.ArgumentParser:
    summary = "Optimize a function, compile it and run it."
    parser = command_parser("run", summary, EPILOG)
    add = parser.add_argument
    add("file", metavar="FILE", help="MLIR text, or - for standard input")
    add("arguments", metavar="ARGUMENT", nargs="*", default=[], help="see below")
    add_compile_options(parser)
    add("--check", action="store_true", help="compare with -O0, and exit 1 on a difference")
    add("--bench", action="store_true", help="show the time, and the speed-up over -O0")
    add("--on", choices=get_args(Backend), help="default: native, or verilog for --target fpga")
    add("--seed", metavar="N", type=at_least(0), default=0, help="for made-up data (default: 0)")
    add("--save", metavar="FOLDER", help="write the results and changed arrays as .npy files")
    hardware.add_options(parser, "with --on verilog", simulates=True)
    return parser


def _say(message: object) -> None:
    print(message, file=sys.stderr)


def _report_made_up(
    function: func.Func, arguments: Sequence[Argument], given: Mapping[Value, Argument | Shape]
) -> None:
    pairs = zip(function.body.arguments, arguments, strict=True)
    if made_up := [(p, x) for p, x in pairs if p not in given or isinstance(given[p], tuple)]:
        _say(f"made up: {spell_arguments(made_up)}")


def _report_results(function: func.Func, outcome: Outcome) -> None:
    types = function.function_type.results
    for i, (type_, result) in enumerate(zip(types, result_arrays(function, outcome), strict=True)):
        if isinstance(type_, MemRefType | UnrankedMemRefType | VectorType):
            _say(f"result {i}: an array of {result.dtype}, of shape {spell_shape(result.shape)}")
        else:
            write_output("-", f"{result[()] if result.dtype.kind == 'f' else int(result)!s}\n")
    if outcome.cycles:
        _say(f"cycles in pipelines: {outcome.cycles}")


def _report_verdict(verdict: Verdict) -> None:
    if verdict.difference:
        _say(f"check failed: {verdict.difference}")
        return
    if not verdict.compared:
        _say("warning: the function has no results and no arrays, so there is nothing to check")
        return
    for name, count in verdict.nans.items():
        _say(f"warning: {name} holds {count} NaN, which a check cannot tell apart; give real data")
    how = "bit for bit"
    if verdict.tolerance:
        how = f"to within {verdict.tolerance:g} of each output's largest element (fast math)"
    numbers = "1 number matches" if verdict.compared == 1 else f"{verdict.compared} numbers match"
    _say(f"check passed: {numbers} -O0 {how}")


def _save(folder: str, files: Mapping[str, bytes]) -> None:
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise LoopwrightError(f"cannot make the folder {folder}: {error.strerror}") from None
    for name, content in files.items():
        write_output(os.path.join(folder, name), content)
    _say(f"saved in {folder}: {' '.join(files) or 'nothing, as nothing was returned or changed'}")


def _duration(seconds: float) -> str:
    for unit, size in ("s", 1), ("ms", 1e-3):
        if seconds >= size:
            return f"{seconds / size:.2f} {unit}"
    return f"{seconds * 1e6:.1f} us"
