"""Entries are found, and arguments checked, in one way for all back ends."""

import numpy as np
import pytest

import loopwright as lw
from loopwright.backends.calling import ArgumentError, check_arguments, find_entry
from loopwright.dialects import parse
from loopwright.ir.diagnostics import LoopwrightError


def check(type_, *arguments):
    return check_arguments(find_entry(parse(f"func.func @f(%x: {type_}) {{ return }}")), arguments)


def module_of(*names):
    defined = "".join(f"func.func @{name}() {{ return }}" for name in names)
    return parse(f"func.func private @declared() {defined}")


def test_the_entry_is_main_or_else_the_only_defined_function():
    assert find_entry(module_of("a", "main")).symbol == "main"
    assert find_entry(module_of("a")).symbol == "a"
    assert find_entry(module_of("a", "main"), "a").symbol == "a"


@pytest.mark.parametrize("name", [None, "c", "declared"])
def test_a_missing_entry_is_an_error_that_lists_the_functions(name):
    with pytest.raises(LoopwrightError, match="choose the entry from @a, @b"):
        find_entry(module_of("a", "b"), name)


@pytest.mark.parametrize(
    ("type_", "given", "held"),
    [("i8", 255, -1), ("i1", True, 1), ("index", np.int16(-4), -4), ("f32", 2**24 + 1, 2.0**24)],
)
def test_a_scalar_is_converted_to_its_type(type_, given, held):
    (converted,) = check(type_, given)
    assert (converted, type(converted)) == (held, type(held))


def test_an_unsigned_array_serves_for_signless_elements():
    pixels = np.array([255], np.uint8)
    (view,) = check("memref<?xi8>", pixels)
    assert view[0] == -1
    assert np.shares_memory(view, pixels)


@pytest.mark.parametrize(
    ("type_", "given", "message"),
    [
        ("i8", 256, "must lie between -128 and 255"),
        ("i32", 1.0, "must be an integer, not float"),
        ("f32", 1e39, "is too large for float32"),
        ("f64", "1", "must be a number, not str"),
        ("memref<2xf64>", [1.0, 2.0], "must be a NumPy array, not list"),
        ("memref<2xf32>", np.zeros(2), "must hold float32, not float64"),
        ("memref<?x2xf64>", np.zeros(2), r"must have shape \?x2, not 2"),
        ("memref<?x2xf64>", np.zeros((2, 3)), r"must have shape \?x2, not 2x3"),
        ("vector<2xf64>", np.zeros(2), "has a type that NumPy lacks"),
    ],
)
def test_an_unfit_argument_is_named(type_, given, message):
    with pytest.raises(ArgumentError, match=f"argument %x of @f {message}"):
        check(type_, given)


def test_a_wrong_count_is_a_type_error():
    with pytest.raises(TypeError, match="takes 1 argument, but was given 2"):
        check("i32", 1, 2)


def test_private_helpers_do_not_compete_for_the_entry():
    module = parse("func.func private @helper() { return } func.func @kernel() { return }")
    assert find_entry(module).symbol == "kernel"


@pytest.mark.parametrize(
    ("source", "entry", "message"),
    [
        ("gemm.mlir", None, "not a file's name"),
        ("func.func @f() { return }", 0, "must be a function's name"),
        ("module { module { func.func @f() { return } } }", None, "modules inside it"),
    ],
)
def test_compile_says_what_is_wrong_with_its_arguments(source, entry, message):
    with pytest.raises(LoopwrightError, match=message):
        lw.compile(source, entry)
