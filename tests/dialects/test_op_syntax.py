"""The ops of arith, math, memref and vector read and print as mlir-opt's do."""

import re
from pathlib import Path

import pytest
from oracles import mlir_opt

from loopwright.dialects import arith, math, memref, parse, to_text, vector
from loopwright.ir.attributes import UnitAttr
from loopwright.ir.types import F32

FOLDER = Path(__file__).parent / "programs"
GENERIC = "--mlir-print-op-generic"


def family_members():
    """A function with one of each elementwise op whose values all have the same type."""
    lines = []
    for name, cls in (arith.DIALECT.ops | math.DIALECT.ops).items():
        if hasattr(cls, "meanings") and name not in ("arith.addui_extended", "math.clampf"):
            operand, type_ = ("%x", "f32") if cls.operand_kind.accepts(F32) else ("%n", "i32")
            lines.append(f"{name} {', '.join([operand] * cls.shape.operands.start)} : {type_}")
    return "\n".join(["func.func @all(%x: f32, %n: i32) {", *lines, "return }"])


PROGRAMS = {name: (FOLDER / f"{name}.mlir").read_text() for name in ("arith", "memref", "vector")}
PROGRAMS["families"] = family_members()
each_program = pytest.mark.parametrize("text", PROGRAMS.values(), ids=PROGRAMS)


def without_names(text):
    return re.sub(r"%[\w#:-]+(, %[\w#:-]+)*", "%", text).strip()


def test_the_programs_use_every_op():
    used = {op.name for text in PROGRAMS.values() for op in parse(text).walk()}
    known = {name for dialect in (arith, math, memref, vector) for name in dialect.DIALECT.ops}
    assert known - used == set()


@each_program
@pytest.mark.parametrize("generic", [False, True], ids=["to custom", "to generic"])
def test_printing_keeps_the_meaning(text, generic):
    expected = mlir_opt(text)
    for spelling in (text, mlir_opt(text, GENERIC)):
        assert mlir_opt(to_text(parse(spelling), generic=generic)) == expected


@each_program
def test_ops_are_stored_as_their_generic_form(text):
    ours = to_text(parse(text), generic=True, local_scope=True)
    theirs = mlir_opt(text, GENERIC, "--mlir-print-local-scope")
    assert without_names(ours) == without_names(theirs)


@each_program
def test_ops_are_printed_as_mlir_opt_prints_them(text):
    theirs = mlir_opt(text, "--mlir-print-local-scope")
    assert without_names(to_text(parse(theirs), local_scope=True)) == without_names(theirs)


def test_equal_flags_give_equal_properties():
    spellings = ["fastmath<nsz,nnan>", "{fastmath = #arith.fastmath<nnan, nsz, nsz>}"]
    body = "".join(f"arith.negf %x {flags} : f32\n" for flags in spellings)
    first, second = parse(f"func.func @f(%x: f32) {{ {body} return }}").walk()[2:4]
    assert first.properties == second.properties
    assert first.fastmath == {"nnan", "nsz"}
    assert not second.attributes


@pytest.mark.parametrize("name", ["memref.mlir", "linalg.mlir"])
def test_mlir_opt_reads_an_attribute_on_any_op(name):
    module = parse((FOLDER / name).read_text())
    for op in module.walk()[1:]:
        op.attributes["mark"] = UnitAttr()
    assert mlir_opt(to_text(module), GENERIC).count("mark") == len(module.walk()) - 1
