"""Parallel loops, as the optimizer hands them over."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import loopwright as lw
from loopwright.backends.native import machine, translate
from loopwright.backends.native.kernel import Kernel
from loopwright.dialects import parse

# Adds to every third row from `first` on, `rounds` times over, through a buffer for each row.
ROWS = """func.func @f(%A: memref<?x?xf64>, %first: index, %rows: index, %rounds: index, %x: f32) {
  %c1 = arith.constant 1 : index
  %columns = memref.dim %A, %c1 : memref<?x?xf64>
  %term = vector.broadcast %x : f32 to vector<3xf32>
  affine.for %t = 0 to %rounds {
    affine.parallel (%i) = (symbol(%first)) to (symbol(%rows)) step (3) {
      %row = memref.alloca(%columns) : memref<?xf64>
      %narrow = vector.extract %term[2] : f32 from vector<3xf32>
      %wide = arith.extf %narrow : f32 to f64
      affine.parallel (%j) = (0) to (symbol(%columns)) {
        %a = affine.load %A[%i, %j] : memref<?x?xf64>
        %sum = arith.addf %a, %wide : f64
        affine.store %sum, %row[%j] : memref<?xf64>
      }
      affine.for %j = 0 to %columns {
        %sum = affine.load %row[%j] : memref<?xf64>
        affine.store %sum, %A[%i, %j] : memref<?x?xf64>
      }
    }
  }
  return
}"""


def on_threads(threads):
    function = parse(ROWS).lookup("f")
    text, interface = translate.for_python(translate.Plan(function, None, threads))
    assert ("pool" in interface.runtime) == (threads > 1)
    return Kernel(function, machine.Optimized(text, machine.host()).object_code(), interface, None)


@pytest.fixture(scope="module")
def kernel():
    return on_threads(3)


def is_right(kernel, rows, first=1, rounds=50):
    actual = np.zeros((rows, 40))
    expected = actual.copy()
    kernel(actual, first, rows, rounds, 0.5)
    expected[first::3] = rounds / 2
    return np.array_equal(actual, expected)


@pytest.mark.parametrize("rows", [0, 1, 2, 5, 8, 1000])
def test_every_iteration_runs_once(kernel, rows):
    assert is_right(kernel, rows)


def test_one_thread_needs_no_pool():
    assert is_right(on_threads(1), 100)


def test_a_failure_on_any_thread_stops_the_call_and_not_the_pool(kernel):
    with pytest.raises(lw.ExecutionError, match=r"11:\d+: error: subscript \[\d+, 0\]"):
        kernel(np.zeros((900, 40)), 0, 10**15, 10**15, 1.0)
    assert is_right(kernel, 1000)


def test_calls_from_several_threads_share_the_pool(kernel):
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda rows: is_right(kernel, rows), range(100, 140)))


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_a_forked_process_starts_its_own_workers():
    script = f"""
import os, runpy
tests = runpy.run_path({__file__!r})
kernel, is_right = tests["on_threads"](3), tests["is_right"]
for _ in range(20):
    assert is_right(kernel, 300)
    if os.fork() == 0:
        os._exit(not (is_right(kernel, 300) and len(os.listdir("/proc/self/task")) == 3))
    assert os.wait()[1] == 0
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=60, check=False).returncode == 0


def test_the_pool_assembles_for_aarch64():
    target = machine.Target("aarch64-unknown-linux-gnu")
    plan = translate.Plan(parse(ROWS).lookup("f"), parse(ROWS).lookup("f"), threads=2)
    assembly = machine.Optimized(translate.for_c(plan, target.triple)[0], target).assembly()
    assert "isb" in assembly
    assert "pthread_create" in assembly


@pytest.mark.parametrize("threads", [0, -1, 1.5, 10**6])
def test_the_number_of_threads_must_make_sense(threads):
    with pytest.raises(lw.UsageError, match="number of threads"):
        lw.compile(ROWS, threads=threads)
