import numpy as np
import pytest
from agreement import Both

import loopwright as lw

STRIDED = "memref<?x?xf64, strided<[?, ?], offset: ?>>"


def matrix(*shape):
    return np.arange(np.prod(shape), dtype=float).reshape(shape)


def test_a_subscript_out_of_range_names_the_place_and_the_values():
    f = Both("""func.func @f(%A: memref<?x4xf64>, %i: index, %j: index) -> f64 {
      %x = memref.load %A[%i, %j] : memref<?x4xf64>
      return %x : f64
    }""")
    assert f(matrix(3, 4), 2, 3)[0] == 11
    for i, j in [(3, 0), (0, 4), (-1, 0), (2**62, 0)]:
        assert f"2:12: error: subscript [{i}, {j}] is out of range for shape 3x4" in f(
            matrix(3, 4), i, j
        )


@pytest.mark.parametrize("optimize", [False, True])
def test_a_nest_fails_at_the_first_access_that_is_out_of_range(optimize):
    text = """func.func @f(%A: memref<?xf64>, %n: index) {
      affine.for %i = 0 to %n {
        %x = affine.load %A[%i] : memref<?xf64>
        affine.store %x, %A[%i + 1] : memref<?xf64>
      }
      return
    }"""
    f = Both(text, optimize=optimize)
    assert not f(matrix(9), 8)[0].any()
    assert "subscript [9]" in f(matrix(9), 50)


def test_a_subview_must_lie_within_its_source():
    f = Both(f"""func.func @f(%A: memref<5x6xf64>, %o: index, %n: index, %s: index) -> {STRIDED} {{
      %v = memref.subview %A[%o, 1] [%n, %n] [%s, 1]
          : memref<5x6xf64> to memref<?x?xf64, strided<[?, 1], offset: ?>>
      %w = memref.cast %v : memref<?x?xf64, strided<[?, 1], offset: ?>> to {STRIDED}
      return %w : {STRIDED}
    }}""")
    assert f(matrix(5, 6), 4, 2, -2)[0].tolist() == [[25, 26], [13, 14]]
    assert f(matrix(5, 6), 9, 0, 1)[0].shape == (0, 0)
    for bad in [(4, 2, 1), (-1, 1, 1), (0, -1, 1), (0, 5, 2**62), (0, 6, 0)]:
        assert "does not fit its source" in f(matrix(5, 6), *bad)


def test_a_reinterpreted_memref_must_lie_within_its_buffer():
    f = Both(f"""func.func @f(%A: memref<12xf64>, %o: index, %n: index, %s: index) -> {STRIDED} {{
      %one = arith.constant 1 : index
      %v = memref.reinterpret_cast %A to offset: [%o], sizes: [%n, %n], strides: [%s, %one]
          : memref<12xf64> to {STRIDED}
      return %v : {STRIDED}
    }}""")
    assert f(matrix(12), 10, 2, -10)[0].tolist() == [[10, 11], [0, 1]]
    for bad in [(11, 2, -10), (9, 2, -10), (0, 5, 2**62), (2**61, 1, 1), (0, -2, 1)]:
        assert "does not fit its source" in f(matrix(12), *bad)


def test_reshapes_and_transposes_are_views():
    f = Both("""func.func @f(%A: memref<?x6xf64>, %n: index)
        -> (memref<3x?xf64, strided<[1, 3]>>, index) {
      %flat = memref.collapse_shape %A [[0, 1]] : memref<?x6xf64> into memref<?xf64>
      %B = memref.expand_shape %flat [[0, 1]] output_shape [%n, 3]
          : memref<?xf64> into memref<?x3xf64>
      %T = memref.transpose %B (i, j) -> (j, i)
          : memref<?x3xf64> to memref<3x?xf64, strided<[1, 3]>>
      %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %T
          : memref<3x?xf64, strided<[1, 3]>> -> memref<f64>, index, index, index, index, index
      return %T, %sizes#1 : memref<3x?xf64, strided<[1, 3]>>, index
    }""")
    assert f(matrix(2, 6), 4)[0].tolist() == matrix(4, 3).T.tolist()
    assert "does not fit its source" in f(matrix(2, 6), 5)


def test_bytes_can_be_viewed_as_wider_elements():
    f = Both("""func.func @f(%A: memref<16xi8>, %shift: index, %n: index) -> memref<?xi32> {
      %v = memref.view %A[%shift][%n] : memref<16xi8> to memref<?xi32>
      return %v : memref<?xi32>
    }""")
    data = np.arange(16, dtype=np.int8)
    assert f(data, 4, 3)[0].tolist() == data[4:].view(np.int32).tolist()
    for bad in [(4, 4), (-4, 1), (0, 2**62)]:
        assert "does not fit its source" in f(data, *bad)


def test_a_copy_reads_all_before_it_writes():
    f = Both("""func.func @f(%A: memref<6x6xf64>, %n: index) {
      %from = memref.subview %A[0, 0] [%n, 4] [1, 1]
          : memref<6x6xf64> to memref<?x4xf64, strided<[6, 1]>>
      %to = memref.subview %A[1, 1] [4, 4] [1, 1]
          : memref<6x6xf64> to memref<4x4xf64, strided<[6, 1], offset: 7>>
      memref.copy %from, %to
          : memref<?x4xf64, strided<[6, 1]>> to memref<4x4xf64, strided<[6, 1], offset: 7>>
      return
    }""")
    assert f(matrix(6, 6), 4)[0][4, 4] == 21
    assert "cannot copy shape 3x4 into shape 4x4" in f(matrix(6, 6), 3)


@pytest.mark.parametrize("op", ["alloc", "alloca"])
def test_an_allocation_is_zeroed_or_refused(op):
    f = Both(f"""func.func @f(%m: index, %n: index) -> memref<?x?xi16> {{
      %A = memref.{op}(%m, %n) : memref<?x?xi16>
      %B = memref.alloc(%m, %n) : memref<?x?xi16>
      memref.copy %A, %B : memref<?x?xi16> to memref<?x?xi16>
      return %B : memref<?x?xi16>
    }}""")
    assert f(2, 3)[0].tolist() == [[0] * 3] * 2
    assert f(0, 3)[0].shape == (0, 3)
    for bad in [(-1, 0), (-1, -1), (2**32, 2**32), (2**23, 2**23)]:
        assert "cannot allocate" in f(*bad)


@pytest.mark.parametrize(
    ("allocation", "release"),
    [
        ("alloca() : memref<8xf64>", ""),
        ("alloca() : memref<4000000xf64>", ""),
        ("alloc() : memref<8xf64>", "memref.dealloc %B : memref<8xf64>"),
    ],
)
def test_a_buffer_in_a_loop_is_fresh_each_time(allocation, release):
    type_ = allocation.partition(": ")[2]
    text = f"""func.func @f(%n: index, %x: f64) -> f64 {{
      %r = affine.for %i = 0 to %n iter_args(%sum = %x) -> f64 {{
        %B = memref.{allocation}
        %old = affine.load %B[%i mod 2] : {type_}
        affine.store %x, %B[1 - %i mod 2] : {type_}
        {release}
        %more = arith.addf %sum, %old : f64
        affine.yield %more : f64
      }}
      return %r : f64
    }}"""
    assert lw.compile(text, optimize=False)(1_000_000 if "<8x" in type_ else 5, 3.0) == 3.0


def test_stack_buffers_that_outlive_an_iteration_stay_distinct():
    f = Both("""func.func @f(%A: memref<index>) -> index {
      %last = affine.for %i = 1 to 5 iter_args(%old = %A) -> memref<index> {
        %new = memref.alloca() : memref<index>
        %x = affine.load %old[] : memref<index>
        %y = arith.addi %x, %i : index
        affine.store %y, %new[] : memref<index>
        affine.yield %new : memref<index>
      }
      %r = affine.load %last[] : memref<index>
      return %r : index
    }""")
    assert f(np.array(100))[0] == 110


def test_a_second_free_is_an_error_and_a_stale_memref_is_harmless():
    text = """func.func @f(%again: i1, %x: f64) -> f64 {
      %A = memref.alloc() : memref<1000000xf64>
      memref.dealloc %A : memref<1000000xf64>
      affine.store %x, %A[0] : memref<1000000xf64>
      %y = affine.load %A[0] : memref<1000000xf64>
      scf.if %again {
        memref.dealloc %A : memref<1000000xf64>
      }
      return %y : f64
    }"""
    f = lw.compile(text, optimize=False)
    assert f(0, 2.0) == 2.0
    with pytest.raises(lw.ExecutionError, match=r"7:9: error: .*already been freed"):
        f(1, 2.0)


def test_only_an_allocation_can_be_freed():
    f = Both("func.func @f(%A: memref<2xf64>) { memref.dealloc %A : memref<2xf64> return }")
    assert "only memory from memref.alloc can be freed" in f(matrix(2))


def test_a_new_buffer_with_open_strides_keeps_its_elements_apart():
    type_ = "memref<3x4xf64, strided<[1, ?]>>"
    f = Both(f"""func.func @f(%A: memref<3x4xf64>, %n: index) -> {type_} {{
      %B = memref.alloc()[%n] : {type_}
      memref.copy %A, %B : memref<3x4xf64> to {type_}
      return %B : {type_}
    }}""")
    assert f(matrix(3, 4), 3)[0].tolist() == matrix(3, 4).tolist()


def test_a_call_that_fails_frees_what_it_allocated():
    f = lw.compile("""func.func @f(%i: index) -> i8 {
      %A = memref.alloc() : memref<40000000xi8>
      %x = memref.load %A[%i] : memref<40000000xi8>
      return %x : i8
    }""")
    pages_before = mapped_pages()
    for _ in range(50):
        with pytest.raises(lw.ExecutionError):
            f(-1)
    assert mapped_pages() - pages_before < 40_000_000 // 4096


def mapped_pages():
    try:
        with open("/proc/self/statm") as file:
            return int(file.read().split()[0])
    except FileNotFoundError:
        pytest.skip("the system does not tell the size of a process")


def test_returned_arrays_outlive_the_function():
    f = lw.compile("""func.func @f(%x: f32) -> (memref<2xf32>, memref<2xf32>) {
      %A = memref.alloc() : memref<2xf32>
      affine.store %x, %A[1] : memref<2xf32>
      return %A, %A : memref<2xf32>, memref<2xf32>
    }""")
    kept = [f(float(x))[x % 2][1:] for x in range(4)]
    del f
    assert np.concatenate(kept).tolist() == [0, 1, 2, 3]


def test_reallocation_keeps_the_elements_and_atomics_return_the_old_one():
    f = Both("""func.func @f(%n: index, %x: i32) -> (memref<?xi32>, i32) {
      %c1 = arith.constant 1 : index
      %A = memref.alloc() : memref<2xi32>
      %zero = memref.atomic_rmw addi %x, %A[%c1] : (i32, memref<2xi32>) -> i32
      %old = memref.atomic_rmw muli %x, %A[%c1] : (i32, memref<2xi32>) -> i32
      %B = memref.realloc %A(%n) : memref<2xi32> to memref<?xi32>
      return %B, %old : memref<?xi32>, i32
    }""")
    assert f(4, 3)[0].tolist() == [0, 9, 0, 0]
    assert f(1, 3)[1] == 3


def test_a_global_keeps_its_value_between_calls_and_between_versions():
    f = lw.compile("""memref.global "private" @count : memref<2xi64> = dense<[5, 10]>
    memref.global "private" constant @steps : memref<3xi64> = dense<2>
    func.func @f(%A: memref<i64>, %B: memref<i64>) {
      %count = memref.get_global @count : memref<2xi64>
      %steps = memref.get_global @steps : memref<3xi64>
      %old = affine.load %count[1] : memref<2xi64>
      %step = affine.load %steps[2] : memref<3xi64>
      %new = arith.addi %old, %step : i64
      affine.store %new, %count[1] : memref<2xi64>
      affine.store %new, %A[] : memref<i64>
      return
    }""")
    a = np.array(0)
    f(a, np.array(0))
    f(a, a)
    assert a == 14


@pytest.mark.parametrize("optimize", [False, True])
@pytest.mark.parametrize("address", ["i * 12 + j + 3", "i + j * 9", "i * s + j + t"])
def test_an_affine_map_may_spell_out_strides(address, optimize):
    text = f"""!M = memref<5x9xf64, affine_map<(i, j)[s, t] -> ({address})>>
    func.func @f(%A: !M, %B: !M) {{
      affine.for %i = 0 to 5 {{ affine.for %j = 0 to 9 {{
        %a = affine.load %A[%i, 8 - %j] : !M
        affine.store %a, %B[%i, %j] : !M
      }} }}
      return
    }}"""
    source = np.arange(45.0).reshape(5, 9)
    _, target = Both(text, optimize=optimize)(source, np.zeros((5, 9)))
    np.testing.assert_array_equal(target, source[:, ::-1])


@pytest.mark.parametrize("optimize", [False, True])
def test_any_byte_but_zero_is_a_true_boolean(optimize):
    text = """func.func @f(%A: memref<37xi1>, %B: memref<37xi8>) {
      affine.for %i = 0 to 37 {
        %a = affine.load %A[%i] : memref<37xi1>
        %b = arith.extui %a : i1 to i8
        affine.store %b, %B[%i] : memref<37xi8>
      }
      return
    }"""
    mask = np.arange(37, dtype=np.uint8).view(bool)
    assert Both(text, optimize=optimize)(mask, np.zeros(37, np.int8))[1].tolist() == [0] + [1] * 36
