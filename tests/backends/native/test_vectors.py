import re

import numpy as np
import pytest
from agreement import Both

from loopwright.backends.native import machine, translate
from loopwright.backends.native.machine import Target
from loopwright.dialects import parse
from loopwright.dialects.base import MemoryAccess
from loopwright.ir.attributes import UNIT
from loopwright.transforms.annotations import IN_BOUNDS

A = np.random.default_rng(0).normal(size=(6, 10)).astype(np.float32)

PRELUDE = """
!A = memref<?x?xf32>
!row = vector<6xf32>
!block = vector<3x4xf32>
!mask = vector<6xi1>
func.func @f(%A: !A, %i: index, %j: index) -> RESULT {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 9.0 : f32
  %row = vector.load %A[%c0, %c0] : !A, !row
  %block = vector.load %A[%c0, %c0] : !A, !block
  %first = vector.create_mask %j : !mask
  %some = arith.constant dense<[false, true, true, false, true, false]> : !mask
  %at = arith.constant dense<[3, -1, 0, 3, 2, 90]> : vector<6xi32>
"""


def returning(shape, body):
    """A function that returns the vector %r, of this shape, in a memref."""
    result, origin = f"memref<{shape}xf32>", ", ".join(["%c0"] * len(shape.split("x")))
    return Both(f"""{PRELUDE.replace("RESULT", result)} {body}
      %out = memref.alloc() : {result}
      vector.store %r, %out[{origin}] : {result}, vector<{shape}xf32>
      return %out : {result}
    }}""")


STORES = [
    "vector.store %row, %A[%i, %j] : !A, !row",
    "vector.maskedstore %A[%i, %j], %first, %row : !A, !mask, !row",
    "vector.scatter %A[%i, %j] [%at], %first, %row : !A, vector<6xi32>, !mask, !row",
    "vector.compressstore %A[%i, %j], %some, %row : !A, !mask, !row",
    "vector.transfer_write %block, %A[%i, %j] {in_bounds = [true, false]} : !block, !A",
]
CASES = [
    *(("6", f"{store} %r = arith.negf %row : !row") for store in STORES),
    ("7", "%r = vector.load %A[%i, %j] : !A, vector<7xf32>"),
    ("2x7", "%r = affine.vector_load %A[%i + 3, %j] : !A, vector<2x7xf32>"),
    ("6", "%r = vector.maskedload %A[%i, %j], %first, %row : !A, !mask, !row into !row"),
    ("6", """%r = vector.gather %A[%i, %j] [%at], %first, %row
                 : !A, vector<6xi32>, !mask, !row into !row"""),
    ("6", "%r = vector.expandload %A[%i, %j], %some, %row : !A, !mask, !row into !row"),
    ("8", "%r = vector.transfer_read %A[%i, %j], %pad : !A, vector<8xf32>"),
    ("3x2x4", """%m = vector.create_mask %j, %i : vector<4x3xi1>
                 %r = vector.transfer_read %A[%i, %j], %pad, %m {
                   permutation_map = affine_map<(a, b) -> (b, 0, a)>,
                   in_bounds = [false, true, false]} : !A, vector<3x2x4xf32>"""),
    ("2x6", "%r = vector.broadcast %row : !row to vector<2x6xf32>"),
    ("4x3", "%r = vector.transpose %block, [1, 0] : !block to vector<4x3xf32>"),
    ("4", "%r = vector.extract %block[%i] : vector<4xf32> from !block"),
    ("3x4", "%r = vector.insert %pad, %block[1, %j] : f32 into !block"),
    ("4", """%flat = vector.shape_cast %block : !block to vector<12xf32>
             %r = vector.shuffle %row, %flat [17, 0, -1, 6] : !row, vector<12xf32>"""),
    ("3x4", """%s = vector.extract_strided_slice %block
                 {offsets = [1, 1], sizes = [2, 3], strides = [1, 1]} : !block to vector<2x3xf32>
               %r = vector.insert_strided_slice %s, %block
                 {offsets = [0, 1], strides = [1, 1]} : vector<2x3xf32> into !block"""),
    ("3x4", """%a, %b = vector.deinterleave %block : !block -> vector<3x2xf32>
               %r = vector.interleave %b, %a : vector<3x2xf32> -> !block"""),
    ("4", """%a = vector.reduction <add>, %row, %pad : !row into f32
             %b = vector.reduction <mul>, %row : !row into f32
             %c = vector.reduction <minimumf>, %row : !row into f32
             %d = vector.multi_reduction <add>, %block, %pad [0, 1] : !block to f32
             %e = vector.from_elements %a, %b, %c, %d : vector<4xf32>
             %r = vector.multi_reduction <add>, %block, %e [0] : !block to vector<4xf32>"""),
    ("6x6", """%a = vector.fma %row, %row, %row : !row
               %b = vector.outerproduct %a, %row : !row, !row
               %r = vector.outerproduct %row, %a, %b : !row, !row"""),
    ("200", """%m = vector.create_mask %j : vector<200xi1>
               %r = arith.uitofp %m : vector<200xi1> to vector<200xf32>"""),
    ("5", """%s = vector.step : vector<5xindex>
             %n = arith.index_cast %s : vector<5xindex> to vector<5xi32>
             %r = vector.bitcast %n : vector<5xi32> to vector<5xf32>"""),
]  # fmt: skip


@pytest.mark.parametrize(
    ("shape", "body"), CASES, ids=[re.findall(r"\w\.(\w+)", c[1])[0] for c in CASES]
)
def test_vector_ops_agree_with_the_interpreter_in_range_and_out_of_it(shape, body):
    f = returning(shape, body)
    assert isinstance(f(A, 1, 3), list)
    for place in [(0, 0), (2, 5), (5, 8), (6, 0), (-1, 1), (0, -2), (1, 150), (0, 2**40 + 1)]:
        f(A, *place)


def test_vectors_of_booleans_take_a_byte_a_lane():
    f = Both("""func.func @f(%A: memref<9xi1>) {
      %v = affine.vector_load %A[0] : memref<9xi1>, vector<5xi1>
      affine.vector_store %v, %A[4] : memref<9xi1>, vector<5xi1>
      return
    }""")
    assert f(np.arange(9) == 1)[0].nonzero()[0].tolist() == [1, 5]


def test_printing_matches_the_interpreter(capfd):
    Both("""func.func @f(%x: f32) {
      %v = arith.constant dense<[[1, -2], [3, 4]]> : vector<2x2xi8>
      vector.print %v : vector<2x2xi8>
      vector.print %x : f32 punctuation <comma>
      vector.print str "100%d\\n"
      return
    }""")(0.1)
    assert capfd.readouterr().err == "( ( 1, -2 ), ( 3, 4 ) )\n0.1, 100%d\n" * 2


def register_tile(lanes, rows=6):
    """The inner loop of a matrix product, as the optimizer writes it."""
    v, each = f"vector<{lanes}xf64>", range(rows)
    steps = "".join(
        f"""%a{r} = affine.load %A[%k, {r}] : memref<?x{rows}xf64>
        %s{r} = vector.broadcast %a{r} : f64 to {v}
        %p{r} = arith.mulf %s{r}, %b : {v}
        %n{r} = arith.addf %c{r}, %p{r} : {v}\n"""
        for r in each
    )
    types, inits = ", ".join([v] * rows), ", ".join(f"%c{r} = %zero" for r in each)
    module = parse(f"""
    !rows = memref<?x{lanes}xf64>
    func.func @f(%A: memref<?x{rows}xf64>, %B: !rows, %C: !rows, %n: index) {{
      %zero = arith.constant dense<0.0> : {v}
      %r:{rows} = affine.for %k = 0 to %n iter_args({inits}) -> ({types}) {{
        %b = affine.vector_load %B[%k, 0] : !rows, {v}
        {steps}
        affine.yield {", ".join(f"%n{r}" for r in each)} : {types}
      }}
      {" ".join(f"affine.vector_store %r#{r}, %C[{r}, 0] : !rows, {v}" for r in each)}
      return
    }}""")
    for op in module.walk():
        if isinstance(op, MemoryAccess):
            op.attributes[IN_BOUNDS] = UNIT
    return module.lookup("f")


@pytest.mark.parametrize(
    ("target", "lanes", "product", "count"),
    [
        (Target("x86_64-unknown-linux-gnu", "znver4"), 32, r"vmulpd.*%zmm", 24),
        (Target("x86_64-unknown-linux-gnu", "icelake-server"), 32, r"vmulpd.*%zmm", 24),
        (Target("x86_64-unknown-linux-gnu", "haswell"), 8, r"vmulpd.*%ymm", 12),
        (Target("aarch64-unknown-linux-gnu", "neoverse-n1"), 4, r"fmul\s+v\d+\.2d", 12),
    ],
    ids=lambda x: x.cpu if isinstance(x, Target) else "",
)
def test_a_register_tile_stays_in_whole_registers(target, lanes, product, count):
    text, _ = translate.for_c(translate.Plan(register_tile(lanes), None), target.triple)
    blocks = re.split(r"^\.LBB", machine.Optimized(text, target).assembly(), flags=re.MULTILINE)
    loops = [block for block in blocks if re.search(product, block)]
    assert len(re.findall(product, loops[0])) == count
    assert not re.search(r"[xyz]mm.*\(%rsp\)|\(%rsp\).*[xyz]mm|q\d+, \[sp|fmadd|fmla", loops[0])


def test_an_index_prints_as_unsigned(capfd):
    Both("func.func @f(%i: index) { vector.print %i : index  return }")(-1)
    assert capfd.readouterr().err == f"{2**64 - 1}\n" * 2
