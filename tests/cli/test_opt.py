import io
import sys
from types import SimpleNamespace

import pytest
from oracles import ROOT, mlir_opt

from loopwright.cli.main import main
from loopwright.cli.opt_flags import parse_arguments
from loopwright.ir.diagnostics import Diagnostic
from loopwright.passes import cleanup
from loopwright.passes.registry import PASSES

TWICE = """\
func.func @twice(%A: memref<8xf32>) {
  affine.for %i = 0 to 7 {
    %next = affine.apply affine_map<(d0) -> (d0 + 1)>(%i)
    %a = affine.load %A[%next] : memref<8xf32>
    %b = affine.load %A[%next] : memref<8xf32>
    %sum = arith.addf %a, %b : f32
    affine.store %sum, %A[%i] : memref<8xf32>
  }
  return
}
"""
BROKEN = "func.func @broken() {\n  return %missing : i32\n}\n"
UNKNOWN = '"other.op"() : () -> ()\n'


@pytest.fixture
def opt(monkeypatch, capsys):
    def run(text, *flags):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        status = main(["opt", *flags])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--mlir-print-op-generic"],
        ["-mlir-print-local-scope"],
        ["--split-input-file"],
        ["-canonicalize", "--cse", "-mlir-disable-threading"],
        ["--pass-pipeline=builtin.module(func.func(canonicalize{top-down=false}, cse))"],
    ],
)
def test_the_output_is_what_mlir_opt_prints(opt, flags):
    text = f"{TWICE}// -----\n{TWICE.replace('twice', 'again')}"
    assert opt(text, *flags).out == mlir_opt(text, *flags)


@pytest.mark.parametrize("spelling", [["-o", "out"], ["-o=out"], ["--o", "out"]])
def test_files_stand_in_for_the_standard_streams(opt, spelling, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.mlir").write_text(TWICE)
    assert opt("", *spelling, "in.mlir").out == ""
    assert (tmp_path / "out").read_text() == opt(TWICE, "-").out


@pytest.mark.parametrize("flags", [[], ["--split-input-file"]])
def test_a_failed_run_leaves_the_output_file_whole(opt, flags, tmp_path):
    (tmp_path / "out").write_text("precious")
    assert opt(f"{TWICE}// -----\n{BROKEN}", "-o", str(tmp_path / "out"), *flags).status == 1
    assert (tmp_path / "out").read_text() == "precious"


def test_a_bad_part_keeps_its_line_number_and_does_not_stop_the_others(opt):
    done = opt(f"{TWICE}// -----\n{BROKEN}// -----\n{TWICE}", "--split-input-file")
    assert (done.status, done.out.count("@twice"), done.out.count("// -----")) == (1, 2, 2)
    assert done.err.startswith("<stdin>:13:10: error:")


def test_the_split_markers_can_be_chosen(opt):
    done = opt(f"{TWICE}=+=\n{TWICE}", "--split-input-file==+=", "--output-split-marker=// cut")
    assert (done.status, done.out.count("// cut\n")) == (0, 1)


def test_unknown_ops_need_their_flag(opt):
    assert "allow-unregistered-dialect" in opt(UNKNOWN).err
    assert UNKNOWN in opt(UNKNOWN, "--allow-unregistered-dialect").out


def test_pure_unknown_ops_do_not_stand_between_loads(opt):
    text = TWICE.replace("%b =", f"{UNKNOWN}%b =")
    flags = ["--allow-unregistered-dialect", "--cse"]
    assert opt(text, *flags).out.count("affine.load") == 2
    assert opt(text, *flags, "--pure-unknown-ops").out.count("affine.load") == 1


def test_fast_math_marks_float_ops(opt):
    assert "fastmath" not in opt(TWICE).out
    assert "fastmath<fast> : f32" in opt(TWICE, "--fast-math").out


def test_the_optimizer_keeps_names_and_prints_what_mlir_opt_reads(opt):
    done = opt((ROOT / "examples" / "matmul.mlir").read_text(), "-O", "--remarks")
    assert "@matmul(%A: " in done.out
    assert "remark:" in done.err
    assert "vector<" in mlir_opt(done.out)


def test_a_nested_pipeline_reaches_only_the_ops_that_it_names(opt):
    text = f"{TWICE} module @inner {{ {TWICE} }}"
    for pipeline, loops in [
        ("func.func(lower-affine)", ["scf", "affine"]),
        ("builtin.module(builtin.module(func.func(lower-affine)))", ["affine", "scf"]),
        ("builtin.module(any(lower-affine))", ["scf", "scf"]),
        ("builtin.module(gpu.module(lower-affine))", ["affine", "affine"]),
    ]:
        words = opt(text, "--pass-pipeline", pipeline).out.split()
        assert [word.removesuffix(".for") for word in words if word.endswith(".for")] == loops


def test_a_function_pass_given_as_a_flag_runs_on_each_function(opt, monkeypatch):
    seen = []
    monkeypatch.setitem(PASSES, "cse", PASSES["cse"]._replace(anchors=("func.func",)))
    monkeypatch.setattr(cleanup, "cse", lambda op, context: seen.append(op.symbol))
    opt(f"{TWICE} module {{ {TWICE.replace('twice', 'inner')} }}", "--cse")
    assert seen == ["twice", "inner"]


def test_the_ir_is_shown_around_passes_in_their_order(opt):
    flags = ["--lower-affine", "--cse", "--mlir-print-ir-after-all", "--mlir-print-ir-before=cse"]
    dumps = [dump.split(" //----- //") for dump in opt(TWICE, *flags).err.split("IR Dump ")[1:]]
    assert [(title, ir.count("memref.load")) for title, ir in dumps] == [
        ("After lower-affine", 2),
        ("Before cse", 2),
        ("After cse", 1),
    ]


def test_timing_lists_each_activity(opt):
    rows = opt(TWICE, "--cse", "--mlir-timing").err.splitlines()[1:]
    assert [row.split()[-1] for row in rows] == ["read", "cse", "verify", "print", "total"]


def test_a_pass_that_breaks_the_ir_is_named_unless_verifying_is_off(opt, monkeypatch):
    def sabotage(module, context):
        function = module.lookup("twice")
        function.body.terminator.set_operands(function.body.arguments)

    monkeypatch.setattr(cleanup, "cse", sabotage)
    assert "bug in the pass 'cse'" in opt(TWICE, "--cse").err
    assert opt(TWICE, "--cse", "--verify-each=false").status == 0


def test_remarks_are_shown_only_when_asked_for(opt, monkeypatch):
    remark = Diagnostic("remark", "skipped")
    monkeypatch.setattr(cleanup, "cse", lambda op, context: context.remark(remark))
    assert opt(TWICE, "--cse").err == ""
    assert opt(TWICE, "--cse", "--remarks").err == "remark: skipped\n"


def test_help_lists_every_pass_and_option(opt):
    text = opt("", "--help").out
    for pass_ in PASSES.values():
        assert f"--{pass_.flag}" in text.split()
        assert all(option.synopsis in text for option in pass_.options)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--canonicalise"], "unknown flag '--canonicalise'; did you mean '--canonicalize'?"),
        (["a.mlir", "b.mlir"], "opt reads one file"),
        (["-o"], "option 'o' of opt needs a value"),
        (["--threads", "0"], "cannot be '0': expected an integer of at least 1"),
        (["--verify-each=maybe"], "expected true or false"),
        (["--cse=fast"], "pass 'cse' has no option 'fast'; it takes none"),
        (["--canonicalize=max-iterations=many"], "'max-iterations' of pass 'canonicalize' cannot"),
        (["--pass-pipeline=builtin.module(csee)"], "unknown pass 'csee'; did you mean 'cse'?"),
    ],
)
def test_bad_usage_exits_with_2_and_says_what_is_wrong(opt, flags, message):
    done = opt(TWICE, *flags)
    assert (done.status, done.out) == (2, "")
    assert message in done.err


@pytest.mark.parametrize(
    ("above", "beside", "below"),
    [
        ("", "// expected-error {{undeclared}}", ""),
        ("// expected-error@+1 {{undeclared}}\n", "", ""),
        ("// expected-error @+2 {{undeclared}}\n\n", "", ""),
        ("", "", "// expected-error@-1 {{undeclared}}"),
        ("// expected-error@below {{use}}\n", "", ""),
        ("", "", "// expected-error@above {{use}}"),
        ("", "// expected-error-re {{use {{[a-z]+}} undeclared}}", ""),
    ],
)
def test_an_expected_error_is_a_success(opt, above, beside, below):
    text = f"{TWICE}// -----\nfunc.func @f() {{\n{above}return %x : i32 {beside}\n{below}\n}}"
    done = opt(text, "--split-input-file", "--verify-diagnostics")
    assert (done.status, done.err) == (0, "")
    assert done.out == mlir_opt(text, "--split-input-file", "--verify-diagnostics")


def test_above_and_below_pass_over_other_expectations(opt, monkeypatch):
    def talk(module, context):
        for word in "abcd":
            context.report(Diagnostic("warning", word, module.lookup("f").location))

    monkeypatch.setattr(cleanup, "cse", talk)
    text = """
        // expected-warning@below {{a}}
        // expected-warning@below {{b}}
        func.func private @f()
        // expected-warning@above {{c}}
        // expected-warning@above {{d}}
    """
    assert opt(text, "--cse", "--verify-diagnostics").err == ""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BROKEN, "<stdin>:2:10: error: unexpected error:"),
        ("// expected-remark {{hello}}", ':1:4: error: expected remark "hello" was not produced'),
        ("// expected-error@below {{x}}", "was not produced"),
        (BROKEN.replace("i32", "i32 // expected-warning {{undeclared}}"), "unexpected error"),
        (BROKEN.replace("i32", "i32 // expected-error {{u.e of}}"), "unexpected error"),
        ("// expected-error-re {{a {{(}} b}}", "invalid regular expression"),
    ],
)
def test_a_diagnostic_that_differs_from_what_is_expected_is_a_failure(opt, text, message):
    done = opt(text, "--verify-diagnostics")
    assert done.status == 1
    assert message in done.err


def test_only_expected_lets_other_diagnostics_pass(opt):
    assert opt(BROKEN, "--verify-diagnostics=only-expected").status == 0


def test_p_is_short_for_pass_pipeline():
    (invocation,) = parse_arguments(["-p", "cse"]).pipeline
    assert [invocation] == parse_arguments(["--pass-pipeline=cse"]).pipeline
