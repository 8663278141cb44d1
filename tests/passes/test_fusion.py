"""Fusion lines loops up by the data that they share, and keeps results."""

import pytest
from nests import function
from rewrites import rewrite

FUSE = "affine-loop-fusion"


def loop(target, *sources, headers=("%i = 0 to %n",)):
    """Loops in which `target` gets the negated sum of the `sources`."""

    def typed(element):
        return f"{element} : {'!M' if element[1].isupper() else '!R'}"

    lines = [f"affine.for {header} {{" for header in headers]
    lines += [f"%v{k} = affine.load {typed(source)}" for k, source in enumerate(sources)]
    lines += ["%s0 = arith.negf %v0 : f64"]
    lines += [f"%s{k} = arith.subf %s{k - 1}, %v{k} : f64" for k in range(1, len(sources))]
    return "\n".join(
        [*lines, f"affine.store %s{len(sources) - 1}, {typed(target)}", "}" * len(headers)]
    )


def program(*parts):
    return function("\n".join(parts))


PLANE = ("%i = 0 to %n", "%j = 0 to %m")
FILL_X = loop("%x[%i]", "%A[0, %i]")
ALLOCATE, FREE = "%T = memref.alloc() : !M", "memref.dealloc %T : !M"


def test_a_consumer_that_sweeps_its_data_repeatedly_is_interchanged_to_fuse():
    sweeps = loop("%x[%i]", "%x[%i]", "%B[%t, %i]", headers=("%t = 0 to 5", "%i = 0 to %n"))
    text = rewrite(program(FILL_X, sweeps), FUSE).keeps_arrays().text
    assert text.count("affine.for") == 2
    assert text.index("affine.for %i") < text.index("affine.for %t")


def test_a_private_buffer_between_fused_loops_goes():
    producer = loop("%T[%i, %j]", "%A[%i, %j]", headers=PLANE)
    consumer = loop("%B[%i, %j]", "%T[%i, %j]", headers=PLANE)
    text = rewrite(program(ALLOCATE, producer, consumer, FREE), FUSE).keeps_arrays().text
    assert text.count("affine.for") == 2
    assert "alloc" not in text


@pytest.mark.parametrize(
    ("options", "type_"),
    [
        ("", "memref<16xf64>"),
        ("fast-mem-space=2 local-buf-threshold=1", "memref<16xf64, 2>"),
        ("fast-mem-space=2", "memref<16xf64>"),
    ],
)
def test_a_private_buffer_shrinks_to_what_one_iteration_needs(options, type_):
    rows = ("%i = 0 to %n", "%j = 0 to 16")
    producer = loop("%T[%i, %j]", "%A[%i, %j]", headers=rows)
    consumer = loop("%B[%i, %j]", "%T[%i, %j]", "%T[%i, 15 - %j]", headers=rows)
    done = rewrite(program(ALLOCATE, producer, consumer, FREE), f"{FUSE}{{{options}}}")
    (allocation,) = (line for line in done.keeps_arrays().text.splitlines() if ".alloc" in line)
    assert allocation.endswith(type_)


@pytest.mark.parametrize(
    ("headers", "later"),
    [(PLANE, "memref.copy %T, %C : !M to !M"), (("%i = 0 to 20", "%j = 0 to 22"), "")],
    ids=["read later", "read where it was not written"],
)
def test_a_buffer_whose_other_values_matter_stays(headers, later):
    producer = loop("%T[%i, %j]", "%A[%i, %j]", headers=PLANE)
    consumer = loop("%B[%i, %j]", "%T[%i, %j]", headers=headers)
    done = rewrite(program(ALLOCATE, producer, consumer, later), FUSE).keeps_arrays()
    assert "%T = memref.alloc" in done.text


@pytest.mark.parametrize(
    "consumer",
    [
        loop("%y[%i]", "%x[%i]", "%x[%i + 1]", "%x[%i + 2]"),
        loop("%y[%i]", "%x[%i]", headers=["%i = 3 to %m step 2"]),
        loop("%y[%i]", "%x[20 - %i]", headers=["%i = 0 to 21"]),
        loop("%B[%i, %j]", "%x[4 * %i + %j]", headers=["%i = 0 to 5", "%j = 0 to 4"]),
        loop("%A[0, %i]", "%x[%i]"),
    ],
    ids=["stencil", "strided", "reversed", "reshaped", "overwriting"],
)
def test_a_producer_is_lined_up_with_its_consumer(consumer):
    rewrite(program(FILL_X, consumer), f"{FUSE}{{mode=producer}}").keeps_arrays()


def test_a_transposed_producer_is_fused_at_full_depth():
    producer = loop("%B[%j, %i]", "%A[%i, %j]", headers=("%i = 0 to %m", "%j = 0 to %n"))
    consumer = loop("%C[%i, %j]", "%B[%i, %j]", headers=PLANE)
    assert rewrite(program(producer, consumer), FUSE).keeps_arrays().text.count("affine.for") == 2


def test_the_two_sweeps_of_a_stencil_are_fused_with_a_shift():
    inside = ("%i = 1 to %n", "%j = 1 to %m")
    cross = "[%i - 1, %j]", "[%i + 1, %j]", "[%i, %j - 1]", "[%i, %j + 1]"
    there = loop("%B[%i, %j]", *(f"%A{at}" for at in cross), headers=inside)
    back = loop("%A[%i, %j]", *(f"%B{at}" for at in cross), headers=inside)
    rewrite(program(there, back), FUSE).keeps_arrays()


def test_siblings_are_fused_unless_only_producers_are_asked_for():
    source = program(FILL_X, loop("%y[%i]", "%A[0, %i]"))
    assert rewrite(source, f"{FUSE}{{mode=sibling}}").keeps_arrays().text.count("affine.for") == 1
    assert not rewrite(source, f"{FUSE}{{mode=producer}}").fired


def test_only_maximal_fusion_joins_loops_that_gain_nothing():
    source = program(FILL_X, loop("%y[%i]", "%x[0]"))
    assert rewrite(source, FUSE).is_refused("no data would be used any sooner")
    rewrite(source, f"{FUSE}{{maximal}}").keeps_arrays()


def test_a_producer_is_fused_into_a_sum_that_stays_in_iter_args():
    total = """
    %zero = arith.constant 0.0 : f64
    %sum = affine.for %i = 0 to %n iter_args(%s = %zero) -> f64 {
      %v = affine.load %x[%i] : !R
      %t = arith.addf %s, %v : f64
      affine.yield %t : f64
    }
    affine.store %sum, %y[0] : !R"""
    text = rewrite(program(FILL_X, total), FUSE).keeps_arrays().text
    assert (text.count("affine.for"), text.count("iter_args")) == (1, 1)


def test_an_op_that_waits_for_the_producer_moves_behind_the_fused_loop():
    between = "%v = affine.load %x[3] : !R\naffine.store %v, %C[0, 0] : !M"
    text = rewrite(program(FILL_X, between, loop("%y[%i]", "%x[%i]")), FUSE).keeps_arrays().text
    assert text.index("%y[") < text.index("%C[")


def test_an_op_that_must_stand_between_the_loops_keeps_them_apart():
    source = program(FILL_X, "memref.copy %y, %x : !R to !R", loop("%B[0, %i]", "%x[%i]"))
    assert rewrite(source, FUSE).is_refused("after the one loop and before the other")


def test_loops_that_no_alignment_suits_stay_apart():
    recurrence = loop("%x[%i + 1]", "%x[%i]", headers=["%i = 0 to 20"])
    backwards = loop("%y[%i]", "%x[20 - %i]", headers=["%i = 0 to 20"])
    assert rewrite(program(recurrence, backwards), FUSE).is_refused("read before it is written")


def test_a_long_chain_is_fused_in_groups_of_eight():
    done = rewrite(program(*[loop("%x[%i]", "%x[%i]", "%y[%i]")] * 17), FUSE).keeps_arrays()
    assert done.text.count("affine.for") == 3


def test_a_fused_loop_has_the_attributes_of_both():
    source = program(FILL_X + " {one}", loop("%y[%i]", "%x[%i]") + " {two}")
    assert "} {one, two}" in rewrite(source, FUSE).text
