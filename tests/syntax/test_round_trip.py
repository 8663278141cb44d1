"""What we read and print, against mlir-opt."""

import random
import re
import struct
from pathlib import Path

import pytest
from oracles import mlir_opt, shared_files

from loopwright.dialects import parse, to_text

PROGRAMS = [
    pytest.param(path, id=path.stem)
    for path in sorted(Path(__file__).with_name("programs").glob("*.mlir"))
]
GENERIC, LOCAL_SCOPE = "--mlir-print-op-generic", "--mlir-print-local-scope"


def lines(text):
    return text.strip().splitlines()


def assert_prints_as_mlir_opt(text):
    assert lines(to_text(parse(text))) == lines(mlir_opt(text))


@pytest.mark.parametrize("path", PROGRAMS + shared_files("polygeist"))
def test_we_print_what_mlir_opt_prints(path):
    assert_prints_as_mlir_opt(path.read_text())


@pytest.mark.parametrize("path", PROGRAMS)
def test_the_generic_form_is_mlir_opts(path):
    text = path.read_text()
    ours = to_text(parse(text), generic=True, local_scope=True)
    assert re.sub(r"%(arg)?\d+", "%", ours).strip() == re.sub(
        r"%(arg)?\d+", "%", mlir_opt(text, GENERIC, LOCAL_SCOPE).strip()
    )


@pytest.mark.parametrize("flags", [(), (GENERIC,), ("--mlir-print-debuginfo",)])
@pytest.mark.parametrize("path", PROGRAMS)
def test_we_read_what_mlir_opt_prints(path, flags):
    text = path.read_text()
    assert to_text(parse(mlir_opt(text, *flags))) == to_text(parse(text))


@pytest.mark.parametrize("path", PROGRAMS)
def test_keeping_names_keeps_the_program(path):
    module = parse(path.read_text())
    assert to_text(parse(to_text(module, keep_names=True))) == to_text(module)


@pytest.mark.parametrize("path", PROGRAMS)
def test_line_ends_tabs_and_comments_make_no_difference(path):
    text = path.read_text()
    untidy = text.replace("  ", "\t").replace("\n", " // größer ✓\r\n").rstrip()
    assert to_text(parse(untidy)) == to_text(parse(text))


def random_expression(rng, depth, leaves):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice([*leaves, str(rng.choice([0, 1, 2, 3, 4, 8, -1, -4]))])
    operator = rng.choice(["+", "+", "-", "*", "mod", "floordiv", "ceildiv"])
    if operator in "+-":
        right = random_expression(rng, depth - 1, leaves)
    else:
        right = random_expression(rng, rng.choice([0, 0, 0, 1]), ["s0", "s1", "2", "4"])
    return f"({random_expression(rng, depth - 1, leaves)} {operator} {right})"


def ops_with(attributes):
    return "".join(f'"x.y"() {{a = {attribute}}} : () -> ()\n' for attribute in attributes)


def test_affine_expressions_are_simplified_as_mlir_simplifies_them():
    rng = random.Random(0)
    expressions = [random_expression(rng, 4, ["d0", "d1", "s0", "s1"]) for _ in range(1500)]
    assert_prints_as_mlir_opt(
        ops_with(f"affine_map<(d0, d1)[s0, s1] -> ({e})>" for e in expressions)
    )


@pytest.mark.parametrize(("type_", "width"), [("f16", 16), ("bf16", 16), ("f32", 32), ("f64", 64)])
def test_floats_are_rounded_and_printed_as_mlir_does(type_, width):
    rng = random.Random(0)
    literals = [f"0x{rng.getrandbits(width):X}" for _ in range(500)]
    literals += [
        f"{rng.uniform(-9, 9):.{rng.randint(1, 17)}f}e{rng.randint(-9, 18)}" for _ in range(500)
    ]
    literals += [
        f"{struct.unpack('f', struct.pack('I', bits))[0]:.17e}" for bits in (1, 0x7F7FFFFF)
    ]
    assert_prints_as_mlir_opt(ops_with(f"{literal} : {type_}" for literal in literals))


def test_names_are_kept_on_request_and_made_unique():
    module = parse("""
        func.func @f(%size: index) {
          %row, %column = affine.delinearize_index %size into (4) : index, index
          %7 = arith.constant 7 : index
          return
        }""")
    body = module.body.first.body
    body.insert(body.first.clone(), before=body.last)
    text = to_text(module, keep_names=True)
    assert "%row, %column = affine.delinearize_index %size" in text
    assert "%row_0, %column_1 = affine.delinearize_index %size" in text
    assert "%c7 = " in text


def test_an_op_inside_another_prints_with_its_functions_names_and_no_aliases():
    module = parse("func.func @f(%n: index) { affine.apply affine_map<(d) -> (d + 1)>(%n) return }")
    apply = module.body.first.body.first
    assert to_text(apply) == "%0 = affine.apply affine_map<(d0) -> (d0 + 1)>(%arg0)\n"


def test_aliases_inside_an_unknown_attribute_are_written_out():
    text = '#m = affine_map<(d) -> (d)>\n!t = f32\n"x.y"() {a = #x.z<#m, !t, "#m">} : () -> ()'
    assert '#x.z<affine_map<(d0) -> (d0)>, f32, "#m">' in to_text(parse(text))


def test_an_op_whose_custom_form_would_lose_an_attribute_prints_generically():
    text = """func.func @f(%tag: memref<i32>, %n: index) {
      affine.dma_wait %tag[], %n {urgent} : memref<i32>
      return
    }"""
    assert re.search(r'"affine.dma_wait".*urgent', to_text(parse(text)))
