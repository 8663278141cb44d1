"""The entry point: picks a command, and turns what it raises into a message and a status."""

from __future__ import annotations

import atexit
import gc
import os
import sys
from importlib import import_module

from loopwright.ir.diagnostics import LoopwrightError, UsageError

# Each is a module of this folder with a `main(argv) -> int`, imported only when it is asked for.
COMMANDS = {
    "opt": "transform MLIR and print it, with mlir-opt's flags",
    "run": "optimize a function, compile it and run it; check and time the result",
    "explain": "say what was done to each loop or why not, and what makes it slow",
    "diff": "run the functions of two files on the same inputs, and compare the results",
    "emit": "write a function as LLVM IR, assembly, an object file or Verilog",
    "examples": "copy the documentation's programs into ./examples",
}

HELP = """\
usage: loopwright COMMAND [ARGUMENTS]

A loop compiler for MLIR that never changes a result.

commands:
{commands}

examples:
  loopwright examples                                    get some programs to try
  loopwright run examples/matmul.mlir --check --bench    check its results and time it
  loopwright opt -O examples/matmul.mlir                 see what the optimizer made of it
  loopwright emit object examples/matmul.mlir -o mm.o    link it into your own program

`loopwright COMMAND --help` lists a command's options; `loopwright --version` prints the version.
The exit status is 0 for success, 1 for bad input and 2 for bad usage.
"""

BAD_INPUT, BAD_USAGE = 1, 2
INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


def main(argv: list[str] | None = None) -> int:
    if argv is None:  # we are the whole process
        _calm_collector()
        argv = sys.argv[1:]
        if argv[:1] != ["opt"] or any("verify-results" in word for word in argv):  # it may use LLVM
            from .interrupts import exit_soon_after_ctrl_c

            exit_soon_after_ctrl_c(INTERRUPTED)
    try:
        status = _dispatch(argv)
        sys.stdout.flush()  # a closed pipe must show here, not while Python shuts down
    except LoopwrightError as error:
        print(error, file=sys.stderr)
        return BAD_USAGE if isinstance(error, UsageError) else BAD_INPUT
    except MemoryError:
        print("error: out of memory", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for what is still buffered
        return PIPE_CLOSED
    return status


def opt_main() -> int:
    """`loopwright-opt`, which stands where `mlir-opt` stood."""
    sys.argv.insert(1, "opt")
    return main()


def _calm_collector() -> None:
    """Most of what a compiler allocates is live IR. Search it seldom, and not at all on exit."""
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)


def _dispatch(argv: list[str]) -> int:
    match argv:
        case []:
            print(_help(), end="", file=sys.stderr)
            return BAD_USAGE
        case ["-h" | "-help" | "--help" | "help", *_]:
            print(_help(), end="")
            return 0
        case ["-version" | "--version"] | [_, "-version" | "--version"]:
            from importlib.metadata import version

            print("loopwright", version("loopwright"))
            return 0
    command, *arguments = argv
    if command not in COMMANDS:
        raise UsageError.unknown("command", command, COMMANDS)
    status: int = import_module(f"loopwright.cli.{command}").main(arguments)
    return status


def _help() -> str:
    rows = [f"  {name:<10}{summary}" for name, summary in COMMANDS.items()]
    return HELP.format(commands="\n".join(rows))
