"""The shapes of computation that the optimizer has plans for. The writer mutates them.

Each takes a writer and the sizes, which are constants in some programs and arguments in others.
"""

from contextlib import nullcontext
from functools import reduce

FAMILIES = {}


def family(small, large, weight=1):
    """The sizes to run it with: in the interpreter, and in native code."""

    def register(write):
        FAMILIES[write.__name__] = write, small, large, weight
        return write

    return register


def _semiring(w):
    return w.pick("add,mul add,mul add,mul sub,mul min,add max,min").split(",")


@family((7, 13, 5), (110, 130, 90))
def contraction(w, n, m, p):
    a, b, c, (plus, times) = w.array(n, p), w.array(p, m), w.array(n, m), _semiring(w)
    shape = w.pick("whole whole whole columns terms")

    def term(i, j, k):
        return w.combine(times, w.load(a, i, k), w.load(b, k, j))

    def element(i, j):
        if w.chance(0.4):
            w.assign(w.damped(w.load(c, i, j)), c, i, j)
        end = w.extreme("min", p, i + 1) if shape == "terms" else p
        w.gather(plus, (c, i, j), [(0, end)], lambda k: term(i, j, k))
        if w.chance(0.2):
            w.assign(w.any_unary(w.load(c, i, j)), c, i, j)

    if shape == "columns":
        w.loop(0, n, lambda i: w.loop(i, m, lambda j: element(i, j)))
    elif w.chance(0.4):
        order = w.draw.sample(range(3), 3)
        w.nest([n, m, p], lambda i, j, k: w.update(plus, term(i, j, k), c, i, j), order)
    else:
        w.nest([n, m], element)


@family((3, 4, 9), (9, 30, 70), weight=0.5)
def scratch_rows(w, n, m, p):
    """A batch of products, each of which goes through one buffer."""
    a, b, shared = w.array(n, m, p), w.array(p, p), w.array(p)

    def product(r, q, row):
        def term(j, k):
            return w.mul(w.load(a, r, q, k), w.load(b, k, j))

        def element(j):
            if w.chance(0.85):
                w.assign(w.zero(), row, j)
            w.gather("add", (row, j), [(0, p)], lambda k: term(j, k))

        w.loop(0, p, element)
        w.loop(0, p, lambda j: w.assign(w.load(row, j), a, r, q, j))

    def with_own_row(r, q):
        with w.scratch(p) as row:
            product(r, q, row)

    with w.scratch(p) if w.chance(0.3) else nullcontext(shared) as row:
        w.nest([n, m], with_own_row if w.chance(0.2) else lambda r, q: product(r, q, row))


@family((11, 6), (100, 80))
def triangular(w, n, m):
    """Solvers and factorizations."""
    a, kind = w.array(n, n), w.pick("vector vector matrix lu cholesky eliminate trmm")
    x = w.array(n) if kind == "vector" else w.array(n, m) if kind in ("matrix", "trmm") else a

    def subtract(place, end, first, second):
        def term(k):
            return w.combine("mul", w.load(*first(k)), w.load(*second(k)))

        w.gather("sub", place, [(0, end)], term)

    def finish(place, pivot):
        w.assign(w.divide(w.damped(w.load(*place)), w.load(a, pivot, pivot)), *place)

    def solve(i, *j):
        subtract((x, i, *j), i, lambda k: (a, i, k), lambda k: (x, k, *j))
        finish((x, i, *j), i)

    def below(i, j):
        right = (lambda k: (a, k, j)) if kind == "lu" else (lambda k: (a, j, k))
        subtract((a, i, j), j, lambda k: (a, i, k), right)
        finish((a, i, j), j)

    def factor(i):
        w.loop(0, i, lambda j: below(i, j))
        if kind == "lu":
            w.loop(i, n, lambda j: subtract((a, i, j), i, lambda k: (a, i, k), lambda k: (a, k, j)))
        else:
            subtract((a, i, i), i, lambda k: (a, i, k), lambda k: (a, i, k))

    def eliminate(k):
        def element(i, j):
            w.update("sub", w.damped(w.mul(w.load(a, i, k), w.load(a, k, j))), a, i, j)

        w.loop(k + 1, n, lambda i: finish((a, i, k), k))
        w.nest([(k + 1, n), (k + 1, n)], element)

    def multiply(i, j):
        w.gather("add", (x, i, j), [(i + 1, n)], lambda k: w.mul(w.load(a, k, i), w.load(x, k, j)))

    if kind in ("matrix", "trmm"):
        w.nest([n, m], solve if kind == "matrix" else multiply)
    else:
        w.loop(0, n, {"vector": solve, "eliminate": eliminate}.get(kind, factor))


@family((5, 6, 13), (19, 75, 110))
def stencil(w, steps, n, m):
    extents = w.draw.choice([[m], [m], [n, m], [n, m], [n, m], [4, n, m]])
    a, reach = w.array(*extents), w.draw.choice([1, 1, 1, 2])
    b, edges = a if w.chance(0.25) else w.array(*extents), w.pick("skip skip skip test clamp wrap")

    def neighbour(source, at):
        moved = [i + w.draw.choice([0, 0, 1, -1, reach, -reach]) for i in at]
        if edges == "clamp":
            pairs = zip(moved, extents, strict=True)
            moved = [w.extreme("min", w.extreme("max", i, 0), end - 1) for i, end in pairs]
        elif edges == "wrap":
            moved = list(map(w.wrapped, moved, extents))
        return w.load(source, *moved)

    def sweep(source, target):
        def inside(*at):
            terms = [neighbour(source, at) for _ in range(w.draw.randint(1, 3))]
            w.assign(w.damped(reduce(lambda x, y: w.combine("add", x, y), terms)), target, *at)

        def tested(*at):
            pairs = zip(at, extents, strict=True)
            tests = [gap - reach for i, end in pairs for gap in (i, i * -1 + end - 1)]
            copy = w.draw.choice([None, lambda: w.store(w.load(source, *at), target, *at)])
            w.branch(tests, lambda: inside(*at), copy)

        if edges == "skip":
            w.nest([(reach, end - reach) for end in extents], inside)
        else:
            w.nest(extents, tested if edges == "test" else inside)

    def step(_):
        sweep(a, b)
        if b is not a:
            sweep(b, a)

    w.loop(0, steps, step)


@family((6, 19), (75, 150))
def window(w, n, m):
    """Filters, pooling and convolutions."""
    height, width = w.draw.choice([1, 1, 2, 3]), w.draw.choice([2, 3, 3, 5])
    stride, spread = w.draw.choice([(1, 1)] * 4 + [(2, 1), (3, 1), (1, 2)])
    is_padded = stride == 1 and w.chance(0.3)
    columns = m if is_padded else (m - 1) * stride + (width - 1) * spread + 1
    image, weights, out = w.array(n + (height - 1), columns), w.array(height, width), w.array(n, m)
    plus, times = _semiring(w)

    def term(i, j, u, v):
        column = j * stride + v * spread - is_padded

        def product():
            return w.combine(times, w.load(image, i + u, column), w.load(weights, u, v))

        return w.choose([column, m - 1 - column], product, w.zero) if is_padded else product()

    def looped(i, j):
        w.gather(plus, (out, i, j), [(0, height), (0, width)], lambda u, v: term(i, j, u, v))

    def written_out(i, j):
        terms = [term(i, j, u, v) for u in range(min(height, 2)) for v in range(width)]
        w.assign(reduce(lambda x, y: w.combine(plus, x, y), terms), out, i, j)

    w.nest([n, m], written_out if w.chance(0.25) else looped)


@family((18, 19), (90, 100), weight=1.5)
def rows(w, n, m):
    """Recurrences and dot products along each row, and transposes."""
    a, b, x, y, turned = w.array(n, m), w.array(n, m), w.array(m), w.array(n), w.array(m, n)

    def dot(i):
        other = w.draw.choice([lambda j: w.load(x, j), lambda j: w.load(b, i, j)])
        w.gather(plus, (y, i), [(0, m)], lambda j: w.combine(times, w.load(a, i, j), other(j)))

    def spread(i):
        w.loop(0, m, lambda j: w.update("add", w.mul(w.load(a, i, j), w.load(y, i)), x, j))

    def scale(i):
        w.loop(0, m, lambda j: w.assign(w.divide(w.load(a, i, j), w.load(y, i)), b, i, j))

    def scan(i):
        lag = w.draw.choice([1, 1, 1, 2, 9])

        def element(j):
            w.assign(w.combine(plus, w.damped(w.load(b, i, j - lag)), w.load(a, i, j)), b, i, j)

        w.loop(lag, m, element)

    def biquad(i):
        def element(j, last, before):
            new = w.combine("add", w.load(a, i, j), w.damped(w.combine("sub", last, before)))
            w.assign(w.draw.choice([new, new, last]), w.draw.choice([a, b, b]), i, j)
            return [new, last]

        w.store(w.draw.choice(w.fold(0, m, [w.load(y, i), w.zero()], element)), y, i)

    def transpose(i):
        w.loop(0, m, lambda j: w.assign(w.load(a, i, j), turned, j, i))

    plus, times = _semiring(w)
    menu = [dot, dot, spread, scale, scan, biquad, transpose]
    parts = w.draw.choices(menu, k=w.draw.choice([1, 1, 1, 2, 3]))
    w.loop(0, n, lambda i: [part(i) for part in parts])


@family((20, 70), (90, 170))
def alignment(w, n, m):
    """A table in which each element needs its neighbours to the left and above."""
    table, x, y, best = w.array(n, m), w.array(n), w.array(m), w.array()
    verb, ahead = w.pick("min max add"), w.draw.choice([0, 0, 0, 1, 2])
    near = [(0, -1), (-1, 0), (-1, -1), (0, -2), (-1, ahead), (0, ahead), (-2, 0)]
    near += [(1, w.draw.choice([-1, 0, ahead])), (0, -w.draw.choice([3, 9]))]
    gaps = [w.array(n, m) for _ in range(w.draw.choice([0, 0, 0, 1, 2]))]
    offsets = near[:3] if w.chance(0.4) else [near[0], *w.draw.sample(near[1:], 2)]

    def element(i, j):
        def neighbours():
            values = [w.load(table, i + down, j + across) for down, across in offsets]
            for gap, (down, across) in zip(gaps, near, strict=False):
                longer = w.add(w.load(gap, i + down, j + across), w.constant(-1))
                values.append(w.combine(verb, longer, values[0]))
                w.store(values[-1], gap, i, j)
            merged = reduce(lambda a, b: w.combine(verb, a, b), values)
            return w.add(w.damped(merged) if verb == "add" else merged, w.load(y, j))

        def diagonal():
            return w.add(w.load(table, i - 1, j - 1), w.constant(1))

        style = w.pick("plain plain yield store")
        matches = style != "plain" and w.test(w.load(x, i), w.load(y, j))
        if style == "store":
            sides = (
                lambda side=side: w.store(side(), table, i, j) for side in (diagonal, neighbours)
            )
            w.branch(matches, *sides)
        else:
            w.assign(
                w.choose(matches, diagonal, neighbours) if matches else neighbours(), table, i, j
            )
        if w.chance(0.2):
            w.update("max", w.load(table, i, j), best)

    top, left = (-min(each[axis] for each in [*offsets, (-1, -1)]) for axis in (0, 1))
    w.nest([(top, n - max(0, *(down for down, _ in offsets))), (left, m - ahead)], element)


@family((9,), (80,), weight=0.6)
def paths(w, n):
    """Shortest paths, and the best split of each interval."""
    table, verb = w.array(n, n), w.pick("min max")

    def through(i, k, j, gap=0):
        return w.combine("add", w.load(table, i, k), w.load(table, k + gap, j))

    def relax(k, i, j):
        if w.chance(0.7):
            return w.update(verb, through(i, k, j), table, i, j)
        new = through(i, k, j)
        return w.branch(w.test(new, w.load(table, i, j)), lambda: w.store(new, table, i, j))

    def intervals(back):
        def element(j):
            w.gather(verb, (table, i, j), [(i, j)], lambda k: through(i, k, j, 1))

        w.loop((i := n - 1 - back) + 1, n, element)

    if w.chance(0.5):
        w.nest([n, n, n], relax)
    else:
        w.loop(0, n, intervals)


@family((5, 37), (70, 150))
def knapsack(w, n, m):
    """Offsets that are read from memory."""
    table, row, gain = w.array(n + 1, m), w.array(m), w.array(n)
    weights, is_in_place = w.indices(n, m), w.chance(0.3)

    def element(i, j):
        j = m - 1 - j if is_in_place else j
        old, new = ((row,), (row,)) if is_in_place else ((table, i), (table, i + 1))
        rest = j - w.load_index(weights, i)

        def keep():
            return w.load(*old, j)

        def take():
            return w.combine("max", keep(), w.add(w.load(*old, rest), w.load(gain, i)))

        if w.chance(0.5):
            w.store(w.choose([rest], take, keep), *new, j)
        else:
            w.branch([rest], lambda: w.store(take(), *new, j), lambda: w.store(keep(), *new, j))

    w.nest([n, m], element)


@family((5, 41), (70, 150))
def reductions(w, n, m):
    a, x, count = w.array(n, m), w.array(m), w.draw.choice([1, 1, 2, 3])
    menu = "add add sub max min" + " mul andi ori xori maxui" * (w.type[0] == "i")
    verbs, out = [w.pick(menu) for _ in range(count)], w.array(n, count)
    kept = [w.variable(w.zero()) for _ in verbs] if w.chance(0.35) else []

    def term(i, j):
        value = w.load(a, i, j)
        if w.mutates(0.15):
            return w.combine("add", value, w.convert(w.index(j), w.type))
        return w.combine("mul", value, w.load(x, j)) if w.chance(0.5) else value

    def carried(i, j, *totals):
        totals = [w.step(verb, t, term(i, j)) for verb, t in zip(verbs, totals, strict=True)]
        if w.mutates(0.1):
            w.store(totals[0], a, i, j)
        return totals[::-1] if w.mutates(0.05) else totals

    def in_variables(i, j):
        def steps():
            for verb, variable in zip(verbs, kept, strict=True):
                w.update(verb, term(i, j), variable)

        if w.chance(0.5):
            w.branch(w.test(term(i, j), w.load(kept[0])), steps)
        else:
            steps()

    def row(i, *totals):
        starts = totals or [w.load(out, i, slot) for slot in range(count)]
        ends = w.fold(0, m, starts, lambda j, *each: carried(i, j, *each))
        for slot, end in enumerate(ends if not totals or w.chance(0.3) else ()):
            w.store(end, out, i, slot)
        return ends if totals else []

    if kept:
        w.nest([n, m], in_variables)
        w.results += map(w.load, kept)
    else:
        w.results += w.fold(0, n, [w.zero() for _ in verbs] * w.chance(0.5), row)


@family((7, 37), (70, 400), weight=0.7)
def sparse(w, n, m):
    starts, columns = w.indices(n + 1, m + 1, is_sorted=True), w.indices(m, n)
    values, x, y, dense = w.array(m), w.array(n), w.array(n), w.array(n, 9)
    kind = w.pick("gather gather scatter rows lookup segment")

    def row(i):
        span = w.load_index(starts, i), w.load_index(starts, i + 1)

        def term(k):
            return w.combine("mul", w.load(values, k), w.load(x, w.load_index(columns, k)))

        def add_row(k, j):
            w.update("add", w.damped(w.load(dense, w.load_index(columns, k), j)), dense, i, j)

        if kind == "gather":
            w.gather("add", (y, i), [span], term)
        elif kind == "rows":
            w.nest([span, 9], add_row)
        elif kind == "segment":
            w.loop(
                0, span[1] - span[0], lambda j: w.update("add", w.load(x, i), values, span[0] + j)
            )
        elif kind == "scatter":
            w.loop(*span, lambda k: w.update("add", w.load(values, k), y, w.load_index(columns, k)))
        else:
            w.loop(0, m, lambda k: w.assign(term(k), values, k))

    w.loop(0, n, row)
