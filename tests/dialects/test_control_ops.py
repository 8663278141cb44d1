"""What the affine and scf ops tell transformations, and how they are built."""

import pytest
from oracles import mlir_opt

from loopwright.dialects import affine, builtin, func, parse, scf, to_text, verify
from loopwright.dialects.base import all_effects, is_pure, is_speculatable
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.linear import Constraint, Linear


def read_function(body):
    arguments = "%n: index, %A: memref<?xf32>, %x: f32, %c: i1"
    return parse(f"func.func @f({arguments}) {{\n{body}\nreturn\n}}").body.first


def value_named(function, name):
    values = [value for op in function.walk() for value in op.results]
    values += [
        value for op in function.walk() for block in op.blocks() for value in block.arguments
    ]
    return next(value for value in values if value.name == name)


def test_built_ops_are_valid_and_give_back_their_forms():
    function = read_function("")
    n, memref, x, c = function.body.arguments
    size, zero = Linear.of(n), Linear.of(0)
    loop = Builder.before(function.body.last).add(
        affine.For.build([zero], [size, zero + 9], 2, [x])
    )
    inside, i = Builder(loop.body), Linear.of(loop.iv)
    load = inside.add(affine.Load.build(memref, [size - i % 4]))
    test = inside.add(affine.If.build([Constraint(i - 3, is_equality=True)]))
    Builder(test.then_block).add(affine.Store.build(load.result, memref, [i]))
    nest = inside.add(affine.Parallel.build([[zero], [i, size]], [[size], [i + 4]], [1, 2]))
    plain = inside.add(scf.For.build(n, n, inside.add(affine.Apply.build(i + 1)).result))
    choice = inside.add(scf.If.build(c))
    for block in (test.then_block, nest.body):
        Builder(block).add(affine.Yield.build())
    for block in (plain.body, choice.then_block):
        Builder(block).add(scf.Yield.build())
    inside.add(affine.Yield.build([load.result]))

    verify(function)
    assert (loop.lower, loop.upper, loop.step) == ([zero], [size, zero + 9], 2)
    assert (loop.inits, loop.yielded) == ((x,), (load.result,))
    assert load.subscripts == [size - i % 4]
    assert (load.map.dims, load.map.symbols) == (1, 1)
    assert test.constraints == [Constraint(i - 3, is_equality=True)]
    assert (nest.lowers, nest.steps) == ([[zero], [i, size]], [1, 2])
    assert "affine.parallel" in mlir_opt(to_text(function.parent))


@pytest.mark.parametrize(
    ("name", "is_dim", "is_symbol"),
    [
        ("n", True, True),
        ("loaded_outside", True, True),
        ("square", True, True),
        ("extent", True, True),
        ("i", True, False),
        ("shifted", True, False),
        ("carried", False, False),
        ("doubled", False, False),
        ("quotient", False, False),
        ("unknown", False, False),
        ("j", False, False),
        ("x", False, False),
    ],
)
def test_dims_and_symbols_follow_mlirs_rules(name, is_dim, is_symbol):
    function = read_function("""
        %loaded_outside = "x.load"() : () -> index
        affine.for %i = 0 to 4 iter_args(%carried = %n) -> index {
          %square = arith.muli %n, %n : index
          %extent = memref.dim %A, %carried : memref<?xf32>
          %shifted = affine.apply affine_map<(d) -> (d + 1)>(%i)
          %doubled = arith.addi %i, %i : index
          %quotient = arith.divsi %n, %n : index
          %unknown = "x.load"() : () -> index
          scf.for %j = %n to %n step %n { %here = "x.mark"() : () -> i1 }
          affine.yield %n : index
        }""")
    value, at = value_named(function, name), value_named(function, "here").op
    assert (affine.is_valid_dim(value, at), affine.is_valid_symbol(value, at)) == (
        is_dim,
        is_symbol,
    )


@pytest.mark.parametrize(
    ("op", "pure", "speculatable"),
    [
        ("affine.for %i = 0 to %n {}", True, True),
        ("affine.apply affine_map<(d) -> (d mod 4)>(%n)", True, True),
        ("affine.apply affine_map<()[s] -> (4 mod s)>()[%n]", True, False),
        ("scf.for %i = %n to %n step %n {}", True, False),
        ("scf.while : () -> () { scf.condition(%c) } do { scf.yield }", True, False),
        ("scf.if %c { affine.store %x, %A[0] : memref<?xf32> }", False, False),
        ('cf.assert %c, "no"', False, False),
        ('"x.y"() : () -> ()', False, False),
    ],
)
def test_ops_say_whether_they_may_be_removed_or_run_early(op, pure, speculatable):
    op = read_function(op).body.first
    assert (is_pure(op), is_speculatable(op)) == (pure, speculatable)


def test_a_loop_has_the_effects_of_its_body():
    function = read_function("affine.for %i = 0 to 4 { affine.load %A[%i] : memref<?xf32> }")
    assert all_effects(function.body.first) == [("read", value_named(function, "A"))]


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        ("affine.apply affine_map<(d) -> (d floordiv 2)>(%k)", [-4]),
        ("affine.apply affine_map<(d, e) -> (d + e + 7)>(%n, %k)", ["n"]),
        ("affine.apply affine_map<(d) -> (d + 1)>(%n)", None),
        ("affine.apply affine_map<(d) -> (d * 4611686018427387904)>(%k)", None),
        ("affine.min affine_map<(d) -> (d, 3)>(%k)", [-7]),
        ("affine.max affine_map<(d) -> (d, 3)>(%k)", [3]),
        ("affine.max affine_map<(d) -> (d, 3)>(%n)", None),
        ("affine.delinearize_index %k into (4) : index, index", [-2, 1]),
        ("affine.linearize_index [%k, %k] by (2, 10) : index", [-77]),
        ("builtin.unrealized_conversion_cast %x : f32 to f32", ["x"]),
    ],
)
def test_folding_gives_a_constant_or_an_operand(op, expected):
    folded = read_function(f"%k = arith.constant -7 : index\n{op}").body.first.next.fold()
    found = folded and [item.name if isinstance(item, Value) else item.value for item in folded]
    assert found == expected


def test_a_module_finds_its_symbols():
    module = parse("func.func private @g(f32)")
    assert isinstance(module, builtin.Module)
    assert isinstance(module.lookup("g"), func.Func)
    assert module.lookup("g").is_declaration
    assert module.lookup("h") is None
