"""Families for what kernels seldom hold: guards that matter, and ops that are parallel already."""

from .families import family
from .values import Value


@family((6, 21), (70, 150), weight=1.2)
def guarded(w, n, m):
    """Accesses that only a test keeps in range, among tests on data."""
    a, b, out, total = w.plain(n, m), w.array(n, m), w.plain(n, m), w.array(n)
    where, offsets = w.indices(m, m * 2), w.plain(n, element="i32")

    def place(i, j):
        """A column, and the test that it is in range."""
        if w.chance(0.3):  # in 32 bits, which may wrap
            k = w.apply(w.pick("add sub"), w.integer(j, "i32"), w.raw_load(offsets, i))
            tests = (
                w.compare("sge", k, w.integer(0, "i32")),
                w.compare("slt", k, w.integer(m, "i32")),
            )
            return w.as_index(k), w.op("arith.andi", *tests)
        k = w.load_index(where, j) if w.chance(0.2) else j + w.draw.choice([-1, 1, 3])
        return k, [k, m - 1 - k]

    def element(i, j):
        k, is_inside = place(i, j)
        tests = [is_inside, w.test(w.load(b, i, j), w.zero())]
        if w.chance(0.3):
            tests[0] = w.holds(is_inside) if isinstance(is_inside, list) else is_inside
            tests = [w.op("arith.andi", *tests)]
        elif w.chance(0.3):
            tests = tests[w.strays(0.3) :][:1]
        w.draw.shuffle(tests)

        def value(test, *rest):
            return w.choose(test, lambda: value(*rest) if rest else w.load(a, i, k), w.zero)

        def effect(test, *rest):
            other = w.draw.choice([None, lambda: w.store(w.load(b, i, j), out, i, j)])
            w.branch(test, lambda: effect(*rest) if rest else action(), other)

        action = w.draw.choice(
            [
                lambda: w.update("add", w.load(a, i, j), out, i, k),
                lambda: w.store(w.load(a, i, k), out, i, j),
                lambda: w.update("add", w.load(a, i, k), total, i),
            ]
        )
        if w.chance(0.5):
            w.store(value(*tests), out, i, j)
        else:
            effect(*tests)

    w.nest([n, m], element)


@family((6, 21), (70, 150), weight=0.5)
def elementwise(w, n, m):
    a, b, out = w.plain(n, m), w.array(n, m), w.plain(n, m)
    vector = f"vector<4x{w.type}>"

    def element(i, j):
        w.assign(w.any_binary(w.any_unary(w.load(a, i, j)), w.load(b, i, j)), out, i, j)

    def load(array, i, j):
        dialect, address = w.address(array, (i, j))
        if dialect == "affine":
            return w.define(f"affine.vector_load {address}, {vector}", vector)
        if w.chance(0.5):
            return w.define(f"vector.load {address}, {vector}", vector)
        padded = address.replace(" :", f", {w.zero()} :")
        return w.define(f"vector.transfer_read {padded}, {vector}", vector)

    def vectors(i, quarter):
        value = load(w.draw.choice([a, out]), i, quarter * 4)
        splat = w.define(f"vector.broadcast {w.load(b, i, quarter)} : {w.type} to {vector}", vector)
        turned = f"vector.shuffle {value}, {splat} [3, 0, 5, 1] : {vector}, {vector}"
        value = w.op(f"arith.add{w.type[0]}", value, w.define(turned, vector))
        dialect, address = w.address(out, (i, quarter * w.draw.choice([4, 4, 2])))
        name = "affine.vector_store" if dialect == "affine" else "vector.store"
        w.emit(f"{name} {value}, {address}, {vector}")
        if w.chance(0.3):
            w.store(
                w.define(f"vector.extract {value}[2] : {w.type} from {vector}", w.type), b, i, 0
            )

    def total(i):
        """Integers alone, as the order of a parallel reduction is open."""
        j, zero, type_ = w.fresh("i"), w.constant(0, "i32"), "i32"
        bounds = f"({j}) = ({w.index(0)}) to ({w.index(m)}) step ({w.index(1)})"
        with w.region(f"scf.parallel {bounds} init ({zero}) -> {type_}", [zero]) as (result,):
            term = w.convert(w.load(a, i, j), type_)
            left, right = Value(w.fresh(), type_), Value(w.fresh(), type_)
            with w.region(f"scf.reduce({term} : {type_})"):
                w.emit(f"^bb0({left}: {type_}, {right}: {type_}):")
                w.emit(f"scf.reduce.return {w.add(left, right)} : {type_}")
        w.store(result, out, i, 0)

    match w.pick("parallel parallel vector vector total"):
        case "parallel":
            w.parallel([n, m], element)
        case "vector":
            w.nest([n, w.divided(m, "floordiv", 4)], vectors)
        case "total":
            w.loop(0, n, total)
