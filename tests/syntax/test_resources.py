"""Constants that MLIR writes as bytes: resources at the end of a file, and packed bits."""

import pytest
from agreement import Both
from oracles import mlir_opt

from loopwright.dialects import parse, to_text
from loopwright.ir.diagnostics import ParseError

SECTION = '{-# dialect_resources: {builtin: {w: "0x040000000000803F00000040"}} #-}\n'


def lookup(type_, size, contents):
    table = f"memref<{size}x{type_}>"
    return f"""
    memref.global "private" constant @table : {table} = {contents}
    func.func @f(%i: index) -> {type_} {{
      %table = memref.get_global @table : {table}
      %x = memref.load %table[%i] : {table}
      return %x : {type_}
    }}
    """


WEIGHTS = lookup("f32", 2, "dense_resource<w>")
CONSTANTS = """
%a = arith.constant dense_resource<w> : tensor<2xf32>
%b = arith.constant dense_resource<__elided__> : tensor<9xf32>
"""


@pytest.mark.parametrize("generic", [False, True])
@pytest.mark.parametrize("text", [WEIGHTS + SECTION, SECTION + WEIGHTS, CONSTANTS + SECTION])
def test_resources_survive_a_round_trip(text, generic):
    assert mlir_opt(to_text(parse(text), generic=generic)) == mlir_opt(text)


def test_a_resource_gives_a_global_its_values():
    assert [Both(WEIGHTS + SECTION)(i) for i in (0, 1)] == [[1.0], [2.0]]


@pytest.mark.parametrize(("data", "bits"), [("0x0502", "1010000001"), ("0xFF", "1" * 10)])
def test_booleans_are_packed_from_the_lowest_bit(data, bits):
    text = lookup("i1", 10, f'dense<"{data}">')
    table = Both(text)
    assert [table(i) for i in range(10)] == [[int(bit)] for bit in bits]
    assert mlir_opt(to_text(parse(text))) == mlir_opt(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lookup("f32", 3, "dense_resource<w>") + SECTION, "not of the size"),
        (WEIGHTS + SECTION.replace("0x04", "0xZZ"), "expected hexadecimal data"),
        (WEIGHTS + SECTION[:-5], "the input ends here"),
        ("{-# external_resources: {} #-}", "other resources are not supported"),
        ('"a.b"() {c = #a.d<dense_resource<w>>} : () -> ()' + SECTION, "unknown attribute"),
    ],
)
def test_a_resource_that_cannot_be_kept_is_refused(text, message):
    with pytest.raises(ParseError, match=message):
        parse(text)
