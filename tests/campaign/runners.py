"""The ways to run a module. Each gives the results and then the arrays, or else the error."""

import ctypes
import mmap
import subprocess

import numpy as np
from oracles import mlir_opt, tool

import loopwright as lw
from loopwright.backends.interpreter import interpret
from loopwright.dialects import parse, to_text

from .values import listed

PROT_NONE = 0
LOWERING = """
    --convert-vector-to-scf=full-unroll --affine-expand-index-ops --lower-affine
    --expand-strided-metadata --lower-affine --scf-forall-to-for --convert-scf-to-cf
    --math-expand-ops=ops=ctlz --arith-expand --convert-vector-to-llvm --convert-math-to-llvm
    --convert-math-to-libm --convert-to-llvm --reconcile-unrealized-casts
"""


def interpreted(module, arguments):
    try:
        return [*interpret(module, "f", arguments), *_arrays(arguments)]
    except lw.ExecutionError as error:
        return error


def natively(function, arguments, fence="after"):
    arguments = [_fenced(x, fence) if isinstance(x, np.ndarray) else x for x in arguments]
    try:
        returned = function(*arguments)
    except lw.ExecutionError as error:
        return error
    results = () if returned is None else returned if isinstance(returned, tuple) else [returned]
    return [*results, *_arrays(arguments)]


def simulated(hardware, arguments):
    tool("iverilog")
    run = hardware.simulate(arguments, "icarus")
    assert run.error or run.predicted in (None, run.cycles), "the cycles differ from the forecast"
    return run.error or [*run.results, *run.arrays.values()]


def _arrays(arguments):
    return [x for x in arguments if isinstance(x, np.ndarray)]


def _fenced(array, side):
    """A copy that touches a page which cannot be read, so that even a stray load is a crash."""
    page = mmap.PAGESIZE
    room = -(-array.nbytes // page) * page
    whole = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
    for start in (0, page + room):
        address = ctypes.c_void_p(whole.ctypes.data + start)
        assert ctypes.CDLL(None).mprotect(address, ctypes.c_size_t(page), PROT_NONE) == 0
    start = page + (room - array.nbytes if side == "after" else 0)
    copy = whole[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


# Upstream's runner prints one number, so a @main makes the arguments and digests the outcome.


def digest_upstream(module, program):
    text = mlir_opt(_with_main(module, program), *LOWERING.split())
    command = [tool("mlir-runner-22"), "-e", "main", "--entry-point-result=i64"]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return [int(done.stdout)]


def digest_here(module, program):
    return interpret(parse(_with_main(module, program)), "main", [])


def _with_main(module, program):
    globals_, lines, digests, operands = [], [], [], []
    arguments = program.arguments(0)
    for k, (each, array) in enumerate(zip(program.parameters, arguments, strict=False)):
        shape, element = "".join(f"{extent}x" for extent in array.shape), each.element
        type_, data = f"memref<{shape}{element}>", f'"0x{array.tobytes().hex()}"' * bool(array.size)
        globals_.append(f'memref.global "private" @g{k} : {type_} = dense<{data}>')
        lines.append(f"%g{k} = memref.get_global @g{k} : {type_}")
        lines.append(f"%a{k} = memref.cast %g{k} : {type_} to {each.type}")
        operands.append((f"%a{k}", each.type))
        axes = [f"%i{axis}" for axis in range(array.ndim)]
        digests += [f"affine.for {i} = 0 to {n} {{" for i, n in zip(axes, array.shape, strict=True)]
        digests.append(f"%x{k} = affine.load %g{k}[{listed(axes)}] : {type_}")
        digests += [*_digest(f"%x{k}", element), "}" * array.ndim]
    for name, size in program.runs[0].items():
        lines.append(f"{name} = arith.constant {size} : index")
        operands.append((name, "index"))
    results, (names, types) = (
        [f"%r{k}" for k in range(len(program.results))],
        zip(*operands, strict=True),
    )
    call = f"func.call @f({listed(names)}) : ({listed(types)}) -> ({listed(program.results)})"
    lines.append(f"{listed(results)} = {call}" if results else call)
    for result, type_ in zip(results, program.results, strict=True):
        digests += _digest(result, type_)
    main = [
        "func.func @main() -> i64 {",
        "%sum = memref.alloca() : memref<i64>",
        "%prime = arith.constant 1099511628211 : i64",
        "memref.store %prime, %sum[] : memref<i64>",
        *lines,
        *digests,
        "%digest = memref.load %sum[] : memref<i64>",
        "return %digest : i64\n}",
    ]
    return "\n".join([to_text(module).rstrip().removesuffix("}"), *globals_, *main, "}"])


def _digest(x, type_):
    bits = f"i{type_[1:]}"
    lines = [f"{x}.bits = arith.bitcast {x} : {type_} to {bits}"]
    widen = "bitcast" if bits == "i64" else "extui"
    lines.append(f"{x}.wide = arith.{widen} {x}.bits : {bits} to i64")
    word = f"{x}.wide"
    if type_[0] == "f":
        lines.append(f"{x}.nan = arith.cmpf uno, {x}, {x} : {type_}")
        lines.append(f"{(word := f'{x}.word')} = arith.select {x}.nan, %prime, {x}.wide : i64")
    return [
        *lines,
        f"{x}.old = memref.load %sum[] : memref<i64>",
        f"{x}.scaled = arith.muli {x}.old, %prime : i64",
        f"{x}.new = arith.addi {x}.scaled, {word} : i64",
        f"memref.store {x}.new, %sum[] : memref<i64>",
    ]
