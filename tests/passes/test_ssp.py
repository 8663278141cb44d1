import pytest
from oracles import circt_generic, shared_files

from loopwright.dialects import parse, to_text
from loopwright.ir.diagnostics import LoopwrightError
from loopwright.passes import ssp
from loopwright.passes.context import Context
from loopwright.passes.pipeline import invoke

SHARED_LIBRARY = """
ssp.library @shared { operator_type @memory [latency<1>, incDelay<1.0>, outDelay<2.0>] }
ssp.instance @"a loop" of "{kind}" {
  library @own {
    operator_type @memory [latency<2>, incDelay<0.5>, outDelay<0.5>] {loopwright.occupancy = 2}
    operator_type @add [latency<0>, incDelay<2.0>, outDelay<2.0>]
  }
  resource { resource_type @port [limit<1>] }
  graph {
    %0:2 = operation<@shared::@memory> @load(@store [dist<2>]) uses[@port]
    %1 = operation<@add>(%0#0, %0#1)
    %2 = operation<@own::@add>(%1)
    operation<@memory> @store(%2) uses[@port] {note = "kept"}
  }
}"""
ACYCLIC = SHARED_LIBRARY.replace("@store [dist<2>]", "")


def scheduled(text, written_options=""):
    module, remarks = parse(text), []
    context = Context(remarks.append, show_remarks=True)
    ssp.schedule(module, context, **invoke("ssp-schedule", written_options).options)
    ssp.roundtrip(parse(to_text(module)), context, check=False, verify=True)
    return to_text(module), remarks[0].message


@pytest.mark.parametrize(
    ("text", "kind", "summary"),
    [
        (ACYCLIC, "Problem", "latency 1 (optimal)"),
        (ACYCLIC, "SharedOperatorsProblem", "latency 1 (optimal)"),
        (ACYCLIC, "ChainingProblem", "latency 2 (optimal)"),
        (SHARED_LIBRARY, "CyclicProblem", "II 2 (optimal), latency 1 (optimal); the recurrence"),
        (SHARED_LIBRARY, "ModuloProblem", "II 3 (optimal), latency 1 (optimal); the resource"),
        (SHARED_LIBRARY, "ChainingCyclicProblem", "II 2 (optimal), latency 2 (optimal)"),
    ],
    ids=lambda value: value if value.endswith("Problem") else "",
)
def test_each_kind_of_problem_heeds_its_own_properties(text, kind, summary):
    _, remark = scheduled(text.replace("{kind}", kind), "options=cycle-time=5")
    assert remark.startswith(f"scheduled with {summary}")


def test_shared_operator_types_are_copied_in_and_annotations_stay():
    text, _ = scheduled(SHARED_LIBRARY.replace("{kind}", "ModuloProblem"))
    assert "operation<@memory_1> @load(@store [dist<2>]) uses[@port] [t<0>]" in text
    assert 'uses[@port] [t<1>] {note = "kept"}' in text


def test_both_forms_round_trip_and_circt_agrees_on_the_generic_one():
    text, _ = scheduled(ACYCLIC.replace("{kind}", "ChainingProblem"), "options=cycle-time=5")
    text += scheduled(SHARED_LIBRARY.replace("{kind}", "ModuloProblem"))[0]
    generic = to_text(parse(text), generic=True)
    assert to_text(parse(generic)) == to_text(parse(text))
    assert circt_generic(text).strip() == generic.strip()


@pytest.mark.parametrize(
    ("old", "new", "options", "message"),
    [
        ("Modulo", "Unknown", "", "unknown kind of problem 'UnknownProblem'"),
        ("Modulo", "ChainingCyclic", "", "needs a clock period"),
        ("", "", "options=last-op-name=end", "no operation is named @end"),
        ("", "", "options=cycle-time=0", "expected a positive number"),
        ("", "", "scheduler=asap", "cannot respect the limit of 'port'"),
        ("dist<2>", "dist<0>", "", "cycle detected: @load -> add#1 -> add#2 -> @store -> @load"),
        ("latency<2>", "latency<-2>", "", "an integer that is not negative"),
        ("[latency<2>, ", "[", "", "Operator type 'memory' has no latency"),
        ("occupancy = 2", 'occupancy = "2"', "", "must be an integer"),
        ("operation<@add>", "operation<>", "", "not linked to an operator type"),
        ("operation<@add>", "operation<@port>", "", "invalid operator type: @port"),
        ("(%2) uses[@port]", "(%2) uses[@add]", "", "invalid resource type: @add"),
        ("<@add>", "<@add> @load", "", "has the name @load of another"),
        ("@store [dist", "@save [dist", "", "invalid source operation: @save"),
        ("%0:2", "%0:2000000000", "", "at most 1024 results"),
    ],
)
def test_a_bad_problem_is_refused(old, new, options, message):
    with pytest.raises(LoopwrightError, match=message):
        scheduled(SHARED_LIBRARY.replace("{kind}", "ModuloProblem").replace(old, new), options)


def test_the_picture_shows_distances_and_leaves_the_module_alone(capsys):
    module = parse(SHARED_LIBRARY.replace("{kind}", "ModuloProblem"))
    before = to_text(module)
    ssp.print_graphs(module, Context(print))
    assert 'op3 -> op0 [style = dashed, label = "distance 2"]' in capsys.readouterr().err
    assert to_text(module) == before


@pytest.mark.parametrize("path", shared_files("graphs"))
def test_real_graphs_get_the_best_known_interval(path):
    verdict, _, number = path.read_text().partition("\n")[0].rpartition(": ")
    is_known = "BEST" in verdict
    _, remark = scheduled(path.read_text(), "" if is_known else "scheduler=heuristic")
    ii = int(remark.split()[3])
    assert f"II {number} (optimal)" in remark if is_known else ii >= int(number)


def test_an_operator_type_needs_a_latency_only_if_an_operation_uses_it():
    text = ACYCLIC.replace("{kind}", "Problem").replace("@own {", "@own { operator_type @spare")
    assert "latency 1 (optimal)" in scheduled(text)[1]
    with pytest.raises(LoopwrightError, match="'spare' has no latency"):
        scheduled(text.replace("operation<@add>", "operation<@spare>"))
