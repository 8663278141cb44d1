import numpy as np
import pytest

import loopwright as lw
from loopwright.dialects import parse, to_text
from loopwright.dialects.base import MemoryAccess
from loopwright.optimizer.driver import prepare_to_run
from loopwright.transforms.annotations import IN_BOUNDS


def fill(shape="?", bound="%n", subscript="%i", attributes=""):
    return f"""
    func.func @f(%x: memref<{shape}xf32>, %n: index) {{
      %one = arith.constant 1.0 : f32
      affine.for %i = 0 to {bound} {{
        affine.store %one, %x[{subscript}] {attributes} : memref<{shape}xf32>
      }}
      return
    }}"""


def marks(text):
    module = parse(text)
    prepare_to_run(module, None)
    accesses = [op for op in module.walk() if isinstance(op, MemoryAccess)]
    return [IN_BOUNDS in op.attributes for op in accesses], to_text(module)


def test_a_nest_that_is_always_in_range_needs_no_test():
    proved, text = marks(fill("8", "8"))
    assert proved == [True]
    assert "affine.if" not in text


def test_a_nest_that_may_be_out_of_range_gets_a_checked_twin():
    assert marks(fill())[0] == [True, False]


def test_a_mark_in_the_input_is_not_believed():
    assert marks(fill("8", "9", attributes=f"{{{IN_BOUNDS}}}"))[0] == [False]


@pytest.mark.parametrize("optimize", [True, False])
def test_the_twin_runs_in_source_order_up_to_the_bad_access(optimize):
    values = np.zeros(300, np.float32)
    with pytest.raises(lw.ExecutionError, match=r":5:9: error: .*300"):
        lw.compile(fill(), optimize=optimize)(values, 301)
    assert values.all()


def test_a_size_that_overflows_the_test_does_not_pass_it():
    with pytest.raises(lw.ExecutionError):
        lw.compile(fill(subscript="%i * 4"))(np.zeros(8, np.float32), 2**62 + 1)


def test_an_access_that_never_runs_is_no_error():
    values = np.zeros(4, np.float32)
    lw.compile(fill(subscript="%i + 100"))(values, 0)
    assert not values.any()
