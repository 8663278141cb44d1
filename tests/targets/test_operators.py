import pytest

from loopwright.dialects import arith, math
from loopwright.ir.diagnostics import LoopwrightError
from loopwright.targets.operators import Circuit, OperatorLibrary, parse_library


def test_every_arith_and_math_op_has_a_circuit():
    names = {name.partition(".")[2] for name in (*arith.DIALECT.ops, *math.DIALECT.ops)}
    assert OperatorLibrary().circuits.keys() == names - {"constant"} | {"load", "store"}


def test_the_defaults_are_circts():
    library = parse_library("")
    latencies = {"muli": 3, "load": 1, "store": 1, "addi": 0, "addf": 4, "subf": 4, "mulf": 4}
    assert {name: library.circuits[name].latency for name in latencies} == latencies
    assert (library.ports, library.resources, library.clock_period) == (1, {}, None)


def test_a_file_changes_only_what_it_names():
    library = parse_library("""
        clock_period = 10
        ports = 2
        resources.fpu = 3
        [operators.divf]
        occupancy = 16
        delay = 2
        outgoing_delay = 0.5
        limit = 1
        uses = ["fpu"]
    """)
    assert library.circuits["divf"] == Circuit(16, 2.0, 0.5, 16, ("divf", "fpu"))
    assert library.circuits["muli"] == Circuit(3)
    assert (library.ports, library.resources) == (2, {"fpu": 3, "divf": 1})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("port = 2", "'port' is not a key; did you mean 'ports'"),
        ("ports = 0", "'ports' must be an integer from 1"),
        ("ports = true", "'ports' must be an integer"),
        ("clock_period = 0", "'clock_period' must be positive"),
        ("clock_period = nan", "'clock_period' must be a number"),
        ("operators = 1", "'operators' must be a table"),
        ("operators.mul.latency = 1", "'operators.mul' is not a key; did you mean 'mul[if]'"),
        ("operators.muli.latancy = 1", "'operators.muli.latancy' is not a key"),
        ("operators.muli.latency = -1", "'operators.muli.latency' must be an integer from 0"),
        ("operators.muli.uses = ['dsp']", "'operators.muli.uses' must be a list of keys"),
        ("operators.addi.incoming_delay = 1", "'operators.addi.incoming_delay' does not apply"),
        ("clock_period = 2\noperators.addi.delay = 3", "'operators.addi.delay' is longer than"),
        ("resources.muli = 1\noperators.muli.limit = 2", "clashes with 'resources.muli'"),
        ("resources.dsp = 'two'", "'resources.dsp' must be an integer"),
        ("ports = ", "line 1|end of document"),
        ("x = " + "[" * 5000, "recursion|nest"),
    ],
    ids=lambda text: text[:40],
)
def test_a_mistake_names_its_key(text, message):
    with pytest.raises(LoopwrightError, match=f"fpga.toml: .*({message})"):
        parse_library(text, "fpga.toml")
