import numpy as np
import pytest

from loopwright.backends.interpreter import interpret
from loopwright.backends.interpreter.machine import Machine
from loopwright.dialects import parse
from loopwright.ir.diagnostics import ExecutionError

# A[i + 1] = A[i] + 1 and a sum of the values stored, with the store `late` cycles after the load.
PROGRAM = """
func.func @f(%A: memref<8xindex>, %n: index, %go: i1) -> index {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = loopschedule.pipeline II = {ii} iter_args(%i = %c0, %s = %n) : (index, index) -> index {{
    %more = arith.cmpi ult, %i, %n : index
    loopschedule.register %more : i1
  }} do {{
    %0:3 = loopschedule.pipeline.stage start = 0 {{
      %a = memref.load %A[%i] : memref<8xindex>
      %next = arith.addi %i, %c1 : index
      loopschedule.register %a, %next, {third} : index, index, index
    }} : index, index, index
    %1 = loopschedule.pipeline.stage start = {late} when %go {{
      %b = arith.addi %0#0, %c1 : index
      memref.store %b, %A[%0#1] : memref<8xindex>
      %sum = arith.addi %s, %b : index
      loopschedule.register %sum : index
    }} : index
    loopschedule.terminator iter_args(%0#1, %1), results(%1) : (index, index) -> index
  }}
  return %r : index
}}"""


def run(ii, late, n=4, go=True, third="%i"):
    array, machine = np.zeros(8, np.int64), Machine()
    module = parse(PROGRAM.format(ii=ii, late=late, third=third))
    (total,) = interpret(module, "f", [array, n, go], machine)
    return list(array[:5]), total, machine.cycles


def test_iterations_that_are_far_enough_apart_run_as_if_in_order():
    assert run(ii=3, late=2) == ([0, 1, 2, 3, 4], 14, 12)


def test_within_a_cycle_the_older_iteration_goes_first():
    assert run(ii=2, late=2) == ([0, 1, 2, 3, 4], 14, 9)


def test_iterations_really_overlap():
    assert run(ii=1, late=2) == ([0, 1, 1, 1, 1], 8, 6)


def test_idle_cycles_are_counted_but_cost_no_time():
    assert run(ii=10**12, late=1)[2] == 3 * 10**12 + 2


def test_a_stage_is_skipped_when_its_condition_is_false():
    assert run(ii=2, late=1, go=False)[0] == [0] * 5


def test_a_pipeline_that_never_starts_gives_its_first_values():
    assert run(ii=2, late=1, n=0) == ([0] * 5, 0, 1)


def test_an_iter_arg_cannot_be_read_before_it_is_made():
    with pytest.raises(ExecutionError, match="iter_arg #1 is read before the stage that makes it"):
        run(ii=1, late=2, third="%s")


def test_a_pipeline_needs_an_interval():
    with pytest.raises(ExecutionError, match="cannot run with an II of 0"):
        run(ii=0, late=1)
