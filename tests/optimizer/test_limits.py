"""Nests that are too much to analyse are still compiled, soon and correctly."""

import numpy as np
import pytest

import loopwright as lw
from loopwright.analysis.alias import MemoryModel
from loopwright.analysis.dependence import Distance, dependences
from loopwright.analysis.extraction import extract
from loopwright.cli.main import main
from loopwright.dialects import affine, parse
from loopwright.optimizer import driver
from loopwright.optimizer.hardware import designer
from loopwright.targets.fpga import Fpga
from loopwright.targets.operators import read_library

TYPE = "memref<?x?xi32>"


def nest(pairs):
    """Each pair of subscripts is a statement that reads at the first and writes at the second."""
    body = "".join(
        f"%a{n} = affine.load %A[{read}] : {TYPE}\n%b{n} = arith.addi %a{n}, %one : i32\n"
        f"affine.store %b{n}, %A[{write}] : {TYPE}\n"
        for n, (read, write) in enumerate(pairs)
    )
    loops = "".join(f"affine.for %{name} = 0 to %n {{\n" for name in "ijk")
    head = f"func.func @f(%A: {TYPE}, %n: index) {{\n%one = arith.constant 1 : i32\n"
    return f"{head}{loops}{body}}}}}}}\nreturn\n}}"


def python(pairs, a, n):
    def place(text):
        text = text.replace("%", "").replace("mod", "%").replace("floordiv", "//")
        return eval(f"lambda i, j, k: ({text})")

    places = [(place(read), place(write)) for read, write in pairs]
    for point in np.ndindex(n, n, n):
        for read, write in places:
            a[write(*point)] = a[read(*point)] + 1


def remarks_of_correct_code(pairs):
    compiled = lw.compile(nest(pairs), threads=1)
    expected = np.arange(400 * 400, dtype=np.int32).reshape(400, 400)
    compiled(actual := expected.copy(), 5)
    python(pairs, expected, 5)
    np.testing.assert_array_equal(actual, expected)
    return [remark.message for remark in compiled.remarks]


def test_loops_inside_a_slow_one_get_less_and_less_work(monkeypatch):
    allowances, limit = [], driver.work_limit
    monkeypatch.setattr(driver, "MAX_ISL_OPERATIONS", 200_000)
    monkeypatch.setattr(driver, "work_limit", lambda n: allowances.append(n) or limit(n))
    pairs = [(f"%i + {n % 7}, %k + {n}", f"%i + {n % 7 + 1}, %k + {n}") for n in range(60)]
    remarks = remarks_of_correct_code(pairs)
    assert remarks == ["left this loop as it is: analysing the loop takes too long"] * 3
    assert allowances[:3] == [200_000, 100_000, 50_000]


def test_no_circuit_is_designed_for_a_body_with_too_many_pairs(monkeypatch):
    monkeypatch.setattr(designer, "MAX_PAIRS", 7)
    module = parse(nest([("%i, %k", "%i, %j"), ("%j, %k", "%k, %j")]))
    (remark,) = driver.optimize(module, driver.Options(fpga=Fpga(32, read_library(None))))
    assert remark.message == "left this loop as it is: analysing the loop takes too long"


X, Y = "(54 * %i + 48 * %j + 41 * %k)", "(7 * %i + 4 * %j + %k)"
HARD = [
    (f"{X} mod 29 + {Y} mod 7, %i", f"{Y} mod 23 + {X} floordiv 29, %j"),
    (f"({X} mod 101 + %j) mod 19, %k", f"{X} floordiv 7, {Y} mod 29 + %k"),
    (f"{X} mod 13 + {X} floordiv 7, {X} mod 29 + %k", f"{Y} mod 13 + {Y} floordiv 7, %k"),
]


@pytest.mark.parametrize("pair", HARD)
def test_subscripts_with_many_remainders_do_not_hold_up_the_optimizer(pair):
    remarks_of_correct_code([pair])


@pytest.mark.parametrize("pair", HARD)
def test_nor_do_they_hold_up_copying(pair, tmp_path, capsys):
    (tmp_path / "a").write_text(nest([pair]).replace("?x?", "400x400").replace("to %n", "to 5"))
    assert (
        main(
            [
                "opt",
                str(tmp_path / "a"),
                "--affine-data-copy-generate=generate-dma=false",
                "--verify-results",
            ]
        )
        == 0
    )
    assert "memref.alloc" in capsys.readouterr().out


def test_distances_between_hard_subscripts_are_unknown():
    module = parse(nest([(f"{X} mod 29, %i", f"{Y} mod 23, %j")]))
    loop = next(op for op in module.walk() if isinstance(op, affine.For))
    found = next(each for each in dependences(extract([loop], MemoryModel())) if each.is_exact)
    assert found.distances == (Distance(None, None),) * 3
