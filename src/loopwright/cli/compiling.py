"""What the parsers of the commands share."""

from __future__ import annotations

import argparse
from collections.abc import Callable


def command_parser(command: str, description: str, epilog: str) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(
        prog=f"loopwright {command}",
        description=description,
        epilog=epilog,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )


def add_compile_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--entry", metavar="NAME", help="the function (default: @main, else the only one)")
    add("-O0", dest="optimize", action="store_false", help="do not optimize")
    add("-O", "-O2", "-O3", dest="optimize", action="store_true", help="optimize (the default)")
    add("--target", choices=("cpu", "fpga"), help="fpga goes with Verilog, and cpu with all else")
    add("--threads", metavar="N", type=at_least(1), help="default: all usable cores")
    add("--fast-math", action="store_true", help="allow reordered sums and approximate functions")
    add("--remarks", action="store_true", help="say what was done to each loop, or why not")


def at_least(least: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return int(text)

    return integer
