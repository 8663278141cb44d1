"""How loops nest, and which of them a value depends on."""

import pytest
from nests import function

from loopwright.analysis.queries import (
    invariant_loops,
    loops_by_depth,
    perfect_nest,
    tileable_bands,
)
from loopwright.dialects import parse

FUNCTION = parse(
    function("""
    affine.for %i = 0 to %n {
      affine.for %j = 0 to %m {
        %loaded = affine.load %x[0] : !R
        %r = affine.for %k = 0 to %n iter_args(%carried = %loaded) -> f64 {
          %sum = affine.apply affine_map<(i, k) -> (i + k)>(%i, %k)
          %fixed = arith.addi %n, %m : index
          %square = arith.mulf %loaded, %loaded : f64
          %next = arith.addf %carried, %carried : f64
          affine.yield %next : f64
        }
      }
    }
    affine.if affine_set<()[n] : (n >= 1)>()[%n] {
      scf.for %l = %n to %m step %n {
      }
    }""")
).lookup("f")


def names(loops):
    return "".join(loop.iv.name for loop in loops)


def test_loops_are_listed_by_depth_through_conditions():
    assert [*map(names, loops_by_depth(FUNCTION))] == ["il", "j", "k"]


def test_a_perfect_nest_ends_at_a_body_with_another_op():
    assert [*map(names, tileable_bands(FUNCTION))] == ["ij", "l"]
    assert names(perfect_nest(loops_by_depth(FUNCTION)[1][0])) == "j"


@pytest.mark.parametrize(
    ("name", "loops"), [("sum", "j"), ("fixed", "ijk"), ("square", "k"), ("next", "")]
)
def test_a_value_is_invariant_in_the_loops_that_it_does_not_depend_on(name, loops):
    (value,) = (v for op in FUNCTION.walk() for v in op.results if v.name == name)
    assert names(invariant_loops(value)) == loops
