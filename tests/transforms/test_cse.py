"""Each case is a function and the one that it must become."""

import pytest
from cleanup import Case

from loopwright.transforms.cse import cse


def loads_around(between, merged, memref="%A", runs=True):
    """Two loads of one element, with `between` between them."""
    load = f"affine.load {memref}[0] : memref<8xf32>"
    template = f"""
        %T = memref.alloc() : memref<8xf32>
        %first = {load}
        {between}
        SECOND
        affine.store %sum, %B[7] : memref<8xf32>"""
    before = template.replace("SECOND", f"%second = {load} %sum = arith.addf %first, %second : f32")
    after = template.replace("SECOND", "%sum = arith.addf %first, %first : f32")
    return Case(before, after if merged else None, runs)


CASES = {
    "a store to a local buffer does not part loads of an argument": loads_around(
        "affine.store %x, %T[0] : memref<8xf32>", merged=True
    ),
    "a store to an argument does not part loads of a local buffer": loads_around(
        "affine.store %x, %A[0] : memref<8xf32>", merged=True, memref="%T"
    ),
    "a store to another argument parts loads": loads_around(
        "affine.store %x, %B[0] : memref<8xf32>", merged=False
    ),
    "a store through a view parts loads": loads_around(
        """%V = memref.cast %T : memref<8xf32> to memref<?xf32>
        affine.store %x, %V[0] : memref<?xf32>""",
        merged=False,
        memref="%T",
    ),
    "a store to a buffer chosen at run time parts loads": loads_around(
        """%V = arith.select %c, %T, %B : memref<8xf32>
        affine.store %x, %V[0] : memref<8xf32>""",
        merged=False,
        memref="%T",
    ),
    "a store inside an if parts loads": loads_around(
        "scf.if %c { affine.store %x, %A[0] : memref<8xf32> }", merged=False
    ),
    "an unknown op parts loads": loads_around('"other.op"() : () -> ()', merged=False, runs=False),
    "a store behind many harmless ones still parts loads": loads_around(
        "affine.store %x, %A[0] : memref<8xf32>"
        + "".join(
            f"%T{i} = memref.alloca() : memref<f32> affine.store %x, %T{i}[] : memref<f32>"
            for i in range(100)
        ),
        merged=False,
    ),
    "a store later in a loop parts a load there from one before the loop": Case(
        """
        %first = affine.load %A[0] : memref<8xf32>
        affine.for %i = 0 to %n {
          %again = affine.load %A[0] : memref<8xf32>
          %sum = arith.subf %again, %x : f32
          %both = arith.addf %sum, %first : f32
          affine.store %both, %A[0] : memref<8xf32>
        }"""
    ),
    "a store in a later block parts a load there from one in the entry": Case(
        """
          %first = memref.load %A[%n] : memref<8xf32>
          cf.br ^loop(%c : i1)
        ^loop(%more: i1):
          %again = memref.load %A[%n] : memref<8xf32>
          %sum = arith.addf %again, %first : f32
          memref.store %sum, %A[%n] : memref<8xf32>
          %false = arith.constant false
          cf.cond_br %more, ^loop(%false : i1), ^exit
        ^exit:"""
    ),
    "an op gives way to one that dominates it, but not to one in a branch": Case(
        """
        scf.if %c {
          %a = arith.mulf %x, %x : f32
          affine.store %a, %A[0] : memref<8xf32>
        }
        %b = arith.mulf %x, %x : f32
        affine.for %i = 0 to %n {
          %d = arith.mulf %x, %x : f32
          %unused = arith.negf %x : f32
          %e = arith.addf %b, %d : f32
          affine.store %e, %B[%i] : memref<8xf32>
        }""",
        """
        scf.if %c {
          %a = arith.mulf %x, %x : f32
          affine.store %a, %A[0] : memref<8xf32>
        }
        %b = arith.mulf %x, %x : f32
        affine.for %i = 0 to %n {
          %e = arith.addf %b, %b : f32
          affine.store %e, %B[%i] : memref<8xf32>
        }""",
    ),
    "ops that differ in a flag, an attribute or the sign of zero stay apart": Case(
        """
        %zero = arith.constant 0.0 : f32
        %minus = arith.constant -0.0 : f32
        %a = arith.mulf %zero, %minus : f32
        %b = arith.mulf %zero, %minus fastmath<nnan> : f32
        %d = arith.mulf %zero, %minus {stage = 1} : f32
        %e = math.fma %a, %b, %d : f32
        affine.store %e, %A[0] : memref<8xf32>"""
    ),
    "allocations and unknown ops are never merged, nor is anything into an unknown region": Case(
        """
        %S = memref.alloc() : memref<8xf32>
        %T = memref.alloc() : memref<8xf32>
        %a = "other.op"() : () -> f32
        %b = "other.op"() : () -> f32
        %one = arith.constant 1 : index
        "other.scope"(%S, %T, %one) ({
          %again = arith.constant 1 : index
          "other.end"(%again) : (index) -> ()
        }) : (memref<8xf32>, memref<8xf32>, index) -> ()""",
        runs=False,
    ),
}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_cse(case):
    case.check(cse)
