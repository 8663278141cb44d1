"""Whatever steps are accepted, in whatever order, keep the results."""

import random
from contextlib import suppress

import pytest
import random_programs
from nests import first_nest, outcome

from loopwright.analysis.nest import leaves, loops
from loopwright.dialects import parse, verify
from loopwright.transforms.distribute import distribute
from loopwright.transforms.expand import expand
from loopwright.transforms.generation.generate import generate
from loopwright.transforms.index_sets import separate, split_at_pivot, trim
from loopwright.transforms.interchange import interchange, reverse
from loopwright.transforms.legalize import legalize
from loopwright.transforms.pack import pack
from loopwright.transforms.refusal import ScheduleError
from loopwright.transforms.schedule import Step
from loopwright.transforms.side_by_side import jam, parallelize, vectorize
from loopwright.transforms.tile import strip_mine
from loopwright.transforms.tile_elements import tile_elements, tile_time


def random_step(draw, nest):
    loop = draw.choice(loops(*nest.body))
    inner = [each.name for each in loops(loop)]
    statements = list(dict.fromkeys(leaf.statement.name for leaf in leaves(loop)))
    cut = draw.randrange(len(statements))
    parts = [part for part in (statements[:cut], statements[cut:]) if part]
    transformation, *arguments = draw.choice(
        [
            (strip_mine, draw.choice([2, 3, 4])),
            (interchange, inner[1 % len(inner)]),
            (interchange, inner[1 % len(inner)]),
            (reverse,),
            (trim,),
            (distribute, *draw.sample(parts, len(parts))),
            (expand, draw.choice(statements)),
            (pack, draw.sample(inner, draw.randint(1, len(inner))), draw.random() < 0.5),
            (separate,),
            (split_at_pivot,),
            (tile_elements, draw.choices([-3, 2, 4], k=draw.randint(1, 2))),
            (tile_time, 3, draw.choice([[1], [4], [1, 3]])),
            (vectorize, draw.choice([2, 4])),
            (jam, draw.choice([2, 3])),
            (parallelize,),
        ]
    )
    return Step(transformation, (loop.name, *arguments))


def check(seed):
    """Returns the steps that were accepted."""
    draw, text = random.Random(seed), random_programs.program(seed)
    module, accepted = parse(text), []
    nest = first_nest(module)
    for _ in range(8):
        if loops(*nest.body) and len(accepted) < 4:
            with suppress(ScheduleError):
                nest = (step := random_step(draw, nest)).apply(nest)
                accepted.append(step)
    generate(nest)
    legalize(module)
    verify(module)
    for sizes in random_programs.SIZES:
        expected = outcome(parse(text), random_programs.arguments(*sizes))
        assert outcome(module, random_programs.arguments(*sizes)) == expected, [*map(str, accepted)]
    return accepted


@pytest.mark.parametrize("seeds", [range(start, start + 20) for start in range(0, 60, 20)])
def test_random_schedules_keep_results(seeds):
    fired = {step.transformation for seed in seeds for step in check(seed)}
    assert len(fired) >= 6
