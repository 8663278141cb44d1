"""Helpers for tests of passes that rewrite loops: run one, and compare results before and after."""

from typing import NamedTuple

import nests

from loopwright.dialects import parse, to_text
from loopwright.passes.context import Context
from loopwright.passes.manager import PassManager, Timings
from loopwright.passes.pipeline import parse_pipeline

# Empty, reversed, one-trip, odd and even ranges from %a to %b.
RANGES = [(0, 0), (5, 2), (3, -4), (-7, -9), (4, 5), (0, 7), (-3, 9), (2, 18), (1, 4)]


class Rewrite(NamedTuple):
    before: object
    after: object
    remarks: str

    @property
    def text(self):
        return to_text(self.after, local_scope=True, keep_names=True)

    @property
    def fired(self):
        return to_text(self.after) != to_text(self.before)

    def keeps(self, *argument_lists):
        """Each item is a list of arguments, or a function that makes one."""
        assert self.fired, self.remarks
        for item in argument_lists:
            before, after = (
                nests.outcome(module, item() if callable(item) else list(item))
                for module in (self.before, self.after)
            )
            assert after == before, f"{item}\n{self.text}"
        return self

    def keeps_arrays(self):
        """For a function from `nests.function`."""
        return self.keeps(*(lambda sizes=sizes: nests.arguments(*sizes) for sizes in nests.SIZES))

    def is_refused(self, reason):
        return not self.fired and reason in self.remarks


def rewrite(text, pipeline, **options):
    module, remarks = parse(text), []
    context = Context(remarks.append, show_remarks=True, **options)
    PassManager(context, Timings(), observe=lambda *_: None).run(parse_pipeline(pipeline), module)
    said = [each.message for remark in remarks for each in (remark, *remark.notes)]
    return Rewrite(parse(text), module, "\n".join(said))


def traced(*headers, type_="index", constants=()):
    """A function of %a, %b and %s whose result tells which iterations ran, and in what order.

    The headers are those of nested loops over %i, %j and so on. `constants` become %c1 and its kin.
    """
    if type_ == "index":
        lines = ["func.func @f(%a: index, %b: index, %s: index) -> i64 {"]
    else:
        lines = ["func.func @f(%a64: i64, %b64: i64, %s64: i64) -> i64 {"]
        lines += [f"%{name} = arith.trunci %{name}64 : i64 to {type_}" for name in "abs"]
    lines += ["%h0 = arith.constant 7 : i64", "%prime = arith.constant 1000003 : i64"]
    lines += [f"%c{number} = arith.constant {number} : {type_}" for number in constants]
    for depth, header in enumerate(headers):
        suffix = "" if type_ == "index" else f": {type_}"
        lines += [f"%r{depth} = {header} iter_args(%h{depth + 1} = %h{depth}) -> i64 {suffix} {{"]
    total = f"%h{len(headers)}"
    for iv in "ijk"[: len(headers)]:
        cast = "index_cast" if type_ == "index" else "extsi"
        lines += [f"%{iv}.wide = arith.{cast} %{iv} : {type_} to i64"]
        lines += [f"%{iv}.scaled = arith.muli {total}, %prime : i64"]
        lines += [f"%{iv}.sum = arith.addi %{iv}.scaled, %{iv}.wide : i64"]
        total = f"%{iv}.sum"
    for depth, header in reversed(list(enumerate(headers))):
        lines += [f"{header.partition('.')[0]}.yield {total} : i64", "}"]
        total = f"%r{depth}"
    return "\n".join([*lines, f"return {total} : i64", "}"])


def ranges(*steps):
    """Arguments for a `traced` function."""
    return [(a, b, step) for a, b in RANGES for step in steps or [1]]
