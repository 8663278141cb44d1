"""Time generated code beside gcc, clang and Polly, on PolyBench and on kernels from other fields.

The ratio is the best peer's time over loopwright's. The peers may fuse multiplies and adds;
loopwright must match `gcc -O2 -ffp-contract=off` bit for bit.
"""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path

import c_peers
import fields
import polybench
from chart import bar_chart
from translation import to_mlir

import loopwright as lw

SUITES = {"polybench": polybench, "fields": fields}


def compile_ours(function, arguments, options):
    if options.via == "python":
        return lw.jit(threads=options.threads)(function)
    return lw.compile(to_mlir(function, arguments, options.dynamic), threads=options.threads)


def measure(function, arguments, peers, options):
    """The seconds of each contestant, and those that loopwright takes to compile."""
    kernels = {
        name: c_peers.compile_function(command, function, arguments, options.dynamic)
        for name, command in {**peers, "reference": c_peers.REFERENCE}.items()
    }
    expected = c_peers.results(kernels.pop("reference"), arguments)
    start = time.perf_counter()
    kernels["loopwright"] = compile_ours(function, arguments, options)
    actual = c_peers.results(kernels["loopwright"], arguments)
    until_first_result = time.perf_counter() - start
    if [each.tobytes() for each in actual] != [each.tobytes() for each in expected]:
        raise SystemExit(f"{function.__name__}: the result differs from the source's")
    times = c_peers.least_times(kernels, arguments, rounds=5)
    return times, until_first_result - times["loopwright"]


def race(suite, names, options):
    peers = c_peers.peers(options.threads, options.dynamic)
    columns = [*peers, "loopwright", "ratio", "compile s"]
    print(f"{'ms':22}" + "".join(f"{column:>11}" for column in columns))
    ratios = {}
    for name in names:
        arguments = suite.inputs(name, options.size)
        times, compile_time = measure(suite.KERNELS[name], arguments, peers, options)
        ratios[name] = min(times[peer] for peer in peers) / times["loopwright"]
        cells = [*(seconds * 1e3 for seconds in times.values()), ratios[name], compile_time]
        print(f"{name:22}" + "".join(f"{cell:11.2f}" for cell in cells), flush=True)
    mean = statistics.geometric_mean(ratios.values())
    print(f"geometric mean {mean:.2f}x the best peer, least {min(ratios.values()):.2f}x")
    return ratios


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("names", nargs="*", metavar="kernel", help="by default, all")
    parser.add_argument("--size", choices=["tiny", "small", "large", "odd"], default="large")
    parser.add_argument("--dynamic", action="store_true", help="hide the sizes from all compilers")
    parser.add_argument("--via", choices=["mlir", "python"], default="mlir")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--chart", type=Path, metavar="FILE.svg", help="draw the ratios")
    options = parser.parse_intermixed_args()
    suite = SUITES[options.suite]
    if unknown := set(options.names) - set(suite.KERNELS):
        parser.error(f"there is no {min(unknown)}; the kernels are {', '.join(suite.KERNELS)}")
    with tempfile.TemporaryDirectory() as empty:
        os.environ["LOOPWRIGHT_CACHE"] = empty
        ratios = race(suite, options.names or list(suite.KERNELS), options)
    if options.chart:
        options.chart.write_text(bar_chart(ratios, "speed over the best of gcc, clang and Polly"))


if __name__ == "__main__":
    main()
