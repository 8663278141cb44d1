"""Writing loops and branches in every form, with ranges and conditions that stray a little."""

from contextlib import contextmanager

from .program import Index
from .values import DIVISIONS, Value, Values, listed


class Control(Values):
    """A body is a function that writes ops, and returns the values to yield, if any."""

    def fold(self, low, high, inits, body, is_exact=False):
        """`body(i, *carried)` for each `i` in the range or, unless it `is_exact`, for most."""
        low, high, step = Index.of(low), Index.of(high), 1
        lows, highs, is_reversed = [low], [high], self.mutates(0.08)
        if not is_exact:
            step = self.draw.choice([2, 3]) if self.mutates(0.03) else 1
            lows = [low + int(self.mutates(0.05))]
            highs = [high - int(self.mutates(0.05))]
            if self.mutates(0.03):
                highs.append(Index.of(self.draw.choice([5, 11, 40, 100])))
            if self.mutates(0.02):
                lows.append(Index.of(3))

        def inside(counter, *carried):
            i = low + high - 1 - counter if is_reversed else counter
            if is_exact or not self.mutates(0.04):
                return body(i, *carried) or []
            otherwise = (lambda: carried) if carried else None
            return self.branch(
                self.index_test(i, high), lambda: body(i, *carried), otherwise, inits
            )

        if self.is_affine(*lows, *highs):
            self.dims.add(name := self.fresh("i"))
            bounds = f"max {self.map(lows)} to min {self.map(highs)} step {step}"
            return self._for("affine", Value(name, "index"), bounds, inits, inside)
        first, end = (
            self.extreme(word, *each) if len(each) > 1 else each[0]
            for word, each in (("max", lows), ("min", highs))
        )
        type_ = "i32" if self.mutates(0.08) else "index"
        first, end, by = (self.integer(each, type_) for each in (first, end, step))
        if self.mutates(0.05):
            return self._while(first, end, by, inits, inside)
        counter = Value(self.fresh("i"), type_)
        return self._for("scf", counter, f"{first} to {end} step {by}", inits, inside)

    def loop(self, low, high, body, is_exact=False):
        self.fold(low, high, [], lambda i: body(i) and None, is_exact)

    def nest(self, ranges, body, order=None):
        """`body` takes the variables in the order of the `ranges`, however the loops are nested."""
        order = order or list(range(len(ranges)))
        if self.mutates(0.15):
            order = self.draw.sample(order, len(order))

        def level(known):
            if len(known) == len(order):
                return body(*(known[axis] for axis in range(len(order))))
            axis = order[len(known)]
            low, high = ranges[axis] if isinstance(ranges[axis], tuple) else (0, ranges[axis])
            return self.loop(low, high, lambda i: level(known | {axis: i}))

        level({})

    def parallel(self, extents, body):
        names = [self.fresh("i") for _ in extents]
        form = "affine" if self.is_affine(*extents) else self.pick("scf forall")
        highs, variables = listed(map(self.index, extents)), listed(names)
        if form == "affine":
            self.dims.update(names)
            header = f"affine.parallel ({variables}) = ({listed([0] * len(names))})"
            header += f" to ({listed(extents)})"
        elif form == "forall":
            header = f"scf.forall ({variables}) in ({highs})"
        else:
            zeros, ones = (listed([self.index(number)] * len(names)) for number in (0, 1))
            header = f"scf.parallel ({variables}) = ({zeros}) to ({highs}) step ({ones})"
        with self.region(header):
            body(*map(Index.of, names))

    @contextmanager
    def region(self, header, likes=()):
        """Gives the op's results, which have the types of `likes`."""
        results = self._like(likes)
        self.emit(f"{listed(results)} = {header} {{" if results else f"{header} {{")
        yield results
        self.emit("}")

    def _like(self, values):
        return [Value(self.fresh(), value.type) for value in values]

    def _yield(self, dialect, values):
        if values:
            self.emit(f"{dialect}.yield {listed(values)} : {_types(values)}")

    def _for(self, dialect, counter, bounds, inits, body):
        carried, header = self._like(inits), f"{dialect}.for {counter} = {bounds}"
        if inits:
            header += f" iter_args({_pairs(carried, inits)}) -> ({_types(inits)})"
        with self.region(header + " : i32" * (counter.type == "i32"), inits) as results:
            self._yield(dialect, body(self.as_index(counter), *carried))
        return results

    def _while(self, first, end, step, inits, body):
        state = [first, *inits]
        before, after, types = self._like(state), self._like(state), _types(state)
        header = f"scf.while ({_pairs(before, state)}) : ({types}) -> ({types})"
        with self.region(header, state) as results:
            goes_on = self.compare("slt", before[0], end)
            self.emit(f"scf.condition({goes_on}) {listed(before)} : {types}\n}} do {{")
            self.emit(f"^bb0({listed(f'{each}: {each.type}' for each in after)}):")
            carried = body(self.as_index(after[0]), *after[1:])
            self._yield("scf", [self.add(after[0], step), *carried])
        return results[1:]

    # Branches

    def index_test(self, i, other):
        """A condition on indices: forms that are all at least zero."""
        match self.draw.randrange(6):
            case 0:
                return [self.divided(i, "mod", self.draw.choice([2, 3])) - 1]
            case 1:
                return [i - 1, other - i - 2]
            case 2:
                return [i - other, other - i]
            case 3:
                return [other - i * 2]
        return [(i - self.draw.choice([1, 2, 5, other])) * self.draw.choice([1, 1, -1])]

    def holds(self, forms):
        tests = []
        for form in forms:
            type_ = self.index_type
            left, right = Index(form.terms[:1]), Index(form.terms[1:], form.constant) * -1
            tests.append(self.compare("sge", self.integer(left, type_), self.integer(right, type_)))
        while len(tests) > 1:
            tests[:2] = [self.op("arith.andi", *tests[:2])]
        return tests[0]

    def branch(self, condition, then, otherwise=None, likes=()):
        """`condition` is an i1, or a list of forms that must not be negative."""
        if isinstance(condition, list) and self.is_affine(*condition):
            words = [f"{form} >= 0" for form in condition]
            dialect, test = "affine", self.map(condition, "affine_set<({}) : ({})>", words)
        else:
            dialect, test = (
                "scf",
                self.holds(condition) if isinstance(condition, list) else condition,
            )
        arrow = f" -> ({_types(likes)})" if likes else ""
        with self.region(f"{dialect}.if {test}{arrow}", likes) as results:
            for position, body in enumerate(filter(None, (then, otherwise))):
                self.lines += ["} else {"] * position
                values = body()
                self._yield(dialect, values if likes else ())
        return results

    def choose(self, condition, then, otherwise):
        """One of two numbers. Only the chosen one is computed."""
        like = [Value("", self.type)]
        return self.branch(condition, lambda: [then()], lambda: [otherwise()], like)[0]

    def divide(self, left, right):
        """Now and then only a test keeps the divisor from zero."""
        if right.type[0] == "f" or not self.strays(0.3):
            return super().divide(left, right)
        name, zero = f"arith.{self.pick(DIVISIONS)}", self.constant(0, right.type)
        sides = (lambda: [self.op(name, left, right)]), (lambda: [left])
        return self.branch(self.compare("ne", right, zero), *sides, [left])[0]

    def switch(self, i, *bodies):
        self.emit(f"scf.index_switch {self.index(self.divided(i, 'mod', len(bodies)))}")
        for label, body in zip([*range(len(bodies) - 1), None], bodies, strict=True):
            with self.region("default" if label is None else f"case {label}"):
                body()
                self.emit("scf.yield")


def _types(values):
    return listed(value.type for value in values)


def _pairs(names, values):
    return listed(f"{name} = {value}" for name, value in zip(names, values, strict=True))
