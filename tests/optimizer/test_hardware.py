import random
from pathlib import Path

import numpy as np
import pytest
import random_programs
from circuits import Simulated
from nests import outcome
from oracles import mlir_opt, shared_files
from pipelines import run as convert

from loopwright.api.hardware import Hardware
from loopwright.api.samples.data import complete_arguments
from loopwright.backends.calling import find_entry
from loopwright.backends.interpreter import interpret
from loopwright.backends.interpreter.machine import Machine
from loopwright.cli.main import main
from loopwright.dialects import parse, to_text
from loopwright.ir.diagnostics import ExecutionError, LoopwrightError
from loopwright.optimizer.driver import Options, optimize
from loopwright.targets.fpga import Fpga
from loopwright.targets.operators import parse_library

EXAMPLES = Path(__file__).parents[2] / "examples"


def nest(loops, target, first, second, shapes, element="f32"):
    """`target += first * second` in `loops`, such as {"i": "0 to 8"}. Operands are like A[%i]."""
    kind = element[0]
    types = {name: f"memref<{shape}x{element}>" for name, shape in shapes.items()}
    head = ", ".join(f"%{name}: {type_}" for name, type_ in types.items())
    target, first, second = (f"%{each} : {types[each[0]]}" for each in (target, first, second))
    return f"""func.func @f({head}) {{
      {"".join(f"affine.for %{name} = {range_} {{ " for name, range_ in loops.items())}
        %a = affine.load {first}
        %b = affine.load {second}
        %c = affine.load {target}
        %product = arith.mul{kind} %a, %b : {element}
        %sum = arith.add{kind} %c, %product : {element}
        affine.store %sum, {target}
      {"}" * len(loops)}
      return
    }}"""


def product(m, n, k, order="ijk", element="f32"):
    extents = {"i": m, "j": n, "k": k}
    loops = {name: f"0 to {extents[name]}" for name in order}
    shapes = {"A": f"{m}x{k}", "B": f"{k}x{n}", "C": f"{m}x{n}"}
    return nest(loops, "C[%i, %j]", "A[%i, %k]", "B[%k, %j]", shapes, element)


def designed(text, multipliers):
    module = parse(text)
    remarks = optimize(module, Options(fpga=Fpga(multipliers)))
    return to_text(module), "\n".join(remark.message for remark in remarks)


def check_results(text, multipliers):
    """The design gives the source's bits, as printed and once pipelined. Returns those cycles."""
    source, result = parse(text), parse(designed(text, multipliers)[0])
    function = find_entry(source)

    def arguments():
        return complete_arguments(source, function, {})

    expected = outcome(source, arguments(), function.symbol)
    assert outcome(result, arguments(), function.symbol) == expected, text
    convert(result)
    machine, values = Machine(), arguments()
    returned = interpret(result, function.symbol, values, machine)
    assert [np.asarray(value).tobytes() for value in (*returned, *values)] == expected, text
    return machine.cycles


def cost(text, multipliers, library="", **options):
    fpga = Fpga(multipliers, parse_library(library))
    return Hardware(find_entry(parse(text)), {}, fpga, **options).cost


def multipliers_of(circuit):
    return sum(count for kind, count in circuit.operators.items() if kind.startswith("mul"))


# Cycles


@pytest.mark.parametrize("order", ["ijk", "kji"])
def test_a_large_product_keeps_64_multipliers_busy(order):
    circuit = cost(product(200, 220, 240, order), 64)
    assert 165_000 <= circuit.cycles <= 170_000
    assert circuit.operators == {"mulf f32": 64, "addf f32": 64}


def test_a_product_of_prime_sizes_keeps_its_multipliers_busy():
    assert cost(product(97, 101, 103, "ikj"), 16).cycles < 97 * 101 * 103 / 16 / 0.9


@pytest.mark.parametrize("element", ["f32", "i32"])
@pytest.mark.parametrize(
    ("name", "multipliers", "outputs"), [("taps", 32, 1024), ("blur", 9, 4096)]
)
def test_a_filter_gives_an_output_a_cycle(name, multipliers, outputs, element):
    text = (EXAMPLES / f"{name}.mlir").read_text()
    if element == "i32":
        for old, new in ("f32", "i32"), ("0.0", "0"), ("mulf", "muli"), ("addf", "addi"):
            text = text.replace(old, new)
    circuit = cost(text, multipliers)
    assert outputs <= circuit.cycles <= outputs + 200  # the rest fills the pipeline
    assert multipliers_of(circuit) == multipliers


def test_the_interpreter_counts_the_cycles_of_a_design():
    assert 16**3 / 8 <= check_results(product(16, 16, 16), 8) <= 16**3 / 8 + 60


def test_rows_of_a_recursive_filter_are_interleaved():
    text = """func.func @f(%x: memref<24x20xf32>, %y: memref<24x20xf32>, %decay: f32) {
      affine.for %i = 0 to 24 {
        %last = affine.for %j = 0 to 20 iter_args(%state = %decay) -> f32 {
          %sample = affine.load %x[%i, %j] : memref<24x20xf32>
          %kept = arith.mulf %state, %decay : f32
          %next = arith.addf %kept, %sample : f32
          affine.store %next, %y[%i, %j] : memref<24x20xf32>
          affine.yield %next : f32
        }
      }
      return
    }"""
    assert check_results(text, 1) < 24 * 20 * 1.3  # alone, a row takes 8 cycles a step


def causal_filter(samples):
    """Its first outputs lack some of their taps."""
    return f"""func.func @f(%x: memref<{samples}xf32>, %h: memref<4xf32>, %y: memref<64xf32>) {{
      %zero = arith.constant 0.0 : f32
      affine.for %i = 0 to 64 {{
        %sum = affine.for %k = 0 to 4 iter_args(%partial = %zero) -> f32 {{
          %next = affine.if affine_set<(i, k) : (i - k >= 0)>(%i, %k) -> f32 {{
            %sample = affine.load %x[%i - %k] : memref<{samples}xf32>
            %tap = affine.load %h[%k] : memref<4xf32>
            %product = arith.mulf %tap, %sample : f32
            %more = arith.addf %partial, %product : f32
            affine.yield %more : f32
          }} else {{
            affine.yield %partial : f32
          }}
          affine.yield %next : f32
        }}
        affine.store %sum, %y[%i] : memref<64xf32>
      }}
      return
    }}"""


def test_a_filter_with_a_boundary_gives_an_output_a_cycle():
    assert check_results(causal_filter(64), 4) < 64 + 30


def test_a_subscript_that_is_out_of_range_stays_an_error():
    result = parse(designed(causal_filter(63), 4)[0])
    with pytest.raises(ExecutionError, match="out of range"):
        interpret(result, "f", [np.ones(size, np.float32) for size in (63, 4, 64)])


def test_a_sum_of_floats_is_left_in_order_with_a_reason():
    text, remarks = designed((EXAMPLES / "dot.mlir").read_text(), 8)
    assert text.count("arith.addf") == 1
    assert remarks.startswith("left this loop as it is")


def test_remarks_say_what_was_done():
    _, remarks = designed(product(32, 32, 32), 4)
    for deed in "cycles instead of", "unrolled", "into one pipeline", "split %C into":
        assert deed in remarks


# The budget


@pytest.mark.parametrize("multipliers", [1, 3, 10])
def test_the_budget_is_kept_and_used(multipliers):
    circuit = cost(product(24, 30, 20), multipliers)
    assert multipliers_of(circuit) <= multipliers
    assert circuit.cycles < 24 * 30 * 20 / multipliers * 1.4


def test_a_body_with_more_products_than_the_budget_shares_them():
    text = (EXAMPLES / "fir.mlir").read_text()
    assert multipliers_of(cost(text, 2)) <= 2
    assert check_results(text, 1) >= 3 * 64


TWO_KINDS = """func.func @f(%x: memref<64xf32>, %k: memref<64xi32>) {
  affine.for %i = 0 to 64 {
    %a = affine.load %x[%i] : memref<64xf32>
    %b = affine.load %k[%i] : memref<64xi32>
    %aa = arith.mulf %a, %a : f32
    %bb = arith.muli %b, %b : i32
    affine.store %aa, %x[%i] : memref<64xf32>
    affine.store %bb, %k[%i] : memref<64xi32>
  }
  return
}"""


def test_kinds_of_multiplier_share_the_budget():
    assert cost(TWO_KINDS, 4).operators == {"mulf f32": 2, "muli i32": 2}
    with pytest.raises(LoopwrightError, match=r"needs 2 multipliers, .* but the budget is 1"):
        designed(TWO_KINDS, 1)


def test_multipliers_of_latency_0_get_a_register_only_to_keep_the_budget():
    library = "[operators.mulf]\nlatency = 0"
    tight = Simulated(product(4, 4, 4), library=library, optimize=True, multipliers=2)
    assert multipliers_of(tight.cost) <= 2
    assert "a latency of 1" in tight.hardware.remarks[-1].message
    assert tight().error is None
    ample = Simulated(product(1, 1, 1), library=library, optimize=True, multipliers=2)
    assert ample.hardware.fpga.library.circuits["mulf"].latency == 0


def test_tiles_of_an_unknown_extent_take_no_divider():
    text = """func.func @f(%A: memref<8x8xf32>, %B: memref<8x8xf32>, %n: index, %m: index) {
      affine.for %i = 0 to %n {
        affine.for %j = 0 to %m {
          %x = affine.load %A[%i, %j] : memref<8x8xf32>
          %y = arith.mulf %x, %x : f32
          affine.store %y, %B[%i, %j] : memref<8x8xf32>
        }
      }
      return
    }"""
    assert cost(text, 2).operators == {"mulf f32": 2}


def test_a_lower_limit_of_the_library_holds():
    assert multipliers_of(cost(product(8, 8, 8), 16, "[operators.mulf]\nlimit = 2")) == 2


def test_a_malformed_limit_is_an_error():
    module = parse("func.func @f() attributes {loopwright.units = {mulf = 0}} { return }")
    with pytest.raises(LoopwrightError, match=r"needs 'loopwright\.units' to be like"):
        convert(module)


# Results


def random_nest(seed):
    """Odd, shifted, strided and triangular ranges, with operands that may be the target."""
    draw, loops = random.Random(seed), {}
    for name in "ijk"[: draw.randint(1, 3)]:
        lower, upper = draw.choice([0, 0, 1, 3]), draw.choice([1, 4, 7, 10, 11])
        if loops and draw.random() < 0.4:
            slant = f"affine_map<(d) -> (d)>(%{draw.choice(list(loops))})"
            lower, upper = draw.choice([(lower, slant), (slant, upper)])
        loops[name] = f"{lower} to {upper} step {draw.choice([1, 1, 1, 1, 2, 3])}"

    def element(memories):
        def subscript():
            a, b = draw.choices(list(loops), k=2)
            return draw.choice([*[f"%{a}"] * 5, f"%{a} + 1", f"%{a} + %{b}", f"10 - %{a}", "2"])

        return f"{draw.choice(memories)}[{subscript()}, {subscript()}]"

    shapes = dict.fromkeys("ABC", "21x21")
    operands = element("C"), element("AAC"), element("ABBBC")
    return nest(loops, *operands, shapes, draw.choice(["f32", "i32"]))


@pytest.mark.parametrize("seed", range(20))
def test_random_nests_keep_their_results_and_are_never_slower(seed):
    text, multipliers = random_nest(seed), 1 + seed % 6
    check_results(text, multipliers)
    circuit = cost(text, multipliers)
    assert circuit.cycles <= cost(text, multipliers, optimize=False).cycles
    assert multipliers_of(circuit) <= multipliers


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 5, 29])
def test_random_programs_keep_their_results(seed):
    text = random_programs.program(seed)
    source, result = parse(text), parse(designed(text, 3)[0])
    for sizes in random_programs.SIZES:
        expected = outcome(source, random_programs.arguments(*sizes))
        assert outcome(result, random_programs.arguments(*sizes)) == expected


QUICK = (None, "atax", "durbin", "jacobi-1d", "trisolv")  # None is the skip, if there is no data


@pytest.mark.parametrize("path", [each for each in shared_files("polygeist") if each.id in QUICK])
def test_polybench_keeps_its_results(path):
    check_results(path.read_text(), 4)


def test_ragged_tiles_simulate_bit_for_bit():
    design = Simulated(product(7, 9, 5), optimize=True, multipliers=4)
    assert design().cycles < 7 * 9 * 5 / 2


def test_mlir_opt_reads_a_design():
    assert "loopwright.bank" in mlir_opt(designed(product(7, 9, 5), 4)[0])


# The command line


def test_opt_takes_the_target_after_the_optimizer(capsys):
    flags = ["-O", "--target", "fpga", "--multipliers", "2", "--convert-affine-to-loopschedule"]
    assert main(["opt", str(EXAMPLES / "fir.mlir"), *flags, "--verify-loopschedule"]) == 0
    assert "loopwright.units = {muli = 2 : i64}" in capsys.readouterr().out


def test_a_budget_needs_the_target(capsys):
    assert main(["opt", str(EXAMPLES / "fir.mlir"), "-O", "--multipliers", "2"]) == 2
    assert "--multipliers goes only with --target fpga" in capsys.readouterr().err
