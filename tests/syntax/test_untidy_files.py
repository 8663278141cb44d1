"""Files as editors and other tools leave them."""

import subprocess
from itertools import islice

import pytest
from fuzz_parser import examine, inputs
from oracles import ROOT, tool

from loopwright.cli.main import main
from loopwright.dialects import parse, to_text
from loopwright.ir.diagnostics import ParseError

PATH = ROOT / "examples" / "blur.mlir"
CLEAN = PATH.read_text()
COMMENTED = CLEAN.replace("\n", " // Größe > 1)\n")


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(CLEAN.replace("\n", "\r\n").encode(), id="CRLF"),
        pytest.param(COMMENTED.replace("\n", "\r").encode(), id="CR"),
        pytest.param(CLEAN.encode("utf-8-sig"), id="byte-order mark"),
        pytest.param(CLEAN.encode("utf-16"), id="UTF-16"),
        pytest.param(CLEAN.replace(" ", "\t").encode(), id="tabs"),
        pytest.param(COMMENTED.encode(), id="UTF-8 comments"),
        pytest.param(COMMENTED.encode("latin-1"), id="Latin-1 comments"),
        pytest.param(COMMENTED.rstrip().encode(), id="no final newline"),
    ],
)
def test_a_file_reads_as_the_clean_one_does(data, tmp_path, capsys):
    (tmp_path / "a.mlir").write_bytes(data)
    assert main(["opt", str(tmp_path / "a.mlir")]) == 0
    assert capsys.readouterr().out == to_text(parse(CLEAN)) + "\n"


def test_text_given_in_python_may_keep_its_byte_order_mark():
    assert to_text(parse("\ufeff" + CLEAN)) == to_text(parse(CLEAN))


def test_a_comment_among_dense_elements_may_hold_brackets():
    text = 'arith.constant dense<[1, // a) is > "b\n 2]> : vector<2xi8>'
    assert "dense<[1, 2]>" in to_text(parse(text))


@pytest.mark.parametrize("command", [["opt"], ["run"], ["explain"], ["emit", "llvm"]])
def test_bytecode_is_named_with_its_cure(command, tmp_path, capsys):
    path = tmp_path / "a.mlirbc"
    subprocess.run([tool("mlir-opt-22"), PATH, "--emit-bytecode", "-o", path], check=True)
    assert main([*command, str(path)]) == 1
    assert "it is MLIR bytecode\nnote: `mlir-opt FILE" in capsys.readouterr().err


def test_the_old_standard_dialect_is_named_in_generic_form_too():
    with pytest.raises(ParseError, match=r"write 'func\.return'"):
        parse('"std.return"() : () -> ()', allow_unregistered=False)


def test_a_damaged_program_is_refused_with_a_place_or_else_round_trips():
    assert {examine(text) for text in islice(inputs(seed=0), 1000)} == {True, False}


@pytest.mark.parametrize(
    "text",
    [
        f"affine.for %i = 0 to {-(2**63)} {{}}",
        f'"x.y"() {{a = affine_map<(i) -> (i + {-(2**63)}, 1 + i * {-(2**63)})>}} : () -> ()',
        "vector.print punctuation <newline>\n%x = arith.constant 1 : i8",
    ],
)
def test_what_the_fuzzer_found_round_trips(text):
    assert examine(f"func.func @f() {{\n{text}\nreturn\n}}")
