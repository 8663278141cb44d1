"""Writing MLIR's indices and arithmetic, each in one of its many spellings.

What MLIR leaves undefined but we define is used only if the program need not be portable.
"""

from typing import NamedTuple

from .program import Index

FLOATS, INTEGERS = ["f32", "f64"], ["i8", "i16", "i32", "i64"]
FLOAT_UNARY = "arith.negf math.absf math.floor math.ceil math.round math.roundeven math.trunc"
LIBM = "math.sin math.cos math.tanh math.atan math.erf math.exp math.expm1 math.cbrt"
INTEGER_UNARY = "math.absi math.ctlz math.cttz math.ctpop"
DIVISIONS = "divsi divui remsi remui floordivsi ceildivsi ceildivui"
BINARY = {
    "f": "addf subf mulf maximumf minimumf",
    "i": "addi subi muli andi ori xori maxsi minsi maxui minui",
}
PREDICATES = {"f": "olt ole ogt oge one ult uge une oeq", "i": "slt sle sgt sge eq ne ult uge"}
VERBS = {
    "f": {"add": "addf", "sub": "subf", "mul": "mulf", "max": "maximumf", "min": "minimumf"},
    "i": {"add": "addi", "sub": "subi", "mul": "muli", "max": "maxsi", "min": "minsi"},
}


class Value(NamedTuple):
    name: str
    type: str

    def __str__(self):
        return self.name


def listed(items):
    return ", ".join(map(str, items))


class Values:
    def __init__(self, draw, is_portable):
        self.draw, self.is_portable = draw, is_portable
        self.lines, self.helpers, self.count = [], [], 0
        self.dims = set()  # the values that affine ops may take
        self.type = draw.choice(["f32", "f32", "f64", "f64", "f64", "i32", "i32", *INTEGERS])
        self.wildness = draw.choice([0, 0.5, 1, 1, 2])
        self.style = draw.choice(["affine"] * 5 + ["scf", "scf", "mixed"])
        self.index_type = draw.choice(["index", "index", "i32", "i64"])

    def chance(self, probability):
        return self.draw.random() < probability

    def mutates(self, probability):
        """Some programs are textbook kernels, and others are far from any."""
        return self.chance(probability * self.wildness)

    def strays(self, probability):
        """Whether to write something whose meaning only we define, an error included."""
        return not self.is_portable and self.mutates(probability)

    def pick(self, words):
        return self.draw.choice(words.split())

    def fresh(self, stem="v"):
        self.count += 1
        return f"%{stem}{self.count}"

    def emit(self, text):
        self.lines.append(text)

    def define(self, text, type_):
        self.emit(f"{(name := self.fresh())} = {text}")
        return Value(name, type_)

    def op(self, name, *operands):
        type_ = operands[-1].type
        return self.define(f"{name} {listed(operands)} : {type_}", type_)

    def constant(self, number, type_=None):
        type_ = type_ or self.type
        text = float(number) if type_[0] == "f" else int(number)
        return self.define(f"arith.constant {text} : {type_}", type_)

    def cast(self, name, value, type_):
        if value.type == type_:
            return value
        return self.define(f"arith.{name} {value} : {value.type} to {type_}", type_)

    # Indices

    def is_affine(self, *indices):
        wanted = self.style == "affine" or (self.style == "mixed" and self.chance(0.6))
        return wanted and all(name in self.dims for each in indices for name in each.names)

    def map(self, indices, template="affine_map<({}) -> ({})>", words=None):
        names = listed(dict.fromkeys(name for each in indices for name in each.names))
        return template.format(names, listed(words or indices)).replace("%", "") + f"({names})"

    def integer(self, index, type_):
        index = Index.of(index)
        parts = []
        for name, scale in index.terms:
            part = self.cast("index_cast", Value(name, "index"), type_)
            parts.append(part if scale == 1 else self.mul(part, self.constant(scale, type_)))
        if index.constant or not parts:
            parts.append(self.constant(index.constant, type_))
        while len(parts) > 1:
            parts[:2] = [self.add(*parts[:2])]
        return parts[0]

    def index(self, index):
        index = Index.of(index)
        is_plain = len(index.terms) + bool(index.constant) < 2
        type_ = "index" if is_plain else self.index_type
        return self.cast("index_cast", self.integer(index, type_), "index")

    def as_index(self, value):
        return Index.of(self.cast("index_cast", value, "index").name)

    def divided(self, index, word, divisor):
        """`word` is floordiv or mod, and the index is not negative."""
        if self.is_affine(index):
            text = self.map([index], words=[f"({index}) {word} {divisor}"])
            self.dims.add((value := self.define(f"affine.apply {text}", "index")).name)
            return Index.of(value.name)
        name = self.pick("remsi remui" if word == "mod" else "divsi divui floordivsi")
        operands = self.index(index), self.constant(divisor, "index")
        return self.as_index(self.op(f"arith.{name}", *operands))

    def wrapped(self, index, size):
        """The index modulo a size, as C or else as Python would write it."""
        if self.chance(0.5):
            return self.as_index(self.op("arith.remsi", *map(self.index, (index + size * 2, size))))
        index, size = self.index(index), self.index(size)
        turns = self.op("arith.floordivsi", index, size)
        return self.as_index(self.apply("sub", index, self.mul(turns, size)))

    def extreme(self, word, *indices):
        indices = [Index.of(each) for each in indices]
        if self.is_affine(*indices):
            return self.as_index(self.define(f"affine.{word} {self.map(indices)}", "index"))
        return self.as_index(self.apply(word, *map(self.index, indices)))

    # Numbers

    def convert(self, value, type_):
        old, new = value.type, type_
        if old == "index":
            return self.convert(self.cast("index_cast", value, "i32"), new)
        if old[0] == new[0]:
            grows = int(new[1:]) > int(old[1:])
            names = ("extf", "truncf") if old[0] == "f" else (self.pick("extsi extui"), "trunci")
            return self.cast(names[not grows], value, new)
        if new[0] == "f":
            return self.cast(self.pick("sitofp uitofp"), value, new)
        if self.strays(0.3):
            return self.cast(
                self.pick("fptosi fptoui"), self.mul(value, self.constant(900, old)), new
            )
        scaled = self.mul(value, limit := self.constant(100, old))
        fits = self.compare("olt", self.op("math.absf", scaled), limit)
        return self.cast("fptosi", self.op("arith.select", fits, scaled, limit), new)

    def compare(self, predicate, left, right):
        text = f"arith.cmp{left.type[0]} {predicate}, {left}, {right} : {left.type}"
        return self.define(text, "i1")

    def test(self, left, right):
        return self.compare(self.pick(PREDICATES[left.type[0]]), left, right)

    def apply(self, verb, left, right):
        if verb in ("max", "min") and left.type[0] == "f" and self.strays(0.15):
            return self.op(f"arith.{verb}numf", left, right)
        if verb in ("max", "min") and self.chance(0.4):
            sign, order = "o" if left.type[0] == "f" else "s", "g" if verb == "max" else "l"
            wins = self.compare(sign + order + self.pick("t e"), left, right)
            return self.op("arith.select", wins, left, right)
        return self.op(f"arith.{VERBS[left.type[0]].get(verb, verb)}", left, right)

    def add(self, left, right):
        return self.apply("add", left, right)

    def mul(self, left, right):
        return self.apply("mul", left, right)

    def combine(self, verb, left, right):
        """As `apply`, but now and then with something else."""
        if self.mutates(0.15):
            left, right = right, left
        if self.mutates(0.1):
            return self.any_binary(left, right)
        if left.type == "f32" and self.mutates(0.08):  # as C does, beside a double constant
            wide = self.apply(verb, self.convert(left, "f64"), self.convert(right, "f64"))
            return self.convert(wide, "f32")
        value = self.apply(verb, left, right)
        return self.any_unary(value) if self.mutates(0.04) else value

    def damped(self, value):
        """Long chains stay finite, and a wrong order shows in integers too."""
        return self.mul(value, self.constant(0.375 if value.type[0] == "f" else 3, value.type))

    def divide(self, left, right):
        one = self.constant(1, right.type)
        if right.type[0] == "f":
            return self.op("arith.divf", left, self.add(self.op("math.absf", right), one))
        divisor = self.add(self.op("arith.andi", right, self.constant(7, right.type)), one)
        return self.op(f"arith.{self.pick(DIVISIONS)}", left, divisor)

    def any_binary(self, left, right):
        kind = left.type[0]
        match self.draw.randrange(10):
            case 0:
                return self.divide(left, right)
            case 1:
                return self.op("arith.select", self.test(left, right), left, right)
            case 2:
                return self.call(left, right)
            case 3 if kind == "f":
                return self.op("math.fma", left, right, left)
            case 3:
                count = self.op("arith.andi", right, self.constant(7, right.type))
                count = right if self.strays(0.3) else count
                return self.op(f"arith.{self.pick('shli shrsi shrui')}", left, count)
        return self.op(f"arith.{self.pick(BINARY[kind])}", left, right)

    def any_unary(self, value):
        is_float = value.type[0] == "f"
        match self.draw.randrange(6):
            case 0:
                other = self.convert(value, self.draw.choice(FLOATS + INTEGERS))
                return self.convert(other, value.type)
            case 1 if is_float:
                return self.op(self.pick(LIBM), value)
            case 2 if is_float:
                return self.op("math.sqrt", self.op("math.absf", value))
            case 1 | 2:
                name = self.pick(f"{DIVISIONS} shli shrsi shrui")
                return self.op(f"arith.{name}", value, self.constant(3, value.type))
        return self.op(self.pick(FLOAT_UNARY if is_float else INTEGER_UNARY), value)

    def call(self, left, right):
        name, type_ = "@" + self.fresh("helper")[1:], left.type
        self.helpers.append(
            f"func.func private {name}(%a: {type_}, %b: {type_}) -> {type_} {{\n"
            f"%c = arith.sub{type_[0]} %a, %b : {type_}\nreturn %c : {type_}\n}}"
        )
        return self.define(
            f"func.call {name}({left}, {right}) : ({type_}, {type_}) -> {type_}", type_
        )
