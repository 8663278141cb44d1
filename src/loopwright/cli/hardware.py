"""What `run`, `emit` and `explain` do for hardware, and the options that go with it."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from .compiling import at_least
from .files import read_source, write_output

if TYPE_CHECKING:
    from loopwright.api.hardware import Hardware
    from loopwright.api.run import Outcome
    from loopwright.api.samples.data import Shape
    from loopwright.backends.calling import Argument
    from loopwright.dialects import func
    from loopwright.ir.core import Value

_ONLY_FOR_HARDWARE = ("multipliers", "library", "simulator", "waveform", "synthesize")
_ONLY_FOR_A_CPU = ("threads", "bench")


def add_options(
    parser: argparse.ArgumentParser,
    title: str,
    *,
    simulates: bool = False,
    synthesizes: bool = False,
) -> None:
    add = parser.add_argument_group(title).add_argument
    add("--multipliers", metavar="N", type=at_least(1), help="the optimizer's budget (default: 32)")
    add("--library", metavar="FILE", help="the operators' timing and limits: a TOML file, or ecp5")
    if synthesizes:
        add(
            "--synthesize", action="store_true", help="place and route it on an ECP5; takes minutes"
        )
    if simulates:
        add(
            "--simulator", choices=("icarus", "verilator"), help="default: the one that ends sooner"
        )
        add("--waveform", metavar="FILE", help="write every signal of the module, as VCD")


def check_options(
    parser: argparse.ArgumentParser, options: argparse.Namespace, is_hardware: bool, how: str
) -> None:
    """`how` is what asks for hardware on this command's line."""
    verb = "does not go" if is_hardware else "goes only"
    if options.target == ("cpu" if is_hardware else "fpga"):
        parser.error(f"--target {options.target} {verb} with {how}")
    for name in _ONLY_FOR_A_CPU if is_hardware else _ONLY_FOR_HARDWARE:
        if getattr(options, name, None):
            parser.error(f"--{name} {verb} with {how}")


def build(
    function: func.Func, given: Mapping[Value, Argument | Shape], options: argparse.Namespace
) -> Hardware:
    from loopwright.api.hardware import Hardware, target

    fpga = target(options.multipliers, options.library)
    made = Hardware(function, given, fpga, optimize=options.optimize, fast_math=options.fast_math)
    for remark in made.remarks if getattr(options, "remarks", False) else ():
        print(remark, file=sys.stderr)
    return made


def verilog(options: argparse.Namespace) -> str:
    from loopwright.api.values import read_arguments
    from loopwright.backends.calling import argument_name, find_entry, spell_shape
    from loopwright.dialects import parse

    source = read_source(options.file)
    function = find_entry(parse(source.text, source.name), options.entry)
    given = read_arguments(function, options.arguments)
    made = build(function, given, options)
    inferred = [
        f"{argument_name(parameter)}={spell_shape(shape)}"
        for parameter, shape in made.sizes.items()
        if isinstance(shape, tuple) and parameter not in given
        if shape != getattr(parameter.type, "shape", None)
    ]
    if inferred:
        print(f"inferred: {' '.join(inferred)}", file=sys.stderr)
    return made.verilog


def simulate(
    function: func.Func, arguments: Sequence[Argument], options: argparse.Namespace
) -> tuple[Outcome, str]:
    """What the run gave, and a line on its cycles."""
    from loopwright.api.run import Outcome

    made = build(function, dict(zip(function.body.arguments, arguments, strict=True)), options)
    run = made.simulate(arguments, options.simulator, waveform=options.waveform is not None)
    if run.waveform is not None:
        write_output(options.waveform, run.waveform)
    if run.error:
        raise run.error
    predicted = "not predictable" if run.predicted is None else f"{run.predicted} predicted"
    return Outcome(run.results, run.arrays, seconds=0), f"cycles: {run.cycles} ({predicted})"
