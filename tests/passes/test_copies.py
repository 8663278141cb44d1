"""Explicit copies, and overlapping their transfers with computation."""

import re
from functools import partial

import numpy as np
import pytest
from nests import SIZES, arguments, function, outcome
from oracles import mlir_opt
from rewrites import rewrite

from loopwright.backends.interpreter import machine
from loopwright.dialects import parse
from loopwright.ir.diagnostics import UsageError

COPY, OVERLAP = "affine-data-copy-generate", "affine-pipeline-data-transfer"
TILES = f"{COPY}{{generate-dma skip-non-unit-stride-loops}}"
MODES = [
    "",
    "generate-dma",
    "generate-dma fast-mem-space=0",
    "generate-dma fast-mem-capacity=1",
    "fast-mem-capacity=1 fast-mem-space=0",
]


def nest(body, rows="0 to %n", columns="0 to %m"):
    return function(f"affine.for %i = {rows} {{\naffine.for %j = {columns} {{\n{body}\n}}\n}}")


def move(source, target):
    return f"%v = affine.load {source} : !M\naffine.store %v, {target} : !M"


def buffers(done):
    return re.findall(r"_fast\w* = memref.alloc\(.*\) : memref<(.*)xf64", done.text)


BODIES = {
    "transpose": nest(move("%A[%j, %i]", "%B[%i, %j]")),
    "in place": nest(move("%A[%i + 1, %j + 2]", "%A[%i, %j]")),
    "gaps": nest(move("%A[%i, %j]", "%B[%i * 2, %j * 3 + 1]"), "0 to 9", "0 to 7"),
    "triangle": nest(move("%A[%i, %j]", "%B[%i, %j]"), columns="0 to affine_map<(i) -> (i)>(%i)"),
    "steps": nest(move("%A[%i, %j mod 3]", "%B[%i, %j]"), "2 to %n step 3", "%n to %m step 2"),
    "condition": nest(f"""%c = affine.load %x[%j] : !R
        %d = affine.load %y[%i] : !R
        %less = arith.cmpf olt, %c, %d : f64
        scf.if %less {{ {move("%A[%i, %j]", "%B[%i, %j]")} }}"""),
    "computed": nest("""%k = arith.muli %i, %j : index
        %c = arith.constant 24 : index
        %l = arith.remui %k, %c : index
        %v = affine.load %A[%i, %j] : !M
        memref.store %v, %A[%l, %j] : !M"""),
    "vectors": nest(
        """%v = affine.vector_load %A[%i, %j] : !M, vector<3xf64>
        affine.vector_store %v, %B[%i, %j + 1] : !M, vector<3xf64>"""
    ),
}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", BODIES)
def test_copies_keep_results(name, mode):
    rewrite(BODIES[name], f"{COPY}{{{mode}}}").keeps_arrays()


@pytest.mark.parametrize("mode", MODES)
def test_copies_stay_inside_memrefs_of_dynamic_size(mode):
    guarded = f"""affine.if affine_set<(j)[m] : (j - 1 >= 0, m - j - 2 >= 0)>(%j)[%m] {{
        {move("%A[%i, %j - 1]", "%B[%i, %j + 1]")} }}"""
    text = nest(guarded).replace("24x24x", "?x?x").replace("24x", "?x")

    def exact(n, m):
        draw = np.random.default_rng(0)
        return [*(draw.uniform(-1, 1, (n, m)[:rank]) for rank in (2, 2, 2, 1, 1)), n, m]

    sizes = [(0, 3), (4, 0), (1, 1), (5, 9)]
    rewrite(text, f"{COPY}{{{mode}}}").keeps(*(lambda s=s: exact(*s) for s in sizes))


def test_a_buffer_is_the_box_around_the_region():
    done = rewrite(nest(move("%A[%i + 3, %j + 2]", "%B[%i, 5]"), "1 to 5", "0 to 7"), COPY)
    assert buffers(done.keeps_arrays()) == ["4x7", "4x1"]


def test_only_a_partly_written_region_is_copied_in():
    def transfers_for(target):
        text = nest(move("%A[%i, %j]", target), "0 to 5", "0 to 7")
        return rewrite(text, f"{COPY}{{generate-dma}}").keeps_arrays().text.count("dma_start")

    assert (transfers_for("%B[%i, %j]"), transfers_for("%B[%i, %j * 2]")) == (2, 3)


def test_a_tile_is_one_strided_dma_that_mlir_opt_reads():
    text = nest(move("%A[%i, %j]", "%B[%i, %j]"), "2 to 6", "3 to 8")
    done = rewrite(text, f"{COPY}{{generate-dma fast-mem-space=2 tag-mem-space=3}}").keeps_arrays()
    dma = r"dma_start %arg0\[2, 3\], .*, %c20, %c24, %c5 : .*memref<4x5xf64, 2>, memref<1xi32, 3>"
    assert re.search(dma, mlir_opt(done.text))


PRODUCT = nest(
    """affine.for %k = 0 to 24 {
      %a = affine.load %A[%i, %k] : !M
      %b = affine.load %B[%k, %j] : !M
      %c = affine.load %C[%i, %j] : !M
      %p = arith.mulf %a, %b : f64
      %s = arith.addf %c, %p : f64
      affine.store %s, %C[%i, %j] : !M
    }""",
    "0 to 24",
    "0 to 24",
)


@pytest.mark.parametrize(
    ("capacity", "shapes"),
    [
        (14, ["24x24"] * 3),
        (5, ["24x24", "1x24", "1x24"]),  # B is the same for every row, so it is copied once
        (1, ["1x24", "24x1", "1x1"]),
    ],
)
def test_copies_go_as_far_out_as_the_capacity_allows(capacity, shapes):
    assert buffers(rewrite(PRODUCT, f"{COPY}{{fast-mem-capacity={capacity}}}")) == shapes


def test_buffers_past_the_capacity_draw_a_warning():
    done = rewrite(BODIES["transpose"], f"{COPY}{{fast-mem-capacity=0}}").keeps_arrays()
    assert "take 16 bytes, which exceeds the fast memory's capacity of 0" in done.remarks


def test_only_memrefs_in_the_slow_memory_are_copied():
    assert not rewrite(PRODUCT, f"{COPY}{{slow-mem-space=4}}").fired


def test_a_bad_capacity_is_an_error():
    with pytest.raises(UsageError, match="fast-mem-capacity"):
        rewrite(PRODUCT, f"{COPY}{{fast-mem-capacity=-1}}")


@pytest.mark.parametrize(
    ("option", "shape"), [("memref-filter", "1x7"), ("for-memref-region", "5x7")]
)
def test_a_filter_picks_the_first_load(option, shape):
    text = nest(move("%A[%i, %j]", "%B[%i, %j]"), "0 to 5", "0 to 7")
    assert buffers(rewrite(text, f"test-affine-data-copy{{{option}}}").keeps_arrays()) == [shape]


def test_a_memref_that_is_also_reached_through_a_view_stays():
    view = "%V = memref.cast %A : !M to memref<?x?xf64>\n"
    body = "%v = affine.load %A[%i, %j] : !M\naffine.store %v, %V[%j, %i] : memref<?x?xf64>"
    text = nest(body).replace("affine.for %i", view + "affine.for %i")
    assert rewrite(text, COPY).is_refused("may write it and not the copy")


def test_copies_go_inside_a_loop_that_holds_an_unknown_op():
    text = nest(move("%A[%i, %j]", "%B[%i, %j]"), columns="0 to 7")
    text = text.replace("affine.for %j", '"some.op"() : () -> ()\naffine.for %j')
    assert buffers(rewrite(text, COPY)) == ["1x7", "1x7"]


def test_a_thread_does_not_write_back_elements_of_other_threads():
    text = function(f"""affine.parallel (%i) = (0) to (2) {{
      "some.op"() : () -> ()
      affine.for %j = 0 to 12 {{ {move("%A[0, %j]", "%B[0, %j * 2 + %i]")} }} }}""")
    done = rewrite(text, COPY)
    assert buffers(done) == ["1x12"]
    assert "could undo what other threads write" in done.remarks


# Overlapping


@pytest.fixture(params=["at the start", "at the wait"])
def either_timing(request, monkeypatch):
    """A DMA may move its data at any time until it is waited for. This tries both extremes."""
    if request.param == "at the start":
        yield
        return
    pending, start_now = {}, machine._MEANINGS["memref.dma_start"]

    def tag(frame, memref, indices):
        tags, at = frame[memref], machine.read(frame, indices)
        return id(tags.buffer), tags.offset + np.dot(at, tags.strides)

    def start(op, runner):
        def step(frame):
            key = tag(frame, *op.transfer.tag)
            assert key not in pending
            pending[key] = partial(start_now(op, runner), dict(frame))

        return step

    def wait(op, runner):
        return lambda frame: pending.pop(tag(frame, op.memref, op.indices))()

    monkeypatch.setitem(machine._MEANINGS, "memref.dma_start", start)
    monkeypatch.setitem(machine._MEANINGS, "memref.dma_wait", wait)
    yield
    assert not pending


def overlapped(text):
    """The text after overlapping, having checked that it fired and that results stay."""
    done = rewrite(text, OVERLAP)
    assert done.fired, done.remarks
    lowered = rewrite(done.text, "lower-affine").after
    for sizes in SIZES:
        assert outcome(lowered, arguments(*sizes)) == outcome(parse(text), arguments(*sizes))
    return done.text


@pytest.mark.usefixtures("either_timing")
@pytest.mark.parametrize("size", [4, 5])
@pytest.mark.parametrize(
    "text",
    [
        PRODUCT.replace("to 24", "to 11"),
        BODIES["transpose"],
        nest(move("%A[%i, %j]", "%A[%i, %j]")),
    ],
    ids=["product", "transpose", "in place"],
)
def test_tile_copy_and_pipeline_keeps_results(text, size):
    overlapped(rewrite(text, f"affine-loop-tile{{tile-size={size}}},{TILES}").text)


def test_tiles_of_known_size_get_two_buffers_and_two_tags():
    tiled = rewrite(PRODUCT, f"affine-loop-tile{{tile-size=8}},{TILES}").text
    text = mlir_opt(rewrite(tiled, OVERLAP).text)
    # C's tile in the loop over j; then A's and B's, in both that loop's kernel and its epilogue.
    assert text.count("alloc() : memref<2x8x8xf64, 1>") == 5
    assert text.count("alloc() : memref<2x1xi32>") == 5


def staged(range_="0 to %n", count=8, then="", after=""):
    """Each iteration fetches a part of a row of A, and stores its last element in x."""
    return function(f"""
      %count = arith.constant {count} : index
      %F = memref.alloc() : memref<8xf64, 1>
      %tag = memref.alloc() : memref<1xi32>
      affine.for %i = {range_} {{
        affine.dma_start %A[%i, 2], %F[0], %tag[0], %count : !M, memref<8xf64, 1>, memref<1xi32>
        affine.dma_wait %tag[0], %count : memref<1xi32>
        %v = affine.load %F[7] : memref<8xf64, 1>
        affine.store %v, %x[%i] : !R
        {then}
      }}
      {after}""")


@pytest.mark.usefixtures("either_timing")
@pytest.mark.parametrize("range_", ["0 to %n", "%n to %m step 3", "1 to 3", "3 to 20 step 2"])
def test_the_next_transfer_starts_before_this_one_is_waited_for(range_):
    _, kernel = overlapped(staged(range_)).split("affine.for")
    assert kernel.index("dma_start") < kernel.index("dma_wait")


@pytest.mark.usefixtures("either_timing")
def test_a_store_that_the_transfer_after_next_reads_is_no_obstacle():
    overlapped(staged(then="affine.store %v, %A[%i + 2, 9] : !M"))
    overlapped(staged(then="affine.store %v, %A[%i + 1, 10] : !M"))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"then": "affine.store %v, %A[%i + 1, 9] : !M"}, "would be read before it is written"),
        ({"count": 7}, "may read a value from before its iteration"),
        ({"after": "%w = affine.load %F[0] : memref<8xf64, 1>"}, "also used outside the loop"),
        ({"after": "affine.dma_wait %tag[0], %count : memref<1xi32>"}, "may outlast its iteration"),
        ({"then": '"some.op"() : () -> ()'}, "might be read before it is written"),
        ({"range_": "0 to 1"}, "fewer than two iterations"),
    ],
)
def test_a_transfer_that_must_not_start_early_stays(change, reason):
    done = rewrite(staged(**change), OVERLAP)
    assert not done.fired
    assert reason in done.remarks
