"""Ill-formed ops of arith, math, memref and vector are refused, with a place and a reason."""

import random
import subprocess
from pathlib import Path

import pytest
from oracles import tool

from loopwright.dialects import parse, to_text
from loopwright.ir.diagnostics import LoopwrightError

HEAD = (
    "func.func @f(%c: i1, %n: i32, %i: index, %x: f32, %d: f64, %v: vector<4xf32>, "
    "%w: vector<2x4xf32>, %k: vector<4xi32>, %mask: vector<4xi1>, %m: memref<4x8xf32>, "
    "%q: memref<?xf32>, %z: memref<f32>, %u: memref<*xf32>, %bytes: memref<64xi8>, "
    "%s: memref<4x4xf32, strided<[16, 2]>>) {"
)
M, V, W, S = (
    "memref<4x8xf32>",
    "vector<4xf32>",
    "vector<2x4xf32>",
    "memref<4x4xf32, strided<[16, 2]>>",
)

ILL_FORMED = {
    "arith.addi %x, %x : f32": "must be a signless integer or index",
    "arith.addf %n, %n : i32": "must be a float",
    "arith.addf %x : f32": "1 operands are given",
    "arith.addi %n, %n fastmath<fast> : i32": "expected ':'",
    "arith.addf %x, %x fastmath<quick> : f32": "expected one of",
    "arith.cmpi olt, %n, %n : i32": "expected one of",
    "arith.constant 1 : ui8": "must be signless",
    'arith.constant "text"': "a constant with a type",
    "arith.constant dense<[1, 2]> : vector<[2]xi32>": "lanes must all be equal",
    "arith.extsi %n : i32 to i32": "must be wider",
    "arith.extsi %i : index to i128": "must be a signless integer",
    "arith.truncf %x : f32 to f64": "must be narrower",
    "arith.index_cast %n : i32 to i64": "one side must be index",
    "arith.bitcast %x : f32 to i64": "widths must be equal",
    "arith.sitofp %k : vector<4xi32> to f32": "shapes must be equal",
    "arith.select %mask, %x, %x : vector<4xi1>, f32": "shape of the result",
    "arith.addui_extended %n, %n : i32, i8": "results must have types",
    "math.fpowi %v, %n : vector<4xf32>, i32": "same shape",
    "math.ctlz %x : f32": "must be a signless integer",
    '"arith.addi"(%n) : (i32) -> i32': "requires 2 operands",
    '"arith.addf"(%x, %d) : (f32, f64) -> f32': "operands must have types",
    '"arith.cmpi"(%n, %n) : (i32, i32) -> i1': "requires attribute 'predicate'",
    '"arith.cmpi"(%n, %n) <{predicate = 10}> : (i32, i32) -> i1': "wrong kind of value",
    '"arith.constant"() <{value = 1 : i32}> : () -> i64': "of the result's type",
    "memref.alloc() : memref<?xf32>": "needs 1 sizes",
    "memref.alloc() : memref<4xf32, strided<[?]>>": "needs 1 symbols",
    "memref.alloc() {alignment = 3} : memref<4xf32>": "attribute 'alignment'",
    "memref.alloca() : memref<*xf32>": "must be a ranked memref",
    "memref.realloc %q : memref<?xf32> to memref<?xf32>": "takes a size",
    f"memref.load %m[%i] : {M}": "needs 2 indices",
    "memref.load %x[] : f32": "must be a ranked memref",
    '"memref.load"(%z) : (memref<f32>) -> f64': "result must have type 'f32'",
    '"memref.store"(%d, %z) : (f64, memref<f32>) -> ()': "stored must have type 'f32'",
    '"memref.load"(%q, %n) : (memref<?xf32>, i32) -> f32': "must be of type 'index'",
    "memref.dim %z, %i : memref<f32>": "not of rank 0",
    f"memref.copy %m, %q : {M} to memref<?xf32>": "same shape",
    f"memref.cast %m : {M} to memref<4x9xf32>": "cannot cast",
    f"memref.cast %s : {S} to memref<4x4xf32>": "cannot cast",
    "memref.cast %u : memref<*xf32> to memref<*xf32>": "cannot cast",
    f"memref.cast %m : {M} to memref<4x8xf32, 1>": "memory space",
    f"memref.memory_space_cast %m : {M} to memref<?x8xf32, 1>": "only the memory space",
    f"memref.assume_alignment %m, 12 : {M}": "power of two",
    f"memref.subview %m[0] [1] [1] : {M} to memref<1xf32>": "expected 2 offsets",
    f"memref.subview %m[0, 1] [2, 2] [1, 1] : {M} to memref<2x2xf32>": "strided<[8, 1], offset: 1>",
    f"memref.subview %m[0, 0] [5, 8] [1, 1] : {M} to memref<5x8xf32>": "out of bounds",
    "memref.reinterpret_cast %q to offset: [1], sizes: [4], strides: [1]"
    " : memref<?xf32> to memref<4xf32>": "offset: 1",
    "memref.view %bytes[%i][%i] : memref<64xi8> to memref<4xf32>": "needs 0 sizes",
    f"memref.transpose %m (i, j) -> (i, i) : {M} to {M}": "permutation",
    f"memref.transpose %m (i, j) -> (j, i) : {M} to memref<8x4xf32>": "strided<[1, 8]>",
    f"memref.collapse_shape %m [[0, 1]] : {M} into memref<30xf32>": "group's product",
    f"memref.collapse_shape %m [[1, 0]] : {M} into memref<32xf32>": "in order",
    f"memref.collapse_shape %s [[0, 1]] : {S} into memref<16xf32>": "not contiguous",
    "memref.expand_shape %z [] output_shape [2] : memref<f32> into memref<2xf32>": "size 1",
    "memref.get_global @f : memref<4xf32>": "valid global memref",
    "memref.atomic_rmw addi %x, %z[] : (f32, memref<f32>) -> f32": "does not suit",
    "memref.prefetch %z[], read, locality<4>, data : memref<f32>": "from 0 to 3",
    "memref.alloca_scope -> f32 {}": "operands must have types",
    "memref.dma_start %z[], %q[], %i, %z[] : memref<f32>, memref<?xf32>, memref<f32>": "too few",
    f"vector.load %m[%i, %i] : {M}, vector<4xf64>": "same element type",
    f"vector.load %s[%i, %i] : {S}, {V}": "stride 1",
    f"vector.maskedstore %m[%i, %i], %mask, %w : {M}, vector<4xi1>, {W}": "mask must have",
    f"vector.transfer_read %m[%i], %x : {M}, {V}": "needs 2 indices",
    f"vector.transfer_read %q[%i], %x {{in_bounds = []}} : memref<?xf32>, {V}": "in_bounds",
    "vector.transfer_write %v, %q[%i] {permutation_map = affine_map<(i) -> (0)>}"
    f" : {V}, memref<?xf32>": "a dim of its own",
    f"vector.broadcast %v : {V} to vector<8xf32>": "cannot broadcast",
    f"vector.extract %v[4] : f32 from {V}": "out of bounds",
    f"vector.extract %w[0] : f32 from {W}": "has type 'vector<4xf32>'",
    f"vector.insert %d, %v[0] : f64 into {V}": "has type 'f32'",
    "vector.from_elements %x : vector<2xf32>": "needs 2 elements",
    f"vector.shuffle %v, %v [8] : {V}, {V}": "out of range",
    f"vector.shape_cast %w : {W} to {V}": "number of elements",
    f"vector.bitcast %v : {V} to vector<4xf64>": "number of bits",
    f"vector.transpose %w, [0, 0] : {W} to {W}": "permutation",
    f"vector.extract_strided_slice %v {{offsets = [3], sizes = [2], strides = [1]}} : {V}"
    " to vector<2xf32>": "out of bounds",
    f"vector.reduction <xor>, %v : {V} into f32": "does not suit",
    f"vector.reduction <add>, %w : {W} into f32": "at most one axis",
    "vector.create_mask %i : vector<2x2xi1>": "needs 2 sizes",
    "vector.constant_mask [5] : vector<4xi1>": "out of bounds",
    "vector.step : vector<4xi32>": "vector of index",
    'vector.print %x : f32 str "x"': "no value or punctuation",
}


def program(op):
    return f"{HEAD}\n{op}\nreturn }}\n"


@pytest.mark.parametrize(("op", "reason"), ILL_FORMED.items())
def test_an_ill_formed_op_is_refused_where_it_stands(op, reason):
    with pytest.raises(LoopwrightError) as caught:
        parse(program(op))
    assert reason in caught.value.diagnostic.message
    assert caught.value.diagnostic.location.line == 2


@pytest.mark.parametrize("op", ILL_FORMED)
def test_mlir_opt_does_not_accept_it_either(op):
    command, text = [tool("mlir-opt-22")], program(op)
    assert subprocess.run(command, input=text.encode(), capture_output=True, check=False).returncode


@pytest.mark.parametrize("name", ["arith", "memref", "vector"])
def test_an_op_with_parts_missing_or_swapped_is_refused_or_still_prints(name):
    module = parse((Path(__file__).parent / "programs" / f"{name}.mlir").read_text())
    rng, refused = random.Random(0), 0
    for function in module.body:
        for position in range(len(function.walk())):
            copy = function.clone()
            damage(copy.walk()[position], copy, rng)
            try:
                text = to_text(parse(to_text(copy, generic=True)))
            except LoopwrightError as error:
                refused += bool(error.diagnostic.location)
            else:
                assert to_text(parse(text)) == text
    assert refused > 10


def damage(op, function, rng):
    arguments = [argument for block in function.blocks() for argument in block.arguments]
    if op.properties and rng.random() < 0.3:
        del op.properties[rng.choice(sorted(op.properties))]
    elif op.operands:
        operands, at = list(op.operands), rng.randrange(len(op.operands))
        operands[at : at + 1] = rng.choices(arguments, k=rng.randrange(3))
        op.set_operands(operands)
