"""Random calls of schedule methods."""

import re

ROW = re.compile(r"^( *)(?:for (\S+) in|(S\d+):)", re.MULTILINE)


def random_call(draw, outline):
    """A method's name and arguments that have a fair chance of being accepted, or None."""
    rows = [(len(indent), loop, statement) for indent, loop, statement in ROW.findall(outline)]
    if not any(loop for _, loop, _ in rows):
        return None
    at = draw.choice([i for i, (_, loop, _) in enumerate(rows) if loop])
    depth, loop, _ = rows[at]
    end = next((i for i in range(at + 1, len(rows)) if rows[i][0] <= depth), len(rows))
    inner = [name for _, name, _ in rows[at + 1 : end] if name] or [loop]
    held = list(dict.fromkeys(name for *_, name in rows[at + 1 : end] if name))
    later = next((name for d, name, _ in rows[end:] if name and d == depth), loop)
    size, cut, some = draw.choice([2, 3, 4]), draw.randrange(len(held)), draw.choice(inner)
    plain = "reverse trim separate split_at_pivot distribute_fully sink_sequential parallelize"
    plain += " separate_full_tiles peel split unswitch unroll precompute"
    sized = "strip_mine vectorize vectorize_reduction jam unroll pipeline tile_time wavefront"
    return draw.choice(
        [
            *((name, loop) for name in plain.split()),
            *((name, loop, size) for name in sized.split()),
            *((name, loop, inner[0]) for name in ("interchange", "coalesce")),
            ("permute", *draw.sample([loop, *inner[:2]], len(inner[:2]) + 1)),
            ("tile", {loop: size, inner[0]: 2}),
            ("skew", some, loop, draw.choice([-1, 1, 2])),
            ("sink", loop, some),
            ("strip_mine_and_sink", loop, size, some),
            ("fuse", loop, later),
            ("shift", loop, {draw.choice(held): draw.choice([-1, 1, 2])}),
            ("distribute", loop, *filter(None, draw.sample([held[:cut], held[cut:]], 2))),
            ("expand", loop, draw.choice(held)),
            ("pack", loop, draw.choice([[some], [loop], [some, loop]]), draw.random() < 0.5),
            ("tile_elements", loop, draw.choices([-3, 2, 4], k=draw.randint(1, 2))),
        ]
    )
