import pytest
from pipelines import function

from loopwright.dialects import parse
from loopwright.dialects.loopschedule import Pipeline
from loopwright.ir.diagnostics import LoopwrightError
from loopwright.targets.operators import parse_library
from loopwright.transforms.loopschedule.verify import verify_pipeline

# s = s * A[i] + k; B[i] = s. The product is still in flight when its stage hands it on.
TEMPLATE = """
%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
%yes = arith.constant true
%even = memref.subview %A[0] [40] [2] {{loopwright.bank = 0}} : !R to memref<40xi32, strided<[2]>>
%odd = memref.subview %A[1] [40] [2] {{loopwright.bank = 1}}
  : !R to memref<40xi32, strided<[2], offset: 1>>
loopschedule.pipeline II = {ii} iter_args(%i = %c0, %s = %k) : (index, i32) -> () {{
  %more = arith.cmpi ult, %i, %n : index
  loopschedule.register %more : i1
}} do {{
  %0:2 = loopschedule.pipeline.stage start = {load} {{
    %a = memref.load {source}
    %next = arith.addi %i, %c1 : index
    loopschedule.register %a, %next : i32, index
  }} : i32, index
  %1 = loopschedule.pipeline.stage start = {multiply} {{
    %p = scf.if %yes -> i32 {{
      %m = arith.muli %s, %0#0 : i32
      scf.yield %m : i32
    }} else {{
      scf.yield %k : i32
    }}
    loopschedule.register %p : i32
  }} : i32
  %2 = loopschedule.pipeline.stage start = {add} {{
    %sum = arith.addi %1, %k : i32
    memref.store %sum, {target}
    {extra}
    loopschedule.register %sum : i32
  }} : i32
  loopschedule.terminator iter_args(%0#1, %2), results() : (index, i32) -> ()
}}"""
GOOD = {"ii": 3, "load": 0, "multiply": 1, "add": 4, "extra": ""}
A, B = "%A[%i] : !R", "%B[%i] : !R"
EVEN = "%even[%i] : memref<40xi32, strided<[2]>>"
ODD = "%odd[%i] : memref<40xi32, strided<[2], offset: 1>>"
SAME_SLOT = {"ii": 4}  # the load and the store then meet


def check(toml="", source=A, target=B, **changes):
    module = parse(function(TEMPLATE.format(source=source, target=target, **GOOD | changes)))
    (pipeline,) = (op for op in module.walk() if isinstance(op, Pipeline))
    verify_pipeline(pipeline, parse_library(toml))
    return pipeline


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"target": A},
        {**SAME_SLOT, "target": A, "toml": "ports = 2"},
        {**SAME_SLOT, "source": EVEN, "target": ODD},
        {"toml": "clock_period = 4\n[operators]\naddi.delay = 2\nmuli.incoming_delay = 2"},
    ],
)
def test_a_pipeline_that_the_hardware_can_keep_passes(changes):
    assert check(**changes).ii >= 3


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ii": 0}, "Invalid initiation interval"),
        ({"ii": 2}, "dependence from addi to muli"),
        ({"add": 3}, "dependence from muli to addi"),
        ({"toml": "operators.load.latency = 2"}, "dependence from load %A to muli"),
        ({"load": 4, "multiply": 5, "add": 8}, "dependence from addi to loop test"),
        ({**SAME_SLOT, "target": A}, "'port of %A' is oversubscribed"),
        ({**SAME_SLOT, "target": ODD}, "'port of %A, bank 1' is oversubscribed"),
        ({**SAME_SLOT, "toml": "operators.addi.limit = 1"}, "'addi' is oversubscribed"),
        (
            {"toml": "clock_period = 4\n[operators]\naddi.delay = 2\nmuli.incoming_delay = 3"},
            "muli ends at 5, past the clock period of 4",
        ),
        ({"extra": "memref.copy %A, %B : !R to !R"}, "'memref.copy' op is not in the operator"),
    ],
)
def test_each_broken_rule_is_named(changes, message):
    with pytest.raises(LoopwrightError, match=message):
        check(**changes)
