"""Bad input gets an error that says where and why, and never another exception."""

import pytest

from loopwright.dialects import parse, read, to_text
from loopwright.ir.diagnostics import ParseError, Source, VerifyError
from loopwright.syntax.affine_parser import MAX_EXPRESSION_HEIGHT
from loopwright.syntax.lexer import MAX_NESTING


def function(body):
    return f"func.func @f(%n: index, %x: f32, %c: i1, %A: memref<?xf32>) {{\n{body}\nreturn\n}}"


def attribute(text):
    return f'"x.y"() {{a = {text}}} : () -> ()'


def assert_refused_at_mark(kind, marked, message):
    """`marked` has a ▶ where the error should point."""
    with pytest.raises(kind) as caught:
        parse(marked.replace("▶", ""))
    assert message in str(caught.value)
    assert caught.value.diagnostic.location.offset == marked.index("▶")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (function("arith.negf ▶%y : f32"), "use of undeclared SSA value name '%y'"),
        (function("arith.negf ▶%x : f64"), "'f64' vs 'f32'"),
        (function("▶%x = arith.constant 1 : i8"), "redefinition of SSA value '%x'"),
        (function("▶%a, %b = arith.constant 1 : i8"), "defines 1 results, but 2 are named"),
        (function("cf.br ▶^nowhere\n^next:"), "undefined block '^nowhere'"),
        (function("▶linalg.fill ins(%x : f32)"), "mlir-opt --mlir-print-op-generic"),
        (function("%y = ▶addf %x, %x : f32"), "write 'arith.addf'"),
        ("▶func @f() {}", "write 'func.func'"),
        (function("%y = ▶constant 0 : index"), "write 'arith.constant'"),
        (function("%y = ▶std.load %A[%n] : memref<?xf32>"), "write 'memref.load'"),
        (function("%y = ▶divi_signed %n, %n : index"), "write 'arith.divsi'"),
        (function("▶loop.for %i = %n to %n step %n {}"), "write 'scf.for'"),
        (attribute("memref<4xf32, ▶offset: 0, strides: [1]>"), "is written 'strided<"),
        (function("affine.load %A[%n ▶* %n] : memref<?xf32>"), "non-affine expression"),
        (
            function(
                "affine.for %i = 0 to 4 { affine.load %A[%i] : memref<?xf32> }\n"
                "affine.load %A[▶%i] : memref<?xf32>"
            ),
            "undeclared SSA value name '%i'",
        ),
        (function("affine.for %i = 0 to ▶affine_map<() -> (1, 2)>() {}"), "the 'min' prefix"),
        ("func.func @f() {▶", "but the input ends here"),
        (attribute('▶"open'), "no closing quote"),
        (attribute("▶#missing"), "undefined symbol alias id 'missing'"),
        (attribute("▶256 : i8"), "out of range for 'i8'"),
        (attribute("▶1 : f32"), "needs a decimal point"),
        (attribute("1, ▶a = 2"), "duplicate key 'a'"),
        (attribute("dense<▶[1, 2]> : tensor<3xi8>"), "needs 3 elements here, not 2"),
        (attribute("▶memref<4xf32, strided<[1, 1]>>"), "the layout has rank 2"),
        (attribute("memref<▶" + "1x" * 33 + "f32>"), "the limit of 32 axes"),
        (function('%z = "x.y"() : () -> i0\ncf.switch %z : i0, [default: ^a, ▶0: ^a]'), "no bits"),
        (attribute("▶vector<?xf32>"), "positive constant sizes"),
        (attribute("#x.y<(▶]>"), "expected ')'"),
        (attribute("▶" + "9" * 5000), "longer than the limit"),
    ],
)
def test_a_syntax_error_names_its_place_and_cause(text, message):
    assert_refused_at_mark(ParseError, text, message)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("▶arith.negf %y : f32\n%y = arith.negf %x : f32", "operand #0 does not dominate this use"),
        (
            "%i = ▶scf.for %j = %i to %n step %n iter_args(%k = %n) -> index "
            "{ scf.yield %k : index }",
            "does not dominate",
        ),
        ("▶scf.for %i = %i to %n step %n {}", "does not dominate"),
        (
            "cf.cond_br %c, ^a, ^b\n^a: %y = arith.negf %x : f32\ncf.br ^b\n"
            "^b: ▶arith.negf %y : f32",
            "does not dominate",
        ),
        ("▶return", "must be the last operation"),
        ("▶arith.negf %x : f32\n^next:", "no terminator"),
        ("▶cf.br ^next(%x : f32)\n^next(%y: f64):", "must have types (f64), not (f32)"),
        ("▶return %x : f32\n^next:", "the results of @f must have types ()"),
        ("module { ▶arith.negf %x : f32 }", "using value defined outside the region"),
        ("▶call @g() : () -> ()", "'g' does not reference a valid function"),
        ("▶call @f() : () -> ()", "uses @f as '() -> ()'"),
        ("module { func.func private @g() ▶func.func private @g() }", "redefinition of symbol"),
        ("module { ▶func.func @g() }", "cannot have public visibility"),
        ("▶scf.if %c -> f32 { scf.yield %x : f32 }", "must have an else block"),
        ("scf.if %c { ▶scf.yield %x : f32 }", "must have types (), not (f32)"),
        ("▶affine.for %i = 0 to 4 { scf.yield }", "to end with 'affine.yield'"),
        ("▶affine.for %i = 0 to 4 step 0 {}", "positive step"),
        ("▶affine.load %A[0, 0] : memref<?xf32>", "2 subscripts for a memref of rank 1"),
        ("affine.for %i = 0 to 4 { ▶affine.for %j = 0 to %i {} }", "used as a symbol: %i"),
        (
            "scf.for %i = %n to %n step %n { ▶affine.load %A[%i] : memref<?xf32> }",
            "used as a dimension id: %i",
        ),
        ('▶"affine.load"(%A, %n) : (memref<?xf32>, index) -> f32', "requires attribute 'map'"),
        ('▶"affine.load"(%A) <{map = 1}> : (memref<?xf32>) -> f32', "wrong kind of value"),
        ('▶"scf.if"(%c) : (i1) -> ()', "requires 2 regions, but has 0"),
    ],
)
def test_a_broken_rule_names_its_op(body, message):
    assert_refused_at_mark(VerifyError, function(body), message)


def test_an_error_shows_the_line_and_a_caret():
    with pytest.raises(ParseError) as caught:
        parse("func.func @f() {\n  return %y : i32\n}", "f.mlir")
    assert str(caught.value).splitlines() == [
        "f.mlir:2:10: error: use of undeclared SSA value name '%y'",
        "  return %y : i32",
        "         ^",
    ]


def test_part_of_a_source_is_read_with_the_wholes_line_numbers():
    text = "nonsense\n// -----\nmodule {\n// -----\n}"
    with pytest.raises(ParseError, match="<input>:3:9: error: expected an operation"):
        read(Source(text), text.index("module"), text.rindex("//"))


@pytest.mark.parametrize(
    "text",
    ['"x.y"() : () -> ()', "func.func private @f(!x.t)", "module attributes {x.a = #x.b} {}"],
)
def test_an_unregistered_dialect_needs_permission(text):
    parse(text)
    with pytest.raises(ParseError, match="--allow-unregistered-dialect"):
        parse(text, allow_unregistered=False)


def test_an_op_of_another_upstream_dialect_needs_no_permission():
    text = '%0 = "tensor.empty"() : () -> tensor<f32>'
    assert text in to_text(parse(text, allow_unregistered=False))


def loops(depth, inside=""):
    return function(
        "".join(f"affine.for %i{i} = 0 to 2 {{" for i in range(depth)) + inside + "}" * depth
    )


def aliases(count, step):
    return "#a0 = 1\n" + "".join(f"#a{i + 1} = {step.format(f'#a{i}')}\n" for i in range(count))


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(loops(10_000), id="loops"),
        pytest.param(attribute("[" * 10_000), id="arrays"),
        pytest.param(attribute("{a = " * 10_000), id="dictionaries"),
        pytest.param(attribute("tuple<" * 10_000), id="types"),
        pytest.param(attribute("affine_map<(d) -> " + "(" * 10_000), id="parentheses"),
        pytest.param(attribute("affine_map<(d) -> (" + "-" * 10_000), id="negations"),
        pytest.param(attribute("affine_map<(d, e) -> (" + "d + e + " * 10_000), id="sum"),
        pytest.param(aliases(10_000, "[{0}]"), id="chain of aliases"),
        pytest.param(aliases(50, "[{0}, {0}]"), id="doubling aliases"),
        pytest.param(aliases(50, "#x.y<{0}, {0}>"), id="doubling opaque aliases"),
    ],
)
def test_input_past_a_limit_is_refused(text):
    with pytest.raises(ParseError, match="the limit of"):
        parse(text)


def test_input_at_the_limits_can_be_cloned_and_printed():
    subscript = "%i0" + " + %i1 + %i0" * (MAX_EXPRESSION_HEIGHT // 2)
    module = parse(loops(MAX_NESTING - 2, f"affine.load %A[{subscript}] : memref<?xf32>"))
    assert subscript in to_text(module.clone(), keep_names=True)


def test_long_chains_of_values_and_blocks_need_no_deep_stack():
    adds = "".join(f"%v{i + 1} = arith.addi %v{i}, %n : index\n" for i in range(3000))
    loop = f"affine.for %i = 0 to 2 {{ {adds} affine.load %A[symbol(%v3000)] : memref<?xf32> }}\n"
    blocks = "".join(f"cf.br ^b{i}\n^b{i}:\n" for i in range(3000))
    module = parse(function("%v0 = arith.constant 0 : index\n" + loop + blocks))
    assert len(module.body.first.regions[0].blocks) == 3001


def test_a_linalg_op_is_met_with_the_pass_that_lowers_it():
    with pytest.raises(ParseError, match="--convert-linalg-to-affine-loops"):
        parse("linalg.matmul ins(%a, %b : f32, f32)")
