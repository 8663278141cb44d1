"""gcc, clang and Polly as peers: C text in, a callable out, and times taken side by side."""

import ctypes
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from translation import to_c

from loopwright.targets.cpu import host_cpu

NATIVE = ["-O3", "-march=native", "-fno-math-errno"]
REFERENCE = ["gcc", "-O2", "-ffp-contract=off"]  # computes what the source says, bit for bit


def peers(threads=1, is_dynamic=False):
    """The commands of the compilers that are installed, by name."""
    cpu = host_cpu()
    polly = [
        "polly",
        "polly-vectorizer=stripmine",
        "polly-invariant-load-hoisting",
        "polly-target-latency-vector-fma=4",
        "polly-target-throughput-vector-fma=2",
        f"polly-target-1st-cache-level-size={cpu.l1}",
        f"polly-target-2nd-cache-level-size={cpu.l2}",
    ]
    if is_dynamic:  # Polly 22's code for chained matrix products crashes at run-time sizes
        polly.append("polly-pattern-matching-based-opts=false")
    commands = {"gcc": ["gcc", *NATIVE], "clang": ["clang-22", *NATIVE]}
    commands["polly"] = [*commands["clang"], *_for_llvm(polly)]
    if threads > 1:
        in_parallel = _for_llvm(["polly-parallel", f"polly-num-threads={threads}"])
        commands["gcc-par"] = [*commands["gcc"], f"-ftree-parallelize-loops={threads}"]
        commands["polly-par"] = [*commands["polly"], *in_parallel, "-l:libgomp.so.1"]
    return {name: command for name, command in commands.items() if shutil.which(command[0])}


def _for_llvm(flags):
    return [word for flag in flags for word in ("-mllvm", f"-{flag}")]


def compile_text(command, source, entry, is_dynamic=False):
    """A callable that takes arrays and numbers. If dynamic, it passes extents before each array."""
    with tempfile.TemporaryDirectory() as folder:
        library = str(Path(folder, "kernel.so"))
        link = ["-w", "-shared", "-fPIC", "-xc", "-", "-lm", "-o", library]
        subprocess.run([*command, *link], input=source, text=True, check=True)
        function = ctypes.CDLL(library)[entry]
    function.restype = None

    def words(argument):
        if not isinstance(argument, np.ndarray):
            return [(ctypes.c_long if isinstance(argument, int) else ctypes.c_double)(argument)]
        extents = map(ctypes.c_long, argument.shape if is_dynamic else ())
        return [*extents, ctypes.byref(ctypes.c_char.from_buffer(argument.data))]

    return lambda *arguments: function(*(word for each in arguments for word in words(each)))


def compile_function(command, function, arguments, is_dynamic=False):
    """A Python loop function, through C."""
    source = to_c(function, arguments, is_dynamic)
    return compile_text(command, source, function.__name__, is_dynamic)


def copies(arguments):
    return [each.copy() if isinstance(each, np.ndarray) else each for each in arguments]


def results(kernel, arguments):
    """The arrays as the kernel leaves copies of them."""
    buffers = copies(arguments)
    kernel(*buffers)
    return [each for each in buffers if isinstance(each, np.ndarray)]


def least_times(kernels, arguments, rounds=9, clock=time.perf_counter):
    """The least seconds of each kernel in interleaved runs, all on the same refilled buffers.

    Short kernels get more rounds. One that is slow and far behind gets only the first.
    """
    times, buffers = dict.fromkeys(kernels, np.inf), copies(arguments)
    round_, began = 0, clock()
    while round_ < rounds or clock() - began < 0.25:
        for name, kernel in kernels.items():
            if round_ and times[name] > max(0.05, 3 * min(times.values())):
                continue
            for buffer, original in zip(buffers, arguments, strict=True):
                if isinstance(buffer, np.ndarray):
                    np.copyto(buffer, original)
            start = clock()
            kernel(*buffers)
            times[name] = min(times[name], clock() - start)
        round_ += 1
    return times
