"""Time generated code for contractions beside gcc, clang, Polly and OpenBLAS, on one thread.

Each time is the least of several interleaved runs. Results must equal -O0's bit for bit.
"""

import argparse
import statistics
import time
from dataclasses import replace

import c_peers
import numpy as np
from c_peers import least_times
from einsum import Einsum
from threadpoolctl import threadpool_info, threadpool_limits

import loopwright as lw

PRODUCT = "i k, k j -> i j"
CUBE = {"i": 700, "j": 800, "k": 900}
CONVOLUTION = {"f": 64, "y": 56, "x": 56, "c": 64, "r": 3, "s": 3}
CASES = {
    "product, i-j-k": Einsum(PRODUCT, CUBE),
    "product, k-j-i": Einsum(PRODUCT, {"k": 900, "j": 800, "i": 700}),
    "product, 1024 cubed": Einsum(PRODUCT, {"i": 1024, "k": 1024, "j": 1024}),
    "product, scf with iter_args": Einsum(PRODUCT, CUBE, dialect="scf", in_iter_args=True),
    "product, f32": Einsum(PRODUCT, CUBE, "f32"),
    "product, i8 into i32": Einsum(PRODUCT, CUBE, "i32", "i8"),
    "both operands transposed": Einsum("k i, j k -> i j", CUBE),
    "upper triangle": Einsum("k i, k j -> i j", {"i": 800, "j": 800, "k": 900}, starts={"j": "i"}),
    "triangular operand": Einsum(PRODUCT, {"i": 800, "k": 800, "j": 900}, starts={"k": "i"}),
    "few rows": Einsum(PRODUCT, {"i": 8, "k": 2000, "j": 2000}),
    "few columns": Einsum(PRODUCT, {"i": 4000, "k": 1000, "j": 12}),
    "short sums": Einsum(PRODUCT, {"i": 1500, "k": 12, "j": 1500}),
    "small batches": Einsum("b i k, b k j -> b i j", {"b": 2000, "i": 24, "k": 24, "j": 24}, "f32"),
    "tensor, two sums": Einsum("a k l, l k b -> a b", {"a": 400, "b": 500, "k": 30, "l": 40}),
    "min-plus, i32": Einsum(PRODUCT, CUBE, "i32", semiring="min-plus"),
    "distances, f32": Einsum(
        "i k, j k -> i j", {"i": 1500, "j": 1500, "k": 128}, "f32", semiring="distance"
    ),
    "convolution, f32": Einsum("f c r s, c y+r x+s -> f y x", CONVOLUTION, "f32"),
    "image filter, f32": Einsum(
        "r s, y+r x+s -> y x", {"y": 1000, "x": 1500, "r": 7, "s": 7}, "f32"
    ),
    "FIR, f32": Einsum("k, i+k -> i", {"i": 500_000, "k": 64}, "f32"),
}


def is_exact(kernel, case):
    actual, expected = case.arguments(), case.arguments()
    kernel(*actual)
    lw.compile(case.mlir(), optimize=False)(*expected)
    return actual[2].tobytes() == expected[2].tobytes()


def race(cases):
    peers = c_peers.peers()
    print(
        f"{'ms':30}"
        + "".join(f"{name:>11}" for name in [*peers, "loopwright", "ratio", "compile s"])
    )
    ratios = []
    for name, case in cases.items():
        kernels = {p: c_peers.compile_text(c, case.c(), "kernel") for p, c in peers.items()}
        start = time.perf_counter()
        kernels["loopwright"] = lw.compile(case.mlir(), threads=1)
        compile_time = time.perf_counter() - start
        if not is_exact(kernels["loopwright"], case):
            raise SystemExit(f"{name}: the result differs from -O0's")
        times = least_times(kernels, case.arguments())
        ratios.append(min(times[peer] for peer in peers) / times["loopwright"])
        cells = [*(seconds * 1e3 for seconds in times.values()), ratios[-1], compile_time]
        print(f"{name:30}" + "".join(f"{cell:11.2f}" for cell in cells), flush=True)
    mean = statistics.geometric_mean(ratios)
    print(f"geometric mean {mean:.2f}x the best peer, least {min(ratios):.2f}x")


def beside_openblas():
    case = Einsum(PRODUCT, {"i": 1000, "k": 1200, "j": 1100})

    def blas(threads):
        def multiply(a, b, c):
            with threadpool_limits(threads):
                np.matmul(a, b, out=c)

        return multiply

    # Not interleaved: after a call, each library's idle threads keep a core busy for a while.
    rates = {}
    for threads in (1, 2):
        for name, kernel in (
            ("loopwright", lw.compile(case.mlir(), threads=threads)),
            ("blas", blas(threads)),
        ):
            time.sleep(0.5)
            seconds = least_times({name: kernel}, case.arguments(), rounds=60)[name]
            rates[name, threads] = 2 * np.prod(list(case.sizes.values())) / seconds / 1e9
    library = ", ".join(f"{i['internal_api']} {i.get('architecture')}" for i in threadpool_info())
    for name, label in ("loopwright", "loopwright"), ("blas", library):
        one, two = rates[name, 1], rates[name, 2]
        print(f"{label}: {one:.0f} GFLOP/s on one thread, {two:.0f} on two ({two / one:.2f}x)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the cases whose names hold one of these")
    parser.add_argument("--dynamic", action="store_true", help="hide the sizes from loopwright")
    options = parser.parse_args()
    cases = {
        name: replace(case, is_dynamic=options.dynamic)
        for name, case in CASES.items()
        if not options.words or any(word in name for word in options.words)
    }
    if cases:
        race(cases)
    if not options.words or "blas" in options.words:
        beside_openblas()


if __name__ == "__main__":
    main()
