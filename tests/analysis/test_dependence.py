import itertools
import random

import pytest
from nests import first_nest, nest_of

from loopwright.analysis.dependence import Distance, carried_dependences, dependences
from loopwright.analysis.domain import SET
from loopwright.dialects import parse


def copy(read, written, outer="0 to %n", inner="0 to %m", prefix="", source="%A", type_="!M"):
    return f"""{prefix}
    affine.for %i = {outer} {{
      affine.for %j = {inner} {{
        %v = affine.load {source}[{read}] : {type_}
        affine.store %v, %A[{written}] : !M
      }}
    }}"""


def summary(nest):
    return sorted((found.kind, found.vector) for found in dependences(nest))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (copy("%i - 1, %j + 1", "%i, %j"), [("flow", (1, -1))]),
        (copy("%i, %j + 2", "%i, %j"), [("anti", (0, 2))]),
        (copy("%i, %j", "%i, %j"), []),
        (copy("%i, %j * 2 + 1", "%i, %j * 2"), []),
        (copy("%i, %j + 1", "%i, %j", inner="0 to %m step 2"), []),
        (copy("%i, %j + 4", "%i, %j", inner="1 to %m step 2"), [("anti", (0, 4))]),
        (copy("%i, %j + symbol(%m)", "%i, %j"), []),
        (copy("%i, %j + 8", "%i, %j", inner="0 to min affine_map<()[s] -> (s, 8)>()[%m]"), []),
        (copy("%j, %i", "%i, %j", inner="0 to affine_map<(i) -> (i)>(%i)"), []),
        (copy("%i, %j mod 4 + 8", "%i, %j", inner="0 to 8"), []),
        (copy("%i, 20", "%i, %j floordiv 2", inner="0 to 8"), [("output", (0, 1))]),
        (copy("%i - 1, %j", "%i, %j", source="%B"), []),
    ],
)
def test_affine_dependences_are_exact(body, expected):
    assert summary(nest_of(body)) == expected


def test_a_condition_can_rule_a_dependence_out():
    body = """
    affine.for %i = 0 to 20 {
      affine.if affine_set<(i) : (i mod 2 == 0)>(%i) {
        %v = affine.load %x[%i + 1] : !R
        affine.store %v, %x[%i] : !R
      }
    }"""
    assert summary(nest_of(body)) == []
    assert summary(nest_of(body.replace("i mod 2 == 0", "i - 2 >= 0"))) == [("anti", (1,))]


def test_scf_loops_read_like_affine_ones():
    nest = nest_of("""
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    scf.for %i = %c3 to %n step %c1 {
      %back = arith.subi %i, %c3 : index
      %v = memref.load %x[%back] : !R
      memref.store %v, %x[%i] : !R
    }""")
    assert summary(nest) == [("flow", (3,))]


@pytest.mark.parametrize(
    ("view", "type_", "read", "expected"),
    [
        (
            "memref.subview %A[1, 2] [20, 20] [1, 1] : !M to",
            "memref<20x20xf64, strided<[24, 1], offset: 26>>",
            "%i, %j",
            [("anti", (1, 2))],
        ),
        (
            "memref.subview %A[12, 0] [12, 24] [1, 1] : !M to",
            "memref<12x24xf64, strided<[24, 1], offset: 288>>",
            "%i, %j",
            [],
        ),
        ("memref.cast %A : !M to", "memref<?x?xf64>", "%i, %j + 1", [("anti", (0, 1))]),
        (
            "memref.collapse_shape %A [[0, 1]] : !M into",
            "memref<576xf64>",
            "%i * 24 + %j + 25",
            [("anti", (1, 1))],
        ),
        (
            "memref.transpose %A (i, j) -> (j, i) : !M to",
            "memref<24x24xf64, strided<[1, 24]>>",
            "%j, %i + 1",
            [("anti", (1, 0))],
        ),
        (
            "memref.reinterpret_cast %A to offset: [48], sizes: [9, 9], strides: [24, 1] : !M to",
            "memref<9x9xf64, strided<[24, 1], offset: 48>>",
            "%i, %j",
            [("anti", (2, 0))],
        ),
    ],
)
def test_views_are_seen_through(view, type_, read, expected):
    body = copy(read, "%i, %j", "0 to 8", "0 to 8", f"%V = {view} {type_}", "%V", type_)
    assert summary(nest_of(body)) == expected


@pytest.mark.parametrize(
    "statement",
    [
        '"other.op"() : () -> ()',
        "memref.copy %x, %y : !R to !R",
        """%v = affine.load %x[%i] : !R
           %k = arith.fptosi %v : f64 to i32
           %at = arith.index_cast %k : i32 to index
           memref.store %v, %y[%at] : !R""",
        """%v = affine.load %x[%i] : !R
           %square = arith.muli %i, %i : index
           memref.store %v, %y[%square] : !R""",
    ],
)
def test_what_cannot_be_proved_is_a_dependence(statement):
    nest = nest_of(f"affine.for %i = 0 to %n {{ {statement} }}")
    found = list(carried_dependences(nest, nest.loop("i")))
    assert found
    assert not any(each.is_exact for each in found)


def test_unknown_ops_are_pure_only_on_the_users_word():
    body = 'affine.for %i = 0 to %n { "other.op"(%i) : (index) -> () }'
    assert summary(nest_of(body, pure_unknown_ops=True)) == []


@pytest.mark.parametrize(("passed", "is_dependent"), [("%a, %a", True), ("%a, %b", False)])
def test_arguments_are_disjoint_unless_a_caller_overlaps_them(passed, is_dependent):
    module = parse(f"""
    !R = memref<9xf32>
    func.func @f(%x: !R, %y: !R) {{
      affine.for %i = 0 to 8 {{
        %v = affine.load %x[%i] : !R
        affine.store %v, %y[%i + 1] : !R
      }}
      return
    }}
    func.func @middle(%x: !R, %y: !R) {{
      call @f(%x, %y) : (!R, !R) -> ()
      return
    }}
    func.func @main(%a: !R, %b: !R) {{
      call @middle({passed}) : (!R, !R) -> ()
      return
    }}""")
    assert bool(summary(first_nest(module))) == is_dependent


def test_a_carried_value_is_a_dependence():
    nest = nest_of("""
    %zero = arith.constant 0.0 : f64
    affine.for %i = 0 to %n {
      %sum = affine.for %j = 0 to %m iter_args(%part = %zero) -> f64 {
        %v = affine.load %A[%i, %j] : !M
        %next = arith.addf %part, %v : f64
        affine.yield %next : f64
      }
      affine.store %sum, %x[%i] : !R
    }""")
    assert list(carried_dependences(nest, nest.loop("j")))
    assert not list(carried_dependences(nest, nest.loop("i")))


def test_a_distance_that_varies_is_a_range():
    (found,) = dependences(nest_of(copy("%i, %j", "0, %j", outer="1 to %n")))
    assert found.distances == (Distance(1, None), Distance(0, 0))


def test_a_collision_is_two_real_iterations():
    (found,) = dependences(nest_of(copy("%i - 1, %j + 1", "%i, %j", outer="1 to %n")))
    source, target, parameters = (
        {v.name: n for v, n in part.items()} for part in found.collision()
    )
    assert (source, target, parameters) == ({"i": 1, "j": 1}, {"i": 2, "j": 0}, {"n": 3, "m": 2})


@pytest.mark.parametrize("seed", range(25))
def test_dependent_pairs_are_those_that_enumeration_finds(seed):
    draw = random.Random(seed)
    shapes = [
        "{i} * 2 + {j}",
        "({i} + {j}) mod 3",
        "{j} floordiv 2",
        "{i} + 1",
        "6 - {j}",
        "{j}",
        "2",
    ]
    read, written = (", ".join(draw.choices(shapes, k=2)) for _ in range(2))
    step = draw.choice([1, 2])
    nest = nest_of(
        copy(
            read.format(i="%i", j="%j"),
            written.format(i="%i", j="%j"),
            "0 to 5",
            f"affine_map<(i) -> (i)>(%i) to 7 step {step}",
        )
    )

    def element(subscripts, i, j):
        return eval(subscripts.format(i=i, j=j).replace("mod", "%").replace("floordiv", "//"))

    iterations = [(i, j) for i in range(5) for j in range(i, 7, step)]
    kinds = {"flow": (written, read), "anti": (read, written), "output": (written, written)}
    expected = {
        (kind, *first, *second)
        for first, second in itertools.combinations(iterations, 2)
        for kind, (earlier, later) in kinds.items()
        if element(earlier, *first) == element(later, *second)
    }
    actual = set()
    for found in dependences(nest):
        points = []
        found.pairs.wrap().foreach_point(points.append)
        actual |= {
            (found.kind, *(p.get_coordinate_val(SET, i).to_python() for i in range(4)))
            for p in points
        }
    assert actual == expected
