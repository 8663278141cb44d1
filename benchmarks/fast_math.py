"""Time `fast_math=True` beside `clang -O3 -ffast-math`, with and without glibc's vector library.

The ratio is the better clang's time over loopwright's, on one thread. The error is the largest in
any array, as a share of that array's largest element, against the source run in order in doubles.
"""

import argparse
import shutil
import statistics
import time

import c_peers
import numerics
import numpy as np
from translation import to_mlir

import loopwright as lw

CLANG = ["clang-22", *c_peers.NATIVE, "-ffast-math"]
PEERS = {"clang": CLANG, "+libmvec": [*CLANG, "-fveclib=libmvec"]}
MAX_ERRORS = {4: 1e-5, 8: 1e-13}  # by the bytes of an element


def error_of(kernel, arguments, expected):
    pairs = zip(c_peers.results(kernel, arguments), expected, strict=True)
    return np.max([np.abs(ours - true).max() / np.abs(true).max() for ours, true in pairs])


def measure(function, arguments, options):
    """The seconds of each contestant, and the error of each."""
    is_dynamic = options.dynamic or options.via == "python"
    kernels = {
        name: c_peers.compile_function(command, function, arguments, is_dynamic)
        for name, command in PEERS.items()
    }
    if options.via == "python":
        kernels["loopwright"] = lw.jit(function, threads=1, fast_math=True)
    else:
        text = to_mlir(function, arguments, is_dynamic)
        kernels["loopwright"] = lw.compile(text, threads=1, fast_math=True)
    doubles = [each.astype(np.float64) for each in arguments]
    reference = c_peers.compile_function(c_peers.REFERENCE, function, doubles)
    expected = c_peers.results(reference, doubles)
    errors = {name: error_of(kernel, arguments, expected) for name, kernel in kernels.items()}
    clock = time.process_time if options.cpu_time else time.perf_counter
    return c_peers.least_times(kernels, arguments, clock=clock), errors


def race(names, options):
    columns = [*PEERS, "loopwright", "ratio", "our error", "clang's"]
    print(f"{'microseconds':22}" + "".join(f"{column:>11}" for column in columns))
    ratios = []
    for name in names:
        arguments = numerics.inputs(name)
        times, errors = measure(numerics.KERNELS[name], arguments, options)
        rival = min(PEERS, key=times.get)
        ratios.append(times[rival] / times["loopwright"])
        cells = [f"{seconds * 1e6:11.1f}" for seconds in times.values()] + [f"{ratios[-1]:11.2f}"]
        cells += [f"{errors[who]:11.1e}" for who in ("loopwright", rival)]
        print(f"{name:18}f{8 * arguments[0].itemsize:<3}" + "".join(cells), flush=True)
        if not errors["loopwright"] <= (limit := MAX_ERRORS[arguments[0].itemsize]):
            raise SystemExit(f"{name}: the error is over {limit}")
    mean = statistics.geometric_mean(ratios)
    print(f"geometric mean {mean:.2f}x the better clang, least {min(ratios):.2f}x")
    return mean


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="kernel", help="by default, all")
    parser.add_argument("--dynamic", action="store_true", help="hide the sizes from all compilers")
    parser.add_argument("--via", choices=["mlir", "python"], default="mlir")
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is not quiet")
    parser.add_argument("--at-least", type=float, default=0, metavar="X", help="or else exit 1")
    options = parser.parse_intermixed_args()
    if unknown := set(options.names) - set(numerics.KERNELS):
        parser.error(f"there is no {min(unknown)}; the kernels are {', '.join(numerics.KERNELS)}")
    if not all(shutil.which(command[0]) for command in (CLANG, c_peers.REFERENCE)):
        parser.error(f"it needs {CLANG[0]} and {c_peers.REFERENCE[0]}")
    if race(options.names or list(numerics.KERNELS), options) < options.at_least:
        raise SystemExit(1)


if __name__ == "__main__":
    main()
