import pytest

from loopwright.cli.opt_flags import parse_arguments
from loopwright.ir.diagnostics import UsageError
from loopwright.passes.options import BOOLEAN, Option, choice, integer, list_of, parse_options, text
from loopwright.passes.pipeline import Nested, invoke, parse_pipeline

OPTIONS = [
    Option("tile-sizes", list_of(integer(at_least=1)), ()),
    Option("separate", BOOLEAN, False),
    Option("mode", choice("producer", "sibling"), "producer"),
    Option("options", text(), ""),
]
DEFAULTS = {"tile_sizes": (), "separate": False, "mode": "producer", "options": ""}


@pytest.mark.parametrize(
    ("written", "values"),
    [
        ("", {}),
        ("tile-sizes=4,8  separate", {"tile_sizes": (4, 8), "separate": True}),
        ("tile-sizes={4, 8}", {"tile_sizes": (4, 8)}),
        ("separate=1 mode=sibling", {"separate": True, "mode": "sibling"}),
        ("separate=False", {}),
        ("options=last=sink,time=5.0", {"options": "last=sink,time=5.0"}),
        ("options='a ) b' separate", {"options": "a ) b", "separate": True}),
    ],
)
def test_options_are_read_as_upstream_writes_them(written, values):
    assert parse_options(written, OPTIONS, "tile") == DEFAULTS | values


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("tile-sizes=4,0", "cannot be '4,0': expected a list with commas, each item an integer"),
        ("tile-sizes=" + "9" * 5000, "expected a list"),
        ("mode", "option 'mode' of tile needs a value: expected one of producer, sibling"),
        ("size=4", "tile has no option 'size'; its options are tile-sizes, separate"),
        ("options={a", "missing closing }"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_option_is_refused_with_what_would_do(written, message):
    with pytest.raises(UsageError, match=message):
        parse_options(written, OPTIONS, "tile")


def test_a_pipeline_nests_and_may_span_lines():
    written = "builtin.module(\n  a.b( func.func(cse , canonicalize) ),\n  optimize{ threads=2 })"
    functions = Nested("func.func", [invoke("cse"), invoke("canonicalize")])
    assert parse_pipeline(written) == [Nested("a.b", [functions]), invoke("optimize", "threads=2")]


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("builtin.module(cse", r"missing closing \)"),
        ("builtin.module(cse))", r"unexpected '\)'"),
        ("cse canonicalize", "expected 'pass'"),
        ("optimize(threads=2)", "go in braces"),
        ("func.func(optimize)", "cannot be nested in 'func.func'"),
        ("a(" * 5000 + ")" * 5000, "nested more than 64 deep"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_pipeline_is_refused(written, message):
    with pytest.raises(UsageError, match=message):
        parse_pipeline(written)


def test_the_optimizer_runs_at_its_place_with_threads_given_anywhere():
    request = parse_arguments(["--cse", "-O", "--lower-affine", "--threads", "3"])
    optimizer = invoke("optimize", "threads=3")
    assert request.pipeline == [invoke("cse"), optimizer, invoke("lower-affine")]
