"""How long each loop pass takes beside mlir-opt, on modules of 100 and of 1,000 loop nests.

Whole commands are timed, so reading and printing count. A pass must take under 5 s on the small
module, and at most twelve times as long on the large one. The status is 1 if one does not.
"""

import argparse
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from opt_speed import best_seconds, compile_package, processor_clock

MAX_SECONDS = 5
MAX_GROWTH = 12


class Row(NamedTuple):
    flag: str
    upstream_has_it: bool = True
    after: tuple[str, ...] = ()  # passes of ours that prepare the module, and are not timed


LOWERED = ("--lower-affine",)
STAGED = ("--affine-data-copy-generate=generate-dma fast-mem-capacity=1",)

ROWS = [
    Row("--affine-loop-unroll"),
    Row("--test-loop-unrolling=unroll-factor=4", after=LOWERED),
    Row("--affine-loop-unroll-jam"),
    Row("--affine-loop-tile=tile-size=8"),
    Row("--affine-loop-tile=tile-size=8 separate"),
    Row("--affine-loop-tile=cache-size=2"),
    Row("--test-affine-parametric-tile"),
    Row("--affine-loop-strip-mine-and-sink=size=8", upstream_has_it=False),
    Row("--test-loop-permutation=permutation-map=1,0"),
    Row("--affine-loop-sink-sequential", upstream_has_it=False),
    Row("--affine-loop-skew", upstream_has_it=False),
    Row("--affine-loop-body-skew=shifts=0,1,2", upstream_has_it=False),
    Row("--affine-loop-distribute", upstream_has_it=False),
    Row("--affine-loop-fusion"),
    Row("--affine-loop-coalescing"),
    Row("--affine-loop-normalize"),
    Row("--scf-for-loop-peeling", after=LOWERED),
    Row("--map-loops-to-processors=grid=4", upstream_has_it=False),
    Row("--affine-data-copy-generate"),
    Row("--affine-data-copy-generate=generate-dma fast-mem-capacity=1"),
    Row("--affine-loop-invariant-code-motion"),
    Row("--affine-scalrep"),
    Row("--affine-parallelize=parallel-reductions"),
    Row("--affine-super-vectorize=virtual-vector-size=8"),
    Row("--affine-pipeline-data-transfer", after=STAGED),
    Row("--scf-pipeline", upstream_has_it=False, after=LOWERED),
    Row("--loop-split", upstream_has_it=False),
    Row("--test-affine-loop-unswitch"),
]

# Five nests that give every pass work: a product, a stencil, a producer and its consumer, and sums.
NESTS = """\
  affine.for %i = 0 to {size} {{
    affine.for %j = 0 to {size} {{
      affine.for %k = 0 to {size} {{
        %a = affine.load %A{id}[%i, %k] : {matrix}
        %b = affine.load %B{id}[%k, %j] : {matrix}
        %c = affine.load %C{id}[%i, %j] : {matrix}
        %ab = arith.mulf %a, %b : f32
        %sum = arith.addf %c, %ab : f32
        affine.store %sum, %C{id}[%i, %j] : {matrix}
      }}
    }}
  }}
  affine.for %i = 1 to {size} {{
    affine.for %j = 1 to {size} {{
      %above = affine.load %A{id}[%i - 1, %j] : {matrix}
      %left = affine.load %B{id}[%i, %j - 1] : {matrix}
      %sum = arith.addf %above, %left : f32
      affine.store %sum, %A{id}[%i, %j] : {matrix}
    }}
  }}
  affine.for %i = 0 to {size} {{
    affine.for %j = 0 to {size} {{
      %c = affine.load %C{id}[%i, %j] : {matrix}
      %scale = affine.load %x{id}[%i] : {row}
      %scaled = arith.mulf %c, %scale : f32
      affine.store %scaled, %B{id}[%i, %j] : {matrix}
    }}
  }}
  affine.for %i = 0 to {size} {{
    affine.for %j = 0 to {size} {{
      %b = affine.load %B{id}[%i, %j] : {matrix}
      %root = math.sqrt %b : f32
      affine.store %root, %A{id}[%i, %j] : {matrix}
      affine.store %b, %C{id}[%i, %j] : {matrix}
      affine.if affine_set<(i) : (i - 2 >= 0)>(%i) {{
        affine.store %b, %x{id}[%i] : {row}
      }}
    }}
  }}
  affine.for %i = 0 to {size} step 3 {{
    %first = affine.load %x{id}[%i] : {row}
    %total = affine.for %j = 0 to {size} iter_args(%partial = %first) -> f32 {{
      %a = affine.load %A{id}[%j, %i] : {matrix}
      %next = arith.addf %partial, %a : f32
      affine.yield %next : f32
    }}
    affine.store %total, %x{id}[%i] : {row}
  }}
"""
NESTS_IN_GROUP = 5


def module(nests, in_one_function):
    """Each group of nests has arrays and sizes of its own, so no tool gains by remembering."""
    groups = []
    for number in range(nests // NESTS_IN_GROUP):
        size = 20 + number
        types = {"matrix": f"memref<{size}x{size}xf32>", "row": f"memref<{size}xf32>"}
        arrays = [f"%{name}{number}: {types['matrix']}" for name in "ABC"]
        arrays.append(f"%x{number}: {types['row']}")
        groups.append((", ".join(arrays), NESTS.format(id=number, size=size, **types)))
    if in_one_function:
        arrays, bodies = zip(*groups, strict=True)
        groups = [(", ".join(arrays), "".join(bodies))]
    sizes = "%s0: index, %s1: index, %s2: index"  # for tiles
    return "".join(
        f"func.func @f{number}({sizes}, {arrays}) {{\n{body}  return\n}}\n"
        for number, (arrays, body) in enumerate(groups)
    )


def prepared(tool, path, flags):
    if not flags:
        return path
    output = path.with_suffix(".prepared.mlir")
    subprocess.run([tool, path, *flags, "-o", output], check=True)
    return output


def seconds(tool, flag, paths, runs, clock):
    """For each module, or None if the tool fails on one."""
    name, _, options = flag.removeprefix("--").partition("=")
    # mlir-opt cannot run some of these passes from a bare flag.
    pipeline = f"--pass-pipeline=builtin.module(func.func({name}{{{options}}}))"
    try:
        return best_seconds([[tool, path, pipeline] for path in paths], runs, clock)
    except subprocess.CalledProcessError:
        return None


def columns(times):
    if not times:
        return f"{'-':>9}{'-':>9}{'':>8}"
    small, large = times
    return f"{small:>7.2f} s{large:>7.2f} s{large / small:>7.1f}x"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nests", type=int, default=100, help="the size of the small module")
    parser.add_argument("--runs", type=int, default=1, help="how often to run each command")
    parser.add_argument("--only", default="", help="time the flags that hold this text")
    parser.add_argument("--one-function", action="store_true", help="not one for every five nests")
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is busy")
    arguments = parser.parse_args()
    compile_package()
    clock = processor_clock if arguments.cpu_time else time.perf_counter

    ours = Path(sysconfig.get_path("scripts"), "loopwright-opt")
    theirs = shutil.which("mlir-opt-22") or shutil.which("mlir-opt")
    if not theirs:
        sys.exit("mlir-opt is not installed; .ci/install-oracles installs it")

    counts, misses = (arguments.nests, 10 * arguments.nests), 0
    heads = f"{counts[0]:>9,}{counts[1]:>9,}{'growth':>8}"
    print(f"{'':<62}{'loopwright':>26}{'mlir-opt':>26}\n{'nests':<62}{heads}{heads}")
    with tempfile.TemporaryDirectory() as folder:
        sources = [Path(folder, f"nests{count}.mlir") for count in counts]
        for count, source in zip(counts, sources, strict=True):
            source.write_text(module(count, arguments.one_function))
        for row in (row for row in ROWS if arguments.only in row.flag):
            paths = [prepared(ours, source, row.after) for source in sources]
            job = row.flag, paths, arguments.runs, clock
            mine, upstream = seconds(ours, *job), row.upstream_has_it and seconds(theirs, *job)
            is_met = mine and mine[0] < MAX_SECONDS and mine[1] <= MAX_GROWTH * mine[0]
            misses += not is_met
            verdict = "" if is_met else "  over the limit"
            print(f"{row.flag:<62}{columns(mine)}{columns(upstream)}{verdict}", flush=True)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
