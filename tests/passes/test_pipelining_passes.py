import numpy as np
import pytest
from nests import SIZES, arguments, function, outcome
from oracles import mlir_opt

import loopwright as lw
from loopwright.cli.main import main
from loopwright.dialects import parse, scf, to_text

CONSTANTS = "".join(f"%c{n} = arith.constant {n} : index\n" for n in (0, 1, 2, 4, 24))
LINE = "memref<24xf64, strided<[1], offset: ?>>"


@pytest.fixture
def opt(tmp_path, capsys):
    def run(body, flag):
        """The output and the diagnostics, having checked that results stay."""
        text = function(CONSTANTS + body)
        (path := tmp_path / "in.mlir").write_text(text)
        assert main(["opt", str(path), "--remarks", flag]) == 0
        out, err = capsys.readouterr()
        for sizes in [*SIZES, (2, 3), (4, 4)]:
            assert outcome(parse(out), arguments(*sizes)) == outcome(parse(text), arguments(*sizes))
        return out, err

    return run


def loop(body, attributes="", step="%c1"):
    return f"scf.for %i = %c0 to %n step {step} {{\n{body}\n}} {attributes}\n"


def kernel_of(text):
    loops = (op for op in parse(text).lookup("f").body if isinstance(op, scf.For))
    return next(op for op in loops if "arith.subi" in getattr(op.upper_bound.op, "name", ""))


def is_untouched(out, body):
    return out.strip() == to_text(parse(function(CONSTANTS + body))).strip()


# Choosing stages

SQUARE = """%a = memref.load %x[%i] : !R
%b = arith.mulf %a, %a : f64
memref.store %b, %y[%i] : !R"""


def recurrence(distance):
    return f"""%a = memref.load %x[%i] : !R
    %j = arith.addi %i, %c{distance} : index
    memref.store %a, %x[%j] : !R"""


FILLS = {
    "copy": f"""%row = memref.subview %A[%i, 0] [1, 24] [1, 1] : !M to {LINE}
    memref.copy %row, %t : {LINE} to !R""",
    "loop": """scf.for %j = %c0 to %c24 step %c1 {
      %a = memref.load %A[%i, %j] : !M
      memref.store %a, %t[%j] : !R
    }""",
}
DRAIN = """
scf.for %j = %c0 to %c24 step %c1 {
  %b = memref.load %t[%j] : !R
  %old = memref.load %x[%j] : !R
  %new = arith.subf %b, %old : f64
  memref.store %new, %x[%j] : !R
}"""


@pytest.mark.parametrize("stages", [2, 3, 5])
def test_loads_run_first_and_as_far_ahead_as_the_stages_allow(opt, stages):
    out, err = opt(loop(SQUARE), f"--scf-pipeline=stages={stages}")
    assert f"pipelined in {stages} stages" in err
    kernel = kernel_of(out)
    names = [op.name for op in kernel.body.without_terminator()]
    assert names == ["arith.addi", "memref.load", "arith.mulf", "memref.store"]
    assert len(kernel.iter_args) == stages - 1


@pytest.mark.parametrize(("stages", "carried"), [(2, ["f64"]), (3, ["index", "f64"])])
def test_an_index_that_is_loaded_gets_a_stage_of_its_own_if_there_is_one(opt, stages, carried):
    body = """%P = memref.alloc() : memref<24xindex>\n""" + loop(
        """%p = memref.load %P[%i] : memref<24xindex>
        %a = memref.load %x[%p] : !R
        memref.store %a, %y[%i] : !R"""
    )
    out, _ = opt(body, f"--scf-pipeline=stages={stages}")
    assert len(kernel_of(out).iter_args) == len(carried)
    assert f"-> ({', '.join(carried)}) {{\n      %" in out


def test_a_recurrence_limits_how_far_its_load_goes_ahead(opt):
    _, err = opt(loop(recurrence(2)), "--scf-pipeline=stages=4")
    assert "pipelined in 2 stages" in err


def test_a_load_that_must_wait_does_not_hold_back_the_others(opt):
    body = """%a = memref.load %x[%i] : !R
    %sum = memref.load %y[%c0] : !R
    %next = arith.addf %sum, %a : f64
    memref.store %next, %y[%c0] : !R"""
    out, _ = opt(loop(body), "--scf-pipeline=stages=3")
    assert len(kernel_of(out).iter_args) == 2


@pytest.mark.parametrize("stages", [2, 3])
@pytest.mark.parametrize("fill", FILLS)
@pytest.mark.parametrize("place", ["outside", "inside"])
def test_a_staging_buffer_gets_a_copy_for_each_stage(opt, place, fill, stages):
    allocate, body = "%t = memref.alloca() : !R\n", FILLS[fill] + DRAIN
    text = allocate + loop(body, step="%c2") if place == "outside" else loop(allocate + body)
    out, err = opt(text, f"--scf-pipeline=stages={stages}")
    assert f"pipelined in {stages} stages, with {stages} copies of t" in err
    assert f"memref<{stages}x24xf64>" in out


@pytest.mark.parametrize("n", [0, 1, 7])
def test_guarded_views_are_valid_mlir_and_run_natively(opt, n):
    body = "%t = memref.alloc() : !R\n" + loop(FILLS["copy"] + DRAIN)
    out, _ = opt(body, "--scf-pipeline=stages=3")
    assert "ub.poison" in mlir_opt(out)
    expected, actual = arguments(n, 0), arguments(n, 0)
    outcome(parse(function(CONSTANTS + body)), expected)
    lw.compile(out, entry="f", threads=1)(*actual)
    np.testing.assert_array_equal(actual[3], expected[3])


def test_without_a_staging_buffer_the_inner_loop_is_pipelined(opt):
    inner = f"scf.for %j = %c0 to %m step %c1 {{ {SQUARE.replace('%i', '%j')} }}"
    _, err = opt(loop(inner), "--scf-pipeline")
    assert err.index("no load to move ahead") < err.index("pipelined in 2 stages")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (loop(recurrence(1)), "a value would be read before it is written"),
        (loop(SQUARE).replace("to %n", "to %c1"), "fewer iterations than stages"),
        (loop("%a = memref.load %x[%i] : !R"), "has no use in the loop"),
        (loop(SQUARE + "\n%t = memref.alloca(%i) : memref<?xf64>"), "until the loop goes round"),
    ],
)
def test_a_loop_that_is_left_alone_is_untouched_and_has_a_reason(opt, body, cause):
    out, err = opt(body, "--scf-pipeline")
    assert cause in err
    assert is_untouched(out, body)


@pytest.mark.parametrize("stages", ["1", "65", "many"])
def test_a_bad_number_of_stages_is_a_usage_error(capsys, stages):
    assert main(["opt", f"--scf-pipeline=stages={stages}"]) == 2
    assert "at least 2 and at most 64" in capsys.readouterr().err


# Stages in attributes

MARK = "{__test_pipelining_loop__}"


def at(stage, order):
    return f"{{__test_pipelining_stage__ = {stage}, __test_pipelining_op_order__ = {order}}}"


def copy(load, store, i="%i"):
    return f"%a = memref.load %x[{i}] {load} : !R\nmemref.store %a, %y[{i}] {store} : !R"


@pytest.mark.parametrize("options", ["", "=no-epilogue-peeling"])
def test_the_attributes_are_used_up(opt, options):
    body = "%unstaged = arith.constant 0 : index\n" + copy(at(0, 1), at(2, 0))
    out, _ = opt(loop(body, MARK), f"--test-scf-pipelining{options}")
    assert out.count("memref.load") == 3
    assert out.count("memref.store") == (1 if options else 3)
    assert "__test" not in out


def test_annotate_names_the_part_and_the_iteration(opt):
    out, _ = opt(loop(copy(at(0, 1), at(2, 0)), MARK), "--test-scf-pipelining=annotate")
    for number, part in (1, "prologue"), (0, "kernel"), (1, "epilogue"):
        assert f'iteration = {number} : i32, __test_pipelining_part = "{part}"' in out


def test_a_pipelined_loop_can_be_an_op_of_another(opt):
    marks = at(1, 0).replace("{", "{__test_pipelining_loop__, ")
    inner = f"scf.for %j = %c0 to %m step %c1 {{ {copy(at(0, 0), at(1, 1), '%j')} }} {marks}"
    body = f"%d = memref.load %A[%i, %i] {at(0, 1)} : !M\n{inner}\n"
    body += f"memref.store %d, %x[%i] {at(1, 2)} : !R"
    out, err = opt(loop(body, MARK), "--test-scf-pipelining")
    assert not err
    assert out.count("scf.for") == 3
    assert "__test" not in out


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (copy(at(1, 0), at(0, 1)), "operation scheduled before its operands"),
        (copy(at(0, 0), ""), "has no integer '__test_pipelining_op_order__'"),
        (copy(at('"first"', 0), at(1, 1)), "has no integer '__test_pipelining_stage__'"),
    ],
)
def test_wrong_stages_are_an_error_that_leaves_the_loop_and_the_exit_status(opt, body, message):
    out, err = opt(loop(body, MARK), "--test-scf-pipelining")
    assert "error: cannot pipeline this loop" in err
    assert message in err
    assert is_untouched(out, loop(body, MARK))
