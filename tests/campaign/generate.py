"""From a seed to a program."""

from . import corners, free_form  # noqa: F401 (they register their families)
from .families import FAMILIES
from .writer import Writer

NAMES = ("%n", "%m", "%p")


def generate(draw, scale="small", only=None, is_portable=False):
    """Its runs have full sizes, then lopsided ones, and then empty, reversed or one-trip ranges."""
    names = [only] if only else list(FAMILIES)
    (name,) = draw.choices(names, [FAMILIES[each][-1] for each in names])
    write, small, large, _ = FAMILIES[name]
    sizes = {"tiny": [min(size, 9) for size in small], "small": small, "large": large}[scale]
    runs = [
        [draw.randint(size - size // 4, size + 1) for size in sizes],
        [draw.randint(1, size // 2 + 2) for size in sizes],
        [draw.choice([-2, 0, 1, 1, 2, 3]) for _ in small],
    ]
    writer = Writer(draw, [dict(zip(NAMES, run, strict=False)) for run in runs], is_portable)
    write(writer, *writer.sizes)
    return writer.finish(name)
