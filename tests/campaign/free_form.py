"""Programs with no shape in particular: any nesting of loops, branches and assignments."""

from .families import family


@family((10, 7), (75, 70), weight=5)
def free_form(w, n, m):
    _FreeForm(w, n, m).write()


class _FreeForm:
    """Each variable stays below n or below m, and an axis that it may walk is as long."""

    def __init__(self, w, n, m):
        self.w, self.sizes = w, [n, m]
        shapes = w.draw.choices([(n, m), (n, m), (m, n), (n, n), (n,), (m,), (n + m,), ()], k=4)
        self.arrays = [w.array(*(e + 2 for e in shape)) for shape in shapes]
        self.arrays += [w.variable(w.constant(1)) for _ in range(w.draw.choice([0, 0, 1, 2]))]
        self.outputs = w.draw.sample(self.arrays, w.draw.choice([1, 1, 2, 3]))
        self.outputs += [each for each in self.arrays[4:] if each not in self.outputs]
        self.inputs = [each for each in self.arrays if each not in self.outputs or w.chance(0.5)]
        self.inputs = self.inputs or self.arrays
        self.table = w.indices(n + m + 1, 2)

    def write(self):
        w, values = self.w, []
        for _ in range(w.draw.choice([1, 1, 2])):
            values += self.loop([], values, w.draw.choice([1, 1, 2, 2, 2, 3]))
        w.results += [*values[-2:], *map(w.load, self.arrays[4:])]

    def loop(self, variables, values, depth):
        w, size = self.w, self.w.draw.choice(self.sizes)
        alike = [i for i, bound in variables if bound == size]
        low = w.draw.choice([0] * 5 + [i for i, _ in variables])
        high = w.draw.choice([size] * 4 + alike + [i + 1 for i in alike])
        inits = [self.value(variables, values) for _ in range(w.draw.choice([0, 0, 0, 1, 2]))]

        def body(i, *carried):
            inner, known = [*variables, (i, size)], [*values, *carried]
            for _ in range(w.draw.choice([0, 0, 1] if depth > 1 else [1, 1, 2])):
                self.statement(inner, known)
            for _ in range(w.draw.choice([1, 1, 1, 2]) if depth > 1 else 0):
                known += self.loop(inner, known, depth - 1)
                if w.chance(0.25):
                    self.statement(inner, known)
            return [
                w.step(w.pick("add add max"), each, self.value(inner, known))
                if w.chance(0.8)
                else each
                for each in w.draw.sample(carried, len(carried))
            ]

        return w.fold(low, high, inits, body)

    def statement(self, variables, values, depth=2):
        w = self.w

        def nested():
            inner = list(values)
            for _ in range(w.draw.choice([1, 1, 2])):
                self.statement(variables, inner, depth - 1)

        (i, size), (other, _) = w.draw.choices(variables, k=2)
        if depth and w.chance(0.25):
            if w.chance(0.05):
                return w.switch(i, nested, nested, nested)
            if w.chance(0.5):
                test = w.test(self.value(variables, values), self.load(variables))
            else:
                test = w.index_test(i, size if other == i else other)
            return w.branch(test, nested, nested if w.chance(0.5) else None)
        values.append(value := self.value(variables, values))
        place = self.place(w.draw.choice(self.outputs), variables)
        if w.chance(0.5):
            return w.update(w.pick("add add sub min"), value, *place)
        return w.assign(value, *place)

    def value(self, variables, values):
        w = self.w
        other = w.draw.choice(values[-3:]) if values and w.chance(0.4) else self.load(variables)
        if variables and w.chance(0.06):
            other = w.convert(w.index(w.draw.choice(variables)[0]), w.type)
        value = w.combine(w.pick("add sub"), self.load(variables), other)
        return w.damped(value) if w.chance(0.7) else value

    def load(self, variables):
        return self.w.load(*self.place(self.w.draw.choice(self.inputs), variables))

    def place(self, array, variables):
        unused, subscripts = list(variables), []
        for extent in reversed(array.extents):
            subscripts.insert(0, self.subscript(extent - 2, unused))
        return array, *subscripts

    def subscript(self, extent, unused):
        w = self.w
        fitting = [each for each in unused if each[1] == extent]
        if extent not in self.sizes:
            return sum({size: i for i, size in unused}.values(), extent * 0)
        if not fitting:
            return w.draw.randrange(2)
        i, _ = chosen = fitting[-1] if w.chance(0.7) else w.draw.choice(fitting)
        if w.chance(0.9):
            unused.remove(chosen)
        match w.draw.randrange(24):
            case 0:
                return w.divided(i, w.pick("mod floordiv"), w.draw.choice([2, 3]))
            case 1:
                return i + w.load_index(self.table, i)
            case 2:
                return extent - i
        return i + w.draw.choice([0, 0, 0, 0, 1, 2])
