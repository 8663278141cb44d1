"""What `@lw.jit` costs beside Numba: to import, to start warm, to compile, and to call.

Each figure comes from fresh processes, which take turns so that a busy machine slows both sides,
and the best run counts. Both have compiled bytecode. Needs the `bench` extra.
"""

import argparse
import inspect
import os
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import fields
import numpy as np
import polybench

DECORATORS = {"loopwright": "loopwright.jit", "numba": "numba.njit(cache=True)"}
MAX_CALL_MICROSECONDS = 3

# It prints the clock when the first result is there. The parent has told it when it began.
FIRST_CALL = """\
from __future__ import annotations
import math, pickle, sys, time
import numpy as np
import {library}

@{decorator}
{source}
with open(sys.argv[2], "rb") as file:
    arguments = pickle.load(file)
before = time.{clock}()
{name}(*arguments)
after = time.{clock}()
"""
CALLS = """\
import timeit
names = dict(zip("abc", arguments), f={name})
runs = timeit.repeat("f(a, b, c)", timer=time.{clock}, number=20_000, repeat=15, globals=names)
print(min(runs) / 20_000)
"""


def add(a, b, c):
    for i in range(a.shape[0]):
        c[i] = a[i] + b[i]


class Bench:
    def __init__(self, folder, clock, runs):
        self.folder, self.clock, self.runs = Path(folder), clock, runs
        self.environment = os.environ | {
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPYCACHEPREFIX": str(self.folder / "bytecode"),
            "OPENBLAS_NUM_THREADS": "1",  # its idle threads spin, which CPU time would count
        }

    def best(self, scripts, runs, is_cold=False):
        """The least that each library's script prints."""
        found = {library: [] for library in scripts}
        for library, text in scripts.items():
            (self.folder / f"with_{library}.py").write_text(text)
        for _ in range(runs):
            for library in scripts:
                cache = tempfile.mkdtemp(dir=self.folder) if is_cold else str(self.folder / "warm")
                caches = {"LOOPWRIGHT_CACHE": cache, "NUMBA_CACHE_DIR": cache}
                command = [sys.executable, self.folder / f"with_{library}.py"]
                command += self._zero(), self.folder / "arguments"
                printed = subprocess.check_output(command, env=self.environment | caches)
                found[library].append(float(printed))
        return [min(seconds) for seconds in found.values()]

    def _zero(self):
        """What the clock of a process that starts now reads."""
        return "0" if self.clock == "process_time" else str(getattr(time, self.clock)())

    def first_call(self, function, arguments, ending):
        parts = {"name": function.__name__, "source": bare_source(function)}
        parts["clock"] = self.clock
        (self.folder / "arguments").write_bytes(pickle.dumps(tuple(arguments)))
        return {
            library: (FIRST_CALL + ending).format(library=library, decorator=decorator, **parts)
            for library, decorator in DECORATORS.items()
        }

    def imports(self):
        text = "import time\nbefore = time.{1}()\nimport {0}\nprint(time.{1}() - before)"
        return self.best(
            {each: text.format(each, self.clock) for each in DECORATORS}, self.runs + 1
        )

    def warm_start(self, function, arguments):
        scripts = self.first_call(function, arguments, "print(after - float(sys.argv[1]))")
        return self.best(scripts, self.runs + 1)  # the first run fills the caches

    def cold_call(self, function, arguments):
        return self.best(self.first_call(function, arguments, "print(after - before)"), 1, True)

    def overhead(self):
        return self.best(self.first_call(add, np.ones((3, 8)), CALLS), 3)


def bare_source(function):
    text = inspect.getsource(function)
    return text[text.index(f"def {function.__name__}(") :]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="compile each Nth kernel")
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is busy")
    options = parser.parse_args()
    verdicts = []

    def show(title, seconds, limit=None, unit="ms"):
        ours, theirs = (each * {"ms": 1e3, "us": 1e6}[unit] for each in seconds)
        verdict = "" if limit is None else "ok" if seconds[0] <= limit else "TOO SLOW"
        verdicts.append(verdict)
        print(f"{title:42}{ours:9.2f} {unit}{theirs:9.2f} {unit}{ours / theirs:8.2f}  {verdict}")

    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(folder, "process_time" if options.cpu_time else "monotonic", options.runs)
        print(f"{'':42}{'loopwright':>12}{'numba':>12}{'ratio':>8}")
        show("import", seconds := bench.imports(), seconds[1] / 2)
        seconds = bench.warm_start(fields.learning.dense_relu, fields.inputs("dense_relu", "tiny"))
        show("first result of a process, warm cache", seconds, seconds[1] / 2)
        cold = {
            name: bench.cold_call(function, suite.inputs(name, "tiny"))
            for suite in (polybench, fields)
            for name, function in [*suite.KERNELS.items()][:: options.every]
        }
        for name, seconds in cold.items():
            show(f"  {name}", seconds)
        seconds = [statistics.median(side) for side in zip(*cold.values(), strict=True)]
        show("first call, cold cache, median", seconds, seconds[1])
        show("a call with three small arrays", bench.overhead(), MAX_CALL_MICROSECONDS / 1e6, "us")
    missed = verdicts.count("TOO SLOW")
    print(f"{'FAIL' if missed else 'PASS'}: {verdicts.count('ok')}/4 targets met")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
