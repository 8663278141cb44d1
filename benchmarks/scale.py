"""How the time and memory of `loopwright opt` grow from 20,000 ops to 200,000.

Times are processor times of whole commands. The status is 1 if either grows more than twelvefold.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from opt_speed import compile_package, large_module

MAX_GROWTH = 12


def one_function(ops):
    """One long chain of values, with a small loop now and then."""
    lines = ["func.func @long(%A: memref<64xf64>, %v0: f64) {"]
    for i in range(ops // 6):
        lines += [
            f"%a{i} = affine.load %A[{i % 64}] : memref<64xf64>",
            f"%b{i} = arith.mulf %a{i}, %v{i} : f64",
            f"%v{i + 1} = arith.addf %b{i}, %v0 : f64",
            f"affine.for %i = 0 to 4 {{ affine.store %v{i + 1}, %A[%i] : memref<64xf64> }}",
        ]
    return "\n".join([*lines, "return", "}"])


MODULES = {"many functions": large_module, "one function": one_function}
PIPELINES = {"no passes": [], "cleanup": ["--canonicalize", "--cse", "--lower-affine"]}


def cost(path, flags):
    """Seconds and megabytes."""
    command = [sys.executable, "-m", "loopwright", "opt", path, *flags]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"opt {' '.join(flags)} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2 ** (
        20 if sys.platform == "darwin" else 10
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ops", type=int, default=20_000, help="the size of the smaller module")
    parser.add_argument("--runs", type=int, default=3, help="how often to run each command")
    parser.add_argument("--optimize", action="store_true", help="time -O too, which takes minutes")
    options = parser.parse_args()
    pipelines = PIPELINES | ({"-O": ["-O"]} if options.optimize else {})
    compile_package()
    worst = 0
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("small.mlir", "large.mlir")]
        for kind, write in MODULES.items():
            paths[0].write_text(write(options.ops))
            paths[1].write_text(write(10 * options.ops))
            for name, flags in pipelines.items():
                runs = [[cost(path, flags) for path in paths] for _ in range(options.runs)]
                (t, m), (big_t, big_m) = map(min, zip(*runs, strict=True))
                worst = max(worst, big_t / t, big_m / m)
                times = f"{t:6.2f} s to {big_t:6.2f} s ({big_t / t:4.1f}x)"
                memory = f"{m:4.0f} MB to {big_m:4.0f} MB ({big_m / m:4.1f}x)"
                print(f"{kind:<16}{name:<11}{times}   {memory}", flush=True)
    print(f"the worst growth is {worst:.1f}x, and {MAX_GROWTH}x is allowed")
    return worst > MAX_GROWTH


if __name__ == "__main__":
    sys.exit(main())
