"""How long `loopwright opt` takes beside mlir-opt: to start, and on a module of 20,000 ops.

Whole commands are timed, taking turns so that a busy machine slows both, and the best run counts.
The status is 1 if starting takes more than 4 times as long as with mlir-opt, or the module 5 times.
"""

import argparse
import compileall
import math
import resource
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

import loopwright

TINY = "func.func @nothing() {\n  return\n}\n"

# Each function has sizes and subscripts of its own, so that no reader gains by remembering text.
FUNCTION = """\
func.func @kernel{id}(%A: {type}, %B: {type}, %scale: f64, %n: index) {{
  %zero = arith.constant 0.0 : f64
  affine.for %i = 1 to {size} {{
    %row = affine.apply affine_map<(d0) -> (d0 - 1)>(%i)
    %total = affine.for %j = 0 to min affine_map<()[s0] -> (s0, {size})>()[%n]
        iter_args(%sum = %zero) -> (f64) {{
      %a = affine.load %A[%i, %j] : {type}
      %b = affine.load %A[%row, (%j + {id}) mod {size}] : {type}
      %c = memref.load %B[%i, %j] : {type}
      %ab = arith.addf %a, %b : f64
      %scaled = arith.mulf %ab, %scale : f64
      %root = math.sqrt %scaled : f64
      %is_less = arith.cmpf olt, %root, %c : f64
      %least = arith.select %is_less, %root, %c : f64
      affine.store %least, %B[%i, %j] : {type}
      %next = arith.addf %sum, %least : f64
      affine.yield %next : f64
    }}
    %mean = arith.divf %total, %scale : f64
    affine.store %mean, %B[%row, 0] : {type}
  }}
  return
}}
"""
OPS_IN_FUNCTION = 20  # with the function itself and the outer loop's implicit yield


def large_module(ops):
    return "".join(
        FUNCTION.format(id=i, size=i + 8, type=f"memref<{i + 8}x{i + 8}xf64>")
        for i in range(ops // OPS_IN_FUNCTION)
    )


def compile_package():
    """As pip does on installing. With PYTHONDONTWRITEBYTECODE set, every start would pay for it."""
    compileall.compile_dir(Path(loopwright.__file__).parent, quiet=1)


def processor_clock():
    """The CPU time of the commands that have ended, which is the same on a busy machine."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def best_seconds(commands, runs, clock=time.perf_counter):
    best = [float("inf")] * len(commands)
    for _ in range(runs):
        for i, command in enumerate(commands):
            start = clock()
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
            best[i] = min(best[i], clock() - start)
    return best


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ops", type=int, default=20_000, help="the size of the large module")
    parser.add_argument("--runs", type=int, default=7, help="how often to run each command")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    arguments = parser.parse_args()
    clock = processor_clock if arguments.cpu_time else time.perf_counter
    compile_package()

    ours = Path(sysconfig.get_path("scripts"), "loopwright-opt")
    theirs = shutil.which("mlir-opt-22") or shutil.which("mlir-opt")
    if not theirs:
        sys.exit("mlir-opt is not installed; .ci/install-oracles installs it")

    large = large_module(arguments.ops)
    cases = [
        ("start-up, on a tiny file", TINY, [], 4),
        (f"read, verify and print {arguments.ops:,} ops", large, [], 5),
        ("  with --canonicalize", large, ["--canonicalize"], math.inf),
        ("  with --cse", large, ["--cse"], math.inf),
        ("  with --lower-affine", large, ["--lower-affine"], math.inf),
    ]
    print(f"{'':<40}{'loopwright':>12}{'mlir-opt':>12}{'ratio':>8}")
    is_too_slow = False
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input.mlir")
        for title, text, flags, limit in cases:
            path.write_text(text)
            commands = [[tool, path, *flags] for tool in (ours, theirs)]
            our_time, their_time = best_seconds(commands, arguments.runs, clock)
            times = f"{our_time * 1e3:>9.0f} ms{their_time * 1e3:>9.0f} ms"
            print(f"{title:<40}{times}{our_time / their_time:>7.1f}x")
            is_too_slow |= our_time > limit * their_time
    return is_too_slow


if __name__ == "__main__":
    sys.exit(main())
