"""The identities that ops fold by, what they do to memory, and how they are built."""

import pytest
from oracles import mlir_opt

from loopwright.dialects import arith, memref, parse, to_text, vector, verify
from loopwright.dialects.base import is_pure, is_speculatable
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.types import F32, I1, I8, INDEX, MemRefType, VectorType
from loopwright.syntax.attribute_printer import attribute_text

PRELUDE = """
func.func @f(%a: i32, %b: i32, %x: f32, %i: index, %j: index, %c: i1, %v: vector<4xf32>,
             %m: memref<4x?xf32>, %t: tensor<?xi32>) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %ones = arith.constant -1 : i32
  %least = arith.constant -2147483648 : i32
  %fzero = arith.constant 0.0 : f32
  %minus = arith.constant -0.0 : f32
  %fone = arith.constant 1.0 : f32
  %first = arith.constant 0 : index
  %second = arith.constant 1 : index
  %third = arith.constant 2 : index
  %true = arith.constant true
  %false = arith.constant false
  %ramp = arith.constant dense<[0.0, 1.0, 2.0, 3.0]> : vector<4xf32>
  %unit = arith.constant dense<1.0> : vector<4xf32>
"""
M, V = "memref<4x?xf32>", "vector<4xf32>"


def last_op(ops):
    (function,) = parse(f"{PRELUDE}{ops.replace('; ', chr(10))}\nreturn }}").body
    return function.body.terminator.previous


@pytest.mark.parametrize(
    ("ops", "expected"),
    [
        ("arith.addi %zero, %a : i32", "%a"),
        ("arith.subi %zero, %a : i32", None),
        ("arith.subi %a, %a : i32", "0 : i32"),
        ("arith.subi %t, %t : tensor<?xi32>", None),
        ("arith.muli %a, %zero : i32", "%zero"),
        ("arith.andi %ones, %a : i32", "%a"),
        ("arith.maxsi %a, %least : i32", "%a"),
        ("arith.maxui %a, %least : i32", None),
        ("arith.remsi %a, %one : i32", "0 : i32"),
        ("arith.divsi %one, %zero : i32", None),
        ("arith.divsi %a, %a : i32", None),
        ("%s = arith.addi %a, %b : i32; arith.subi %s, %a : i32", "%b"),
        ("%s = arith.subi %a, %b : i32; arith.addi %b, %s : i32", "%a"),
        ("%s = arith.subi %a, %b : i32; arith.addi %s, %a : i32", None),
        ("arith.addf %x, %fzero : f32", None),
        ("arith.addf %x, %minus : f32", "%x"),
        ("arith.subf %x, %fzero : f32", "%x"),
        ("arith.subf %x, %minus : f32", None),
        ("arith.subf %x, %x : f32", None),
        ("arith.mulf %x, %fzero : f32", None),
        (f"arith.mulf %unit, %v : {V}", "%v"),
        (f"arith.subf %ramp, %ramp : {V}", f"dense<0.000000e+00> : {V}"),
        ("%n = arith.negf %x : f32; arith.negf %n : f32", "%x"),
        ("arith.cmpi sle, %a, %a : i32", "true"),
        ("arith.cmpi eq, %t, %t : tensor<?xi32>", None),
        ("arith.cmpf oeq, %x, %x : f32", None),
        ("arith.select %false, %a, %b : i32", "%b"),
        ("arith.select %c, %true, %false : i1", "%c"),
        ("%e = arith.cmpi eq, %a, %b : i32; arith.select %e, %a, %b : i32", "%b"),
        ("%w = arith.extui %a : i32 to i64; arith.trunci %w : i64 to i32", "%a"),
        ("%w = arith.index_cast %a : i32 to index; arith.index_cast %w : index to i32", "%a"),
        ("%n = arith.index_cast %i : index to i32; arith.index_cast %n : i32 to index", None),
        ("%n = arith.truncf %x : f32 to f16; arith.extf %n : f16 to f32", None),
        ("math.exp %fzero : f32", "1.000000e+00 : f32"),
        (f"memref.dim %m, %first : {M}", "4 : index"),
        (f"memref.dim %m, %second : {M}", None),
        (f"memref.dim %m, %third : {M}", None),
        (f"memref.rank %m : {M}", "2 : index"),
        (
            "%r = memref.alloc(%i, %j) : memref<?x2x?xf32>;"
            " memref.dim %r, %third : memref<?x2x?xf32>",
            "%j",
        ),
        (
            f"%r = memref.subview %m[0, 0] [1, %j] [1, 1] : {M} to memref<?xf32>;"
            " memref.dim %r, %first : memref<?xf32>",
            "%j",
        ),
        (
            f"%r = memref.cast %m : {M} to memref<?x?xf32>;"
            " memref.dim %r, %first : memref<?x?xf32>",
            "4 : index",
        ),
        (
            f"%u = memref.cast %m : {M} to memref<*xf32>; memref.cast %u : memref<*xf32> to {M}",
            "%m",
        ),
        (f"vector.broadcast %fone : f32 to {V}", f"dense<1.000000e+00> : {V}"),
        (f"vector.extract %ramp[2] : f32 from {V}", "2.000000e+00 : f32"),
        (f"%r = vector.insert %x, %v[1] : f32 into {V}; vector.extract %r[1] : f32 from {V}", "%x"),
        (
            f"%r = vector.insert %x, %v[1] : f32 into {V}; vector.extract %r[2] : f32 from {V}",
            None,
        ),
        (f"vector.shuffle %ramp, %v [4, 5, 6, 7] : {V}, {V}", "%v"),
        ("vector.create_mask %third : vector<2xi1>", "dense<true> : vector<2xi1>"),
        ("vector.create_mask %third : vector<[2]xi1>", None),
        ("vector.create_mask %i, %first : vector<2x2xi1>", "dense<false> : vector<2x2xi1>"),
    ],
)
def test_an_op_folds_only_to_what_it_equals_bit_for_bit(ops, expected):
    (folded,) = last_op(ops).fold() or [None]
    assert (
        repr(folded) if isinstance(folded, Value) else folded and attribute_text(folded)
    ) == expected


@pytest.mark.parametrize(
    ("op", "may_move"),
    [
        ("arith.divf %x, %fzero : f32", True),
        ("arith.divsi %a, %ones : i32", True),
        ("arith.divsi %a, %zero : i32", False),
        ("arith.remui %a, %b : i32", False),
        (f"memref.dim %m, %second : {M}", True),
        (f"memref.dim %m, %i : {M}", False),
        (f"memref.cast %m : {M} to memref<?x?xf32>", True),
        (f"memref.cast %m : {M} to memref<4x4xf32>", False),
        (f"vector.extract %v[%i] : f32 from {V}", False),
    ],
)
def test_a_pure_op_may_be_speculated_unless_it_can_fail(op, may_move):
    assert is_pure(last_op(op))
    assert is_speculatable(last_op(op)) == may_move


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        (f"memref.load %m[%i, %j] : {M}", "read %m"),
        (f"%r = memref.alloc(%i) : {M}; memref.copy %m, %r : {M} to {M}", "read %m, write %r"),
        (f"memref.atomic_rmw addf %x, %m[%i, %j] : (f32, {M}) -> f32", "read %m, write %m"),
        (f"memref.dealloc %m : {M}", "free %m"),
        (f"vector.transfer_write %v, %m[%i, %j] : {V}, {M}", "write %m"),
        ("vector.print %x : f32", "write None"),
    ],
)
def test_effects_name_the_memory(op, expected):
    assert ", ".join(f"{kind} {value}" for kind, value in last_op(op).effects()) == expected


def test_a_subview_knows_the_unit_axis_that_it_keeps_by_its_stride():
    source = "%r = memref.alloc() : memref<4x8xf32>; memref.subview %r[0, 0] [1, 1] [1, 1]"
    for stride, kept in [(8, [0]), (1, [1])]:
        op = last_op(f"{source} : memref<4x8xf32> to memref<1xf32, strided<[{stride}]>>")
        assert op.kept_axes == kept


def test_built_ops_are_valid():
    module = parse("func.func @f() { return }")
    builder = Builder.before(module.lookup("f").body.terminator)

    def add(op):
        return builder.add(op).result

    lanes = VectorType((4,), F32)
    i, x = arith.constant(builder, 2, INDEX), arith.constant(builder, 0.1, F32)
    m = add(memref.Alloc.build(MemRefType((None, 8), F32), [i], alignment=64))
    row = add(memref.SubView.build(m, [i, 0], [1, 4], [1, 1]))
    rows = arith.binary(builder, "muli", add(memref.Dim.build(m, i)), i)
    arith.cast(builder, "index_cast", rows, I8)
    x = add(
        arith.Select.build(add(arith.CmpF.build("olt", x, x)), x, add(memref.Load.build(m, [i, i])))
    )
    mask = add(vector.CreateMask.build(VectorType((4,), I1), [rows]))
    steps, v = (
        add(vector.Step.build(VectorType((4,), INDEX))),
        add(vector.Broadcast.build(lanes, x)),
    )
    v = add(vector.MaskedLoad.build(row, [i, i], mask, v))
    v = add(vector.Gather.build(m, [i, i], steps, mask, v))
    v = add(vector.FMA.build(v, add(vector.Load.build(lanes, m, [i, i])), v))
    v = add(vector.Insert.build(add(vector.Extract.build(v, [i])), v, [3]))
    total = add(vector.Reduction.build("add", add(vector.Shuffle.build(v, v, [7, 0])), x))
    builder.add(memref.Store.build(total, m, [i, i]))
    store = builder.add(vector.MaskedStore.build(v, m, [i, i], mask))
    builder.add(memref.Dealloc.build(m))

    verify(module)
    assert (store.memref, store.stored, store.mask, store.lanes) == (m, v, mask, (4,))
    assert "vector.gather" in mlir_opt(to_text(module))
