"""The interpreter works on the caller's own memory, and stops at what has no meaning."""

import numpy as np
import pytest

from loopwright.backends.interpreter import interpret
from loopwright.dialects import parse
from loopwright.ir.diagnostics import ExecutionError

SHIFT = parse("""
func.func @shift(%A: memref<?xi32>, %B: memref<?xi32>, %n: index) {
  affine.for %i = 0 to %n {
    %x = affine.load %A[%i] : memref<?xi32>
    affine.store %x, %B[%i] : memref<?xi32>
  }
  return
}""")


def run(body, *arguments, signature="()", beside=""):
    constants = " ".join(f"%c{n} = arith.constant {n} : index" for n in (-1, 0, 1, 2, 4, 9))
    text = f"func.func @f{signature} {{ {constants}\n{body}\nreturn }}\n{beside}"
    return interpret(parse(text), "f", arguments)


def test_an_array_of_any_strides_is_changed_in_place():
    grid = np.zeros((3, 3), np.int32)
    interpret(SHIFT, "shift", [np.arange(6, dtype=np.int32)[::-2], grid[:, 1], 3])
    assert grid.tolist() == [[0, 5, 0], [0, 3, 0], [0, 1, 0]]


def test_overlapping_arguments_share_their_memory():
    line = np.arange(1, 6, dtype=np.int32)
    interpret(SHIFT, "shift", [line[:-1], line[1:], 4])
    assert line.tolist() == [1, 1, 1, 1, 1]


def test_an_error_names_the_place_and_the_values_and_keeps_earlier_stores():
    target = np.zeros(9, np.int32)
    with pytest.raises(ExecutionError, match=r"4:\d+: error: subscript \[2\] .* shape 2\n"):
        interpret(SHIFT, "shift", [np.ones(2, np.int32), target, 3])
    assert target.sum() == 2


def test_a_read_only_array_is_not_written():
    with pytest.raises(ExecutionError, match="read-only"):
        interpret(SHIFT, "shift", [np.ones(2, np.int32), np.broadcast_to(np.int32(0), 2), 2])


def test_a_returned_memref_is_an_array_that_starts_as_zeros():
    module = parse("""
    func.func @f(%n: index) -> memref<?x2xf32> {
      %A = memref.alloc(%n) : memref<?x2xf32>
      return %A : memref<?x2xf32>
    }""")
    (array,) = interpret(module, "f", [3])
    np.testing.assert_array_equal(array, np.zeros((3, 2), np.float32), strict=True)


@pytest.mark.parametrize("dialect", ["affine", "memref"])
def test_a_strided_transfer_gathers_from_the_slower_memory(dialect):
    slow, fast = np.arange(16.0).reshape(4, 4), np.zeros((2, 2))
    middle = "%T[%c0], %c4" if dialect == "affine" else "%c4, %T[%c0]"
    body = f"""
      %T = memref.alloca() : memref<1xi32>
      {dialect}.dma_start %A[%c1, %c1], %B[%c0, %c0], {middle}, %c4, %c2
        : memref<4x4xf64>, memref<2x2xf64, 1>, memref<1xi32>
      {dialect}.dma_wait %T[%c0], %c4 : memref<1xi32>"""
    run(body, slow, fast, signature="(%A: memref<4x4xf64>, %B: memref<2x2xf64, 1>)")
    np.testing.assert_array_equal(fast, slow[1:3, 1:3])


ALLOC = "%A = memref.alloc(%c4) : memref<?xf32>\n"
FREE = "memref.dealloc %A : memref<?xf32>\n"
ERRORS = {
    ALLOC + "%x = memref.load %A[%c-1] : memref<?xf32>": r"subscript \[-1\] is out of range",
    ALLOC + "%v = vector.load %A[%c1] : memref<?xf32>, vector<4xf32>": r"subscript \[4\]",
    ALLOC + FREE + "%x = memref.load %A[%c0] : memref<?xf32>": "already been freed",
    ALLOC + FREE + FREE: "already been freed",
    ALLOC.replace("alloc", "alloca") + FREE: "only memory from memref.alloc",
    ALLOC + "%B = memref.cast %A : memref<?xf32> to memref<5xf32>": "view of shape 5",
    ALLOC + "%B = memref.subview %A[2] [%c4] [1] : memref<?xf32> to "
    "memref<?xf32, strided<[1], offset: 2>>": "view of shape 4 does not fit",
    ALLOC + "%B = memref.reinterpret_cast %A to offset: [0], sizes: [3], strides: [2] "
    ": memref<?xf32> to memref<3xf32, strided<[2]>>": "view of shape 3 does not fit",
    ALLOC + "%B = memref.alloc(%c2) : memref<?xf32>\n"
    "memref.copy %A, %B : memref<?xf32> to memref<?xf32>": "cannot copy shape 4 into shape 2",
    "%A = memref.alloc(%c-1) : memref<?xf32>": "cannot allocate a memref of shape -1",
    "%A = memref.alloc() : memref<4000000000x4000000000xf32>": "cannot allocate",
    "%x = arith.remsi %c1, %c0 : index": "integer division by zero",
    "%x = affine.apply affine_map<(i)[n] -> (i mod n)>(%c1)[%c0]": "integer division by zero",
    "%s = arith.subi %c0, %c2 : index\nscf.for %i = %c0 to %c4 step %s {}": "positive, but is -2",
    '%no = arith.constant false\ncf.assert %no, "too bad"': "assertion failed: too bad",
    "func.call @f() : () -> ()": "nested more than 1000 deep",
    "func.call @outside() : () -> ()": "cannot call @outside",
    '"some.op"() : () -> ()': "cannot run 'some.op'",
}


@pytest.mark.parametrize(("body", "message"), ERRORS.items(), ids=ERRORS.values())
def test_what_has_no_meaning_is_an_error_with_a_place(body, message):
    with pytest.raises(ExecutionError, match=message) as caught:
        run(body, beside="func.func private @outside()")
    assert caught.value.diagnostic.location.line > 1


def test_stack_memory_ends_with_its_function():
    leak = """func.func @leak() -> memref<f32> {
      %A = memref.alloca() : memref<f32>
      return %A : memref<f32>
    }"""
    body = "%A = func.call @leak() : () -> memref<f32>\n%x = memref.load %A[] : memref<f32>"
    with pytest.raises(ExecutionError, match="already been freed"):
        run(body, beside=leak)


def test_an_op_that_is_not_reached_is_no_error():
    assert run('affine.for %i = 0 to 0 { "some.op"() : () -> () }') == []


def test_vector_print_writes_to_standard_error(capsys):
    run("""
      %m = arith.constant dense<[[1.5, 2.0], [3.0, 4.0]]> : vector<2x2xf32>
      %zero = arith.constant dense<0.0> : vector<2xf32>
      %rows = vector.multi_reduction <add>, %m, %zero [1] : vector<2x2xf32> to vector<2xf32>
      vector.print %rows : vector<2xf32>""")
    assert capsys.readouterr() == ("", "( 3.5, 7 )\n")
