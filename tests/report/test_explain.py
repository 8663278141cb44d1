"""What `explain` says, and that it is true."""

import math

import numpy as np
import pytest
from oracles import ROOT, shared_files
from random_programs import program

import loopwright as lw
from loopwright.cli.main import main

EXAMPLES = ROOT / "examples"
VECTOR, MATRIX = np.zeros(1 << 20), np.zeros((900, 700))


def words(explanation):
    return " ".join(str(explanation).split())


def slow(explanation):
    return [sentence for tone, sentence in explanation.findings if tone == "slow"]


@pytest.fixture
def explain(capsys, tmp_path):
    """The command's text, on one line. A program is a path or MLIR."""

    def run(source, *flags):
        if isinstance(source, str):
            (tmp_path / "input.mlir").write_text(source)
            source = tmp_path / "input.mlir"
        assert main(["explain", str(source), *flags]) == 0
        return " ".join(capsys.readouterr().out.split())

    return run


def total(x):
    s = 0.0
    for i in range(len(x)):
        s += x[i]
    return s


@lw.jit(threads=1)
def column_sums(a, sums):
    for j in range(a.shape[1]):
        for i in range(a.shape[0]):
            sums[j] += a[i, j]


@lw.jit(threads=1)
def axpy(a, x, y):
    for i in range(len(x)):
        y[i] += a * x[i]


@lw.jit(threads=4)
def smear(a):
    for i in range(1, a.shape[0]):
        for j in range(a.shape[1] - 1):
            a[i, j] = a[i - 1, j + 1] + 1


def test_a_float_sum_is_slow_for_its_order_and_the_advice_cures_it():
    exact = lw.jit(total, threads=1).explain(VECTOR)
    assert slow(exact) == ["Iterations of i wait for each other, through s."]
    assert "(i=0) writes s and (i=1) reads it" in words(exact)
    assert "allow fast math" in words(exact)
    relaxed = lw.jit(total, threads=1, fast_math=True).explain(VECTOR)
    assert ("fast", "i runs in vectors.") in relaxed.findings


def test_a_walk_down_columns_is_found_and_the_advice_cures_it():
    plain, jump = column_sums.as_written(), "Each i jumps through memory, in a[i, j]."
    before = plain.explain(MATRIX, VECTOR)
    assert jump in slow(before)
    assert 'interchange("j", "i") is safe' in words(before)
    assert slow(plain.interchange("j", "i").explain(MATRIX, VECTOR)) == []


def test_an_interchange_that_is_not_safe_is_not_advised():
    @lw.jit(threads=1)
    def across(a):
        for j in range(1, a.shape[1]):
            for i in range(a.shape[0] - 1):
                a[i, j] = a[i + 1, j - 1] + 1

    text = words(across.as_written().explain(MATRIX))
    assert "j would do better innermost, but a value would be read before it is written" in text


def test_a_subscript_from_data_is_shown_as_the_user_wrote_it():
    @lw.jit(threads=1)
    def histogram(x, counts):
        for i in range(len(x)):
            counts[x[i]] += 1

    integers = VECTOR.astype(int)
    assert slow(histogram.explain(integers, integers)) == [
        "Iterations of i may collide in counts, so they run in order.",
        "The place of counts[x[i]] comes from data.",
    ]


def test_a_call_of_libm_is_named():
    @lw.jit(threads=1)
    def squash(x):
        for i in range(len(x)):
            x[i] = math.tanh(x[i])

    assert slow(squash.explain(VECTOR)) == ["Each i calls the C library, for tanh."]


def test_a_loop_that_ends_on_a_test_is_not_passed_over():
    @lw.jit
    def halvings(x):
        count = 0
        while x > 1:
            x, count = x / 2, count + 1
        return count

    assert slow(halvings.explain(9.0)) == ["It runs one iteration at a time."]


def test_the_arguments_decide_what_the_limit_is():
    assert slow(axpy.explain(2.0, VECTOR, VECTOR)) == ["Memory is the limit, not arithmetic."]
    assert slow(axpy.explain(2.0, VECTOR[:999], VECTOR[:999])) == []
    assert "may not be next to each other" in slow(axpy.explain(2.0, VECTOR[::2], VECTOR[::2]))[0]
    assert axpy.explain(2.0, VECTOR[:0], VECTOR).findings == [
        ("note", "It does too little work to matter.")
    ]


def test_each_loop_has_its_deeds_or_its_dependence():
    text = words(smear.explain(MATRIX))
    assert "i left as it is In a, an iteration reads what the one before it wrote:" in text
    assert "(i=1, j=1) writes a[1, 1] and (i=2, j=0) reads it" in text
    assert "j in vectors of" in text
    assert "The iterations of i must run in order." in text


def test_a_schedule_by_hand_is_shown_before_and_after():
    text = words(smear.skew("j", by="i").interchange("i", "j").explain(MATRIX))
    assert "Before for i in range(1, a.shape[0]) for j in range(a.shape[1] - 1) S0" in text
    assert "After for j in range(1, " in text
    assert "# counts j + i" in text
    assert "skewed by i, reordered" in text


def test_the_picture_marks_the_iteration_above_and_to_the_right():
    lines = str(smear.explain(MATRIX)).splitlines()
    row = next(i for i, line in enumerate(lines) if "· ● ·" in line)
    assert lines[row - 1][lines[row].index("● ·") + 2] == "v"


def test_the_picture_of_tiles_numbers_them_in_the_order_that_they_run():
    @lw.jit(threads=1)
    def fill(a):
        for i in range(8):
            for j in range(12):
                a[i, j] = 1

    tiled = fill.tile({"i": 4, "j": 6})
    assert "i=0 111111222222" in words(tiled.explain(MATRIX))
    assert "i=0 111111333333" in words(tiled.interchange("i.outer", "j.outer").explain(MATRIX))


def test_the_roofline_counts_operations_and_bytes(explain):
    text = explain(EXAMPLES / "matmul.mlir")
    moved = 8 * (600 * 800 + 800 * 700 + 2 * 600 * 700)
    assert "672 million operations on 15 MB" in text
    assert f"{2 / 32} operations a byte, no reuse" in text
    assert f"{2 * 600 * 700 * 800 / moved:.3g} with full reuse" in text


def test_sizes_can_be_given_on_the_command_line(explain):
    assert "figures are for n = 1000 " in explain(EXAMPLES / "dot.mlir")
    assert "figures are for n = 77777 " in explain(EXAMPLES / "dot.mlir", "x=77777")


def test_nests_are_ranked_by_their_work():
    @lw.jit(threads=1)
    def both(x):
        for i in range(1000):
            x[i] += 1
        for j in range(9000):
            x[j] += 1

    text = words(both.explain(VECTOR))
    assert text.index(" 10% ") < text.index("Loop j") < text.index(" 90% ")


def test_a_compiled_function_explains_itself_and_still_runs():
    dot = lw.compile((EXAMPLES / "dot.mlir").read_text())
    assert slow(dot.explain()) == ["Iterations of i wait for each other, through partial."]
    assert dot(np.ones(3), np.ones(3)) == 3


def test_piped_text_is_plain(capsys, monkeypatch):
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    assert main(["explain", str(EXAMPLES / "matmul.mlir")]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert all(line.isprintable() and line == line.rstrip() and len(line) <= 100 for line in lines)


def test_bad_input_leaves_the_old_page_whole(tmp_path, capsys):
    page, source = tmp_path / "old.html", tmp_path / "bad.mlir"
    page.write_text("old")
    source.write_text("func.func @f( {")
    assert main(["explain", str(source), "--html", str(page)]) == 1
    assert "bad.mlir:1:" in capsys.readouterr().err
    assert page.read_text() == "old"


def test_a_recurrence_is_shown_as_what_limits_a_pipeline(explain):
    text = explain(EXAMPLES / "dot.mlir", "x=100", "--target", "fpga", "-O0")
    assert "only every 4 cycles, because of a recurrence. addf -> addf takes 4 cycles" in text
    assert "10 addf ·····####" in text
    assert "x 100 outside 1 6,400" in text
    assert "mulf f64 1" in text


def test_a_port_is_shown_as_what_limits_a_pipeline(explain):
    text = explain(EXAMPLES / "fir.mlir", "--target", "fpga", "-O0")
    assert "only every 3 cycles, for want of a port of %x" in text
    assert "3 of 3 0 to 2" in text
    assert "port of %y 1 of 3" in text


def nest(*heads, read="%i, %j", write="%i + 1, %j + 1"):
    return f"""func.func @f(%A: memref<?x?xf32>, %n: index) {{
      {"".join(f"affine.for {head} {{" for head in heads)}
        %a = affine.load %A[{read}] : memref<?x?xf32>
        %b = arith.addf %a, %a : f32
        affine.store %b, %A[{write}] : memref<?x?xf32>
      {"}" * len(heads)}
      return
    }}"""


AWKWARD = {
    "empty": nest("%i = 5 to 5", "%j = 0 to %n"),
    "reversed": nest("%i = 9 to 2", "%j = 0 to 9"),
    "one trip": nest("%i = 0 to 1", "%j = 0 to 999"),
    "vast": nest("%i = 0 to 68000000000", "%j = 0 to 68000000000"),
    "lattice": nest("%i = 0 to 99", "%j = affine_map<(d) -> (d)>(%i) to 300 step 3"),
    "remainders": nest(
        *(f"%{name} = 0 to %n" for name in "ijk"),
        read="(%j * 17 + %k * 5) mod 97, (%i * 29 + %k) mod 61 + %j floordiv 9",
        write="(%i * 37 + %j * 11) mod 101 + %k floordiv 7, (%k * 13 + %j) mod 53",
    ),
    **{f"random {seed}": program(seed) for seed in range(8)},
}


@pytest.mark.parametrize("name", AWKWARD)
def test_an_awkward_program_is_explained(explain, name):
    assert 'class="findings"' in explain(AWKWARD[name], "--html", "-")


WITH_FUNCTIONS = [
    each for each in sorted(EXAMPLES.glob("*.mlir")) if "func.func" in each.read_text()
]


def test_a_module_with_no_function_is_an_error(capsys):
    assert main(["explain", str(EXAMPLES / "causal_attention.mlir")]) == 1
    assert "error: there is no func.func with a body to explain" in capsys.readouterr().err


@pytest.mark.parametrize("path", [*WITH_FUNCTIONS, *shared_files("traps")[::6]])
def test_every_function_with_loops_has_findings(explain, path):
    assert 'class="findings"' in explain(path, "--html", "-")


def test_a_design_that_fills_its_multipliers_is_not_called_slow(explain):
    source = (EXAMPLES / "matmul.mlir").read_text().replace("f64", "f32")
    for size in "600", "700", "800":
        source = source.replace(size, "32")
    text = explain(source, "--target", "fpga", "--multipliers", "4")
    assert "fast All 4 units for mulf are busy in every cycle." in text
    assert "mulf f32 4" in text
    assert "unrolled" in text.lower()


def test_a_step_that_came_to_nothing_is_not_claimed(explain):
    type_ = "memref<999xvector<4xf32>>"
    text = explain(f"""func.func @f(%A: {type_}, %B: {type_}) {{
      affine.for %i = 0 to 999 {{
        %a = affine.load %A[%i] : {type_}
        affine.store %a, %B[%i] : {type_}
      }}
      return
    }}""")
    assert "cannot vectorize i: the result of 'affine.load' does not fit in a lane" in text
    assert "in vectors" not in text


def test_a_loop_inside_one_that_threads_share_is_not_said_to_have_one_thread():
    @lw.jit(threads=2)
    def halvings(a):
        for i in range(a.shape[0]):
            for j in range(a.shape[1]):
                while a[i, j] > 1:
                    a[i, j] /= 2

    text = words(halvings.explain(MATRIX))
    assert "Threads share out this loop" in text
    assert "one thread" not in text
