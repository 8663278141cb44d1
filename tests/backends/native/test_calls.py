"""How arguments get into compiled code, and how a run is stopped."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import loopwright as lw
from loopwright.dialects import parse, to_text


def doubling(type_="memref<?x?xf64>"):
    return f"""func.func @f(%A: {type_}, %B: {type_}) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %m = memref.dim %A, %c0 : {type_}
      %n = memref.dim %A, %c1 : {type_}
      affine.for %j = 0 to %n {{
        affine.for %i = 0 to %m {{
          %a = affine.load %A[%i, %j] : {type_}
          %b = affine.load %B[%i, %j] : {type_}
          %twice = arith.addf %a, %a : f64
          %sum = arith.subf %twice, %b : f64
          affine.store %sum, %B[%i, %j] : {type_}
        }}
      }}
      return
    }}"""


def in_python(a, b):
    for j, i in np.ndindex(a.shape[::-1]):
        b[i, j] = 2 * a[i, j] - b[i, j]


@pytest.fixture(scope="module")
def dense():
    return lw.compile(doubling(), threads=1)


@pytest.fixture(scope="module")
def strided():
    return lw.compile(doubling("memref<?x?xf64, strided<[?, ?], offset: ?>>"), threads=1)


def check(compiled, views):
    actual = np.random.default_rng(0).normal(size=2000)
    expected = actual.copy()
    compiled(*views(actual))
    in_python(*views(expected))
    np.testing.assert_array_equal(actual, expected)


def square(memory, start):
    return memory[start : start + 400].reshape(20, 20)


@pytest.mark.parametrize("shift", [0, 1, 19, -21, 399, 400, -400])
def test_overlapping_arguments_give_the_result_of_source_order(dense, strided, shift):
    for compiled in (dense, strided):
        check(compiled, lambda x: (square(x, 500), square(x, 500 + shift)))


VIEWS = {
    "transposed": lambda a: a.T,
    "reversed": lambda a: a[::-1, ::-1],
    "sliced": lambda a: a[::2, 3:9],
    "empty": lambda a: a[:0],
    "one column": lambda a: a[:, :1],
    "unaligned": lambda a: a.reshape(-1).view(np.uint8)[4:804].view(float).reshape(10, 10),
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_arrays_may_have_any_strides(dense, strided, view):
    for compiled in (dense, strided):
        with np.errstate(all="ignore"):
            check(compiled, lambda x: (view(square(x, 0)), view(square(x, 1000))))


def test_arrays_are_copied_into_a_static_layout():
    compiled = lw.compile(doubling("memref<?x?xf64, strided<[?, 2], offset: 3>>"), threads=1)
    check(compiled, lambda x: (square(x, 0), square(x, 1000).T))


def test_an_array_that_overlaps_itself_runs_in_source_order(strided):
    check(strided, lambda x: (square(x, 0), as_strided(x[1000:], (20, 20), (8, 8))))
    check(strided, lambda x: (square(x, 0), as_strided(x[1000:], (20, 20), (0, 8))))


def test_a_copy_that_would_hide_an_overlap_is_refused(dense):
    a = np.ones((4, 4))
    for arguments in [(a.T, a), (a, a.T), (a, as_strided(np.ones(9), (4, 4), (8, 8)))]:
        with pytest.raises(lw.ArgumentError, match="does not have the strides of its type"):
            dense(*arguments)
    check(dense, lambda x: (square(x, 0)[:, ::2], square(x, 0)[:, 1::2]))


def test_only_an_array_that_may_be_written_must_be_writable(dense):
    constant, b = np.broadcast_to(3.0, (2, 2)), np.ones((2, 2))
    dense(constant, b)
    assert (b == 5).all()
    with pytest.raises(lw.ArgumentError, match="%B of @f may be written, but is read-only"):
        dense(b, constant)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones((2, 2)),), "takes 2 arguments"),
        ((np.ones((2, 2)), np.ones(2)), r"must have shape \?x\?, not 2"),
        ((np.ones((2, 2), np.float32), np.ones((2, 2))), "must hold float64"),
        (([[1.0]], np.ones((1, 1))), "must be a NumPy array"),
    ],
)
def test_wrong_arguments_are_explained(dense, arguments, message):
    with pytest.raises(lw.ArgumentError, match=message):
        dense(*arguments)


def test_scalars_go_in_and_come_out():
    types = "i1, i8, ui8, ui64, index, f16, f32"
    names = [f"%x{i}" for i in range(7)]
    parameters = ", ".join(map(": ".join, zip(names, types.split(", "), strict=True)))
    f = lw.compile(
        f"func.func @f({parameters}) -> ({types}) {{ return {', '.join(names)} : {types} }}"
    )
    expected = (1, -1, 255, 2**64 - 1, -5, float(np.float16(0.1)), 2.0)
    assert f(1, -1, 255, 2**64 - 1, -5, 0.1, 2.0) == expected
    assert f(True, 255, np.uint8(255), 2**64 - 1, np.int32(-5), np.float16(0.1), 2) == expected
    with pytest.raises(lw.ArgumentError, match="must lie between"):
        f(1, 256, 0, 0, 0, 0.0, 0.0)


def test_a_module_is_left_as_it_was():
    module = parse(doubling())
    before = to_text(module)
    compiled = lw.compile(module, threads=2)
    assert to_text(module) == before != compiled.mlir


def test_threads_may_call_one_function_at_once(dense):
    def work(shift):
        for _ in range(20):
            check(dense, lambda x: (square(x, 500), square(x, 500 + shift)))
        return shift

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, [1, 2, 400, 500])) == [1, 2, 400, 500]


ENDLESS = {
    "while": "scf.while : () -> () { scf.condition(%true) } do { scf.yield }",
    "branch": "scf.execute_region { cf.br ^again ^again: cf.br ^again }",
    "for": "affine.for %i = 0 to 1000000000000000 { func.call @count(%A) : (memref<f64>) -> () }",
}

INTERRUPTED = '''
import os, signal, threading, numpy as np, loopwright as lw
signal.signal(signal.SIGINT, signal.default_int_handler)
for loop in %r:
    f = lw.compile("""
    func.func @count(%%A: memref<f64>) {
      %%x = affine.load %%A[] : memref<f64>
      %%y = math.cos %%x : f64
      affine.store %%y, %%A[] : memref<f64>
      return
    }
    func.func @main(%%A: memref<f64>) {
      %%true = arith.constant true
      LOOP
      return
    }""".replace("LOOP", loop))
    try:  # the timer can fire only if the call lets go of the GIL
        threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
        f(np.zeros(()))
    except KeyboardInterrupt:
        print("stopped", flush=True)
signal.raise_signal(signal.SIGINT)
'''


def test_ctrl_c_stops_an_endless_run_and_works_as_before_afterwards():
    command = [sys.executable, "-c", INTERRUPTED % list(ENDLESS.values())]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert done.stdout.split() == ["stopped"] * 3
    assert done.returncode == -signal.SIGINT
    assert done.stderr.endswith("KeyboardInterrupt\n")


def test_importing_the_package_imports_nothing_heavy():
    code = (
        "import sys, loopwright as lw; lw.ParseError; print({'numpy', 'llvmlite'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
