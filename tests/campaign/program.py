"""A generated program: its text, and how to make arguments for it."""

from dataclasses import dataclass

import numpy as np

DTYPES = {"f32": np.float32, "f64": np.float64} | {f"i{n}": f"int{n}" for n in (8, 16, 32, 64)}
SPECIAL = [np.nan, np.inf, -np.inf, 0.0, -0.0, 0.25, 0.25]


@dataclass(frozen=True)
class Index:
    """A sum of multiples of SSA values, and a constant."""

    terms: tuple[tuple[str, int], ...] = ()
    constant: int = 0

    @staticmethod
    def of(item):
        if isinstance(item, Index):
            return item
        return Index(((item, 1),)) if isinstance(item, str) else Index((), item)

    def __add__(self, other):
        other, terms = Index.of(other), dict(self.terms)
        for name, scale in other.terms:
            terms[name] = terms.get(name, 0) + scale
        return Index(tuple(t for t in terms.items() if t[1]), self.constant + other.constant)

    def __mul__(self, factor):
        return Index(tuple((n, s * factor) for n, s in self.terms), self.constant * factor) + 0

    def __sub__(self, other):
        return self + Index.of(other) * -1

    def __str__(self):
        parts = [name if scale == 1 else f"{name} * {scale}" for name, scale in self.terms]
        return " + ".join([*parts, *[str(self.constant)] * bool(self.constant or not parts)])

    @property
    def names(self):
        return [name for name, _ in self.terms]

    def at(self, sizes):
        return self.constant + sum(scale * sizes[name] for name, scale in self.terms)


@dataclass(frozen=True)
class Parameter:
    """An array. If it has a `limit`, it holds indices below that."""

    name: str
    type: str
    element: str
    extents: tuple[Index, ...]
    limit: Index | None = None
    is_sorted: bool = False

    def make(self, sizes, draw, has_specials):
        shape, dtype = [max(e.at(sizes), 0) for e in self.extents], DTYPES[self.element]
        if self.limit is not None:
            indices = draw.integers(0, max(self.limit.at(sizes), 1), shape, dtype)
            return np.sort(indices) if self.is_sorted else indices
        if self.element[0] == "i":
            most = np.iinfo(dtype).max if has_specials else 9
            values = np.array(draw.integers(-most - 1, most, shape, dtype, endpoint=True))
            ends = draw.choice(np.array([most, most - 3, -most - 1, -most, -1, 0, 1], dtype), shape)
            return np.where(draw.random(shape) < 0.3 * has_specials, ends, values)
        values = np.array(draw.uniform(-0.5, 0.5, shape), dtype)
        if has_specials:
            np.copyto(values, draw.choice(SPECIAL, shape), where=draw.random(shape) < 0.03)
        return values


@dataclass(frozen=True)
class Program:
    """Its function @f takes the arrays, and then the sizes that are not in the text."""

    family: str
    text: str
    parameters: tuple[Parameter, ...]
    results: tuple[str, ...]
    runs: tuple[dict[str, int], ...]  # the sizes of each

    def arguments(self, run):
        """The second run has infinities, NaNs, ties and integers of every magnitude."""
        sizes, draw = self.runs[run], np.random.default_rng(run)
        return [*(each.make(sizes, draw, run == 1) for each in self.parameters), *sizes.values()]
