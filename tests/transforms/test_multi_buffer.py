import pytest
from nests import SIZES, arguments, function, outcome

from loopwright.analysis.alias import MemoryModel
from loopwright.dialects import memref, parse, to_text, verify
from loopwright.dialects.loops import ForLoop
from loopwright.transforms.multi_buffer import multi_buffer
from loopwright.transforms.refusal import ScheduleError

MEMORY = MemoryModel(disjoint_arguments=True)
ALLOCATE = "%t = memref.alloc() : !R\n"
HALF = "memref<12xf64, strided<[2], offset: 1>>"


def fill(size="24"):
    return f"""affine.for %j = 0 to {size} {{
      %a = affine.load %A[%i, %j] : !M
      affine.store %a, %t[%j] : !R
    }}\n"""


def use(size="24", at="%j"):
    return f"""affine.for %j = 0 to {size} {{
      %b = affine.load %t[{at}] : !R
      affine.store %b, %B[%j, %i] : !M
    }}\n"""


def loop(body):
    return f"affine.for %i = 1 to %n step 2 {{\n{body}}}\n"


def rewrite(module, count=3):
    first = next(op for op in module.walk() if isinstance(op, ForLoop))
    buffer = next(op.result for op in module.walk() if isinstance(op, memref.Allocation))
    multi_buffer(first, buffer, count, MEMORY)


@pytest.mark.parametrize(
    "body",
    [
        ALLOCATE + loop(fill() + use(at="23 - %j")) + "memref.dealloc %t : !R",
        ALLOCATE + loop(fill("%m") + use("%m")),
        ALLOCATE + loop(fill() + "memref.copy %t, %x : !R to !R"),
        ALLOCATE + loop("memref.copy %x, %t : !R to !R\n" + use(at="%j floordiv 2")),
        loop(ALLOCATE + fill() + use() + "memref.dealloc %t : !R"),
        loop("%t = memref.alloca() : !R\n" + fill() + use()),
        ALLOCATE
        + loop(f"""{fill()} %odd = memref.subview %t[1] [12] [2] : !R to {HALF}
        %b = affine.load %odd[5] : {HALF}
        affine.store %b, %x[%i] : !R"""),
    ],
)
def test_iterations_take_turns_with_the_copies(body):
    before, after = parse(function(body)), parse(function(body))
    rewrite(after)
    verify(after)
    assert to_text(after).index("memref<3x24xf64>") < to_text(after).index("affine.for")
    for sizes in SIZES:
        assert outcome(after, arguments(*sizes)) == outcome(before, arguments(*sizes))


def test_a_buffer_with_no_elements_is_refused():
    module = parse(function("%t = memref.alloc() : memref<0xf64>\n" + loop("")))
    with pytest.raises(ScheduleError, match="no elements"):
        rewrite(module)


def test_a_buffer_may_have_a_run_time_size():
    body = "%size = arith.constant 24 : index\n%t = memref.alloc(%size) : memref<?xf64>\n"
    body += loop(fill() + use()).replace("%t[%j] : !R", "%t[%j] : memref<?xf64>")
    before, after = parse(function(body)), parse(function(body))
    rewrite(after, 2)
    verify(after)
    assert "memref<2x?xf64>" in to_text(after)
    assert outcome(after, arguments(9, 0)) == outcome(before, arguments(9, 0))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (loop(use() + fill()), "from before its iteration"),
        (loop(fill("23") + use()), "from before its iteration"),
        (loop(fill("%m") + "memref.copy %t, %x : !R to !R"), "from before its iteration"),
        (
            loop(f"%c = arith.cmpi ult, %i, %m : index\nscf.if %c {{ {fill()} }}\n{use()}"),
            "from before its iteration",
        ),
        (loop(fill() + use()) + "memref.copy %t, %x : !R to !R", "also used outside the loop"),
        (loop(fill() + '"some.op"(%t) : (!R) -> ()'), "'some.op' needs the buffer as it is"),
        (loop(fill() + "memref.dealloc %t : !R"), "not freed where it is allocated"),
    ],
)
def test_a_buffer_that_is_more_than_a_stage_is_refused(body, cause):
    module = parse(function(ALLOCATE + body))
    before = to_text(module)
    with pytest.raises(ScheduleError, match=cause):
        rewrite(module)
    assert to_text(module) == before
