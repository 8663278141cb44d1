import pytest
from oracles import circt_generic

from loopwright.dialects import parse, to_text
from loopwright.ir.diagnostics import LoopwrightError

PIPELINE = """\
module {
  func.func @f(%arg0: memref<4xi32>, %arg1: index, %arg2: i32, %arg3: i1) -> i32 {
    %0 = loopschedule.pipeline II = 2 trip_count = 4 iter_args(%arg4 = %arg1) : (index) -> i32 {
      %1 = arith.cmpi ult, %arg4, %arg1 : index
      loopschedule.register %1 : i1
    } do {
      %1:2 = loopschedule.pipeline.stage start = 0 {
        %2 = memref.load %arg0[%arg4] : memref<4xi32>
        loopschedule.register %arg4, %2 : index, i32
      } : index, i32
      loopschedule.pipeline.stage start = 3 when %arg3 {
        memref.store %arg2, %arg0[%1#0] : memref<4xi32>
        loopschedule.register
      } {note}
      loopschedule.terminator iter_args(%1#0), results(%1#1) : (index) -> i32
    }
    return %0 : i32
  }
}
"""


def test_a_pipeline_prints_as_it_was_written_even_by_way_of_the_generic_form():
    assert to_text(parse(to_text(parse(PIPELINE), generic=True))) == PIPELINE


def test_circt_agrees_on_the_generic_form():
    assert circt_generic(PIPELINE).strip() == to_text(parse(PIPELINE), generic=True).strip()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "%1 = arith.cmpi",
            "%x = arith.muli %arg4, %arg4 : index %1 = arith.cmpi",
            "combinational body, found .* = .arith.muli",
        ),
        ("register %1 : i1", "register %1, %1 : i1, i1", "a single result, found 'i1', 'i1'"),
        ("register %1 : i1", "register %arg2 : i32", "an i1 result, found 'i32'"),
        ("} {note}", "} arith.constant 1 : i8", "stages may only contain"),
        ("start = 3", "start = 0", r"must be after previous 'start' \(0\)"),
        ("start = 0", "start = -1", "must be non-negative"),
        ("%arg4, %2 : index, i32", "%arg4 : index", r"operand types \('index'\) must match"),
        ("iter_args(%1#0)", "iter_args(%arg4)", "'iter_args' must be defined by"),
        ("results(%1#1)", "results(%arg2)", "'results' must be defined by"),
        ("results(%1#1) : (index) -> i32", "results() : (index) -> ()", "'results' types"),
    ],
)
def test_a_malformed_pipeline_is_refused(old, new, message):
    with pytest.raises(LoopwrightError, match=message):
        parse(PIPELINE.replace(old, new))
