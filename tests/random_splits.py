"""Random loops with random conditions, in scf, affine or cuda_tile, on integers of any width.

Each loop folds the outcome of every condition and the induction variable into a hash, so a missed,
repeated or misplaced iteration changes the result.
"""

import random

import numpy as np

from loopwright.backends.interpreter import interpret
from loopwright.backends.interpreter.cuda_tile import launch

RELATIONS = {
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less_than",
    "le": "less_than_or_equal",
    "gt": "greater_than",
    "ge": "greater_than_or_equal",
}
PARAMETERS = ("lower", "upper", "step", "p", "q")
WIDTHS = {"i8": 8, "i16": 16, "i32": 32, "i64": 64, "index": 64}


class Program:
    """`text` is a function of PARAMETERS, some of which it may have as constants instead."""

    def __init__(self, seed, dialect, is_simple=False):
        self.draw = draw = random.Random(seed)
        self.dialect, self.is_simple = dialect, is_simple
        self.is_tile = dialect == "cuda_tile"
        types = ["i8", "i8", "i16", "i32", "i64"] + ["index"] * (dialect == "scf")
        self.type = "index" if dialect == "affine" else draw.choice(types)
        self.is_unsigned = dialect != "affine" and draw.random() < 0.3
        self.lines, self.count = [], 0
        self.is_extreme = draw.random() < 0.5
        fixed = self._values(self.is_extreme)
        share = draw.choice([0, 0.5, 1])
        self.constants = {name: n for name, n in fixed.items() if draw.random() < share}
        if "upper" in self.constants or "lower" in self.constants:
            self.constants |= {"lower": fixed["lower"], "upper": fixed["upper"]}
            self.constants |= {"step": fixed["step"]} if fixed["step"] > 9 else {}
        if dialect == "affine":
            self.constants["step"] = fixed["step"]
        self.text = self._function()

    def inputs(self):
        return [self._wrap(n) for n in (self._values(self.is_extreme) | self.constants).values()]

    def run(self, module, inputs):
        if not self.is_tile:
            return interpret(module, "f", inputs)
        out = np.zeros(1, np.int64)
        launch(module, "f", [*inputs, out])
        return out.tolist()

    def _values(self, is_extreme):
        draw, size = self.draw, 1 << WIDTHS[self.type]
        least = 0 if self.is_unsigned else -size // 2
        greatest = least + size - 1

        def near(*centres):
            return max(least, min(draw.choice(centres) + draw.randint(-9, 9), greatest))

        # Affine loops are taken not to come near the limits themselves.
        edges = [least, greatest, least + size // 2] * is_extreme
        lower = near(0, 9, *edges * (self.dialect != "affine"))
        upper, step = near(lower + 9, lower + 20), draw.choice([1, 1, 1, 2, 3, 4, 7])
        if self.type == "i8" and draw.random() < 0.3:
            lower, upper, step = near(least), near(greatest), draw.choice([5, 16, 100, 127])
        points = [near(lower + 6, lower + 6, upper, 0, *edges) for _ in "pq"]
        return dict(zip(PARAMETERS, [lower, upper, step, *points], strict=True))

    def _wrap(self, number):
        half = 1 << WIDTHS[self.type] - 1
        return (number + half) % (2 * half) - half

    # Ops

    def _t(self, type_):
        return f"tile<{type_}>" if self.is_tile else type_

    def _add(self, text):
        self.count += 1
        self.lines.append(f"%v{self.count} = {text}")
        return f"%v{self.count}"

    def _op(self, name, *operands, type_):
        prefix = "" if self.is_tile else "arith."
        return self._add(f"{prefix}{name} {', '.join(operands)} : {self._t(type_)}")

    def _constant(self, number, type_):
        if self.is_tile:
            return self._add(f"constant <{type_}: {number}> : tile<{type_}>")
        return self._add(f"arith.constant {number} : {type_}")

    def _cast(self, value, source, target):
        if source == target:
            return value
        sign = self.draw.choice("su")
        is_wider = WIDTHS[target] > WIDTHS[source]
        if self.is_tile:
            name = f"exti {value} {'un' * (sign == 'u')}signed" if is_wider else f"trunci {value}"
            return self._add(f"{name} : tile<{source}> -> tile<{target}>")
        name = (
            "index_cast" if "index" in (source, target) else f"ext{sign}i" if is_wider else "trunci"
        )
        return self._add(f"arith.{name} {value} : {source} to {target}")

    def _select(self, condition, a, b, type_):
        if self.is_tile:
            return self._add(f"select {condition}, {a}, {b} : tile<i1>, tile<{type_}>")
        return self._op("select", condition, a, b, type_=type_)

    # Conditions

    def _may_compute(self):
        """Arithmetic on indices is taken not to overflow. All other arithmetic may."""
        return not self.is_simple and not (self.type == "index" and self.is_extreme)

    def _comparison(self):
        draw, type_ = self.draw, self.type
        sides = ["%i", self.names[draw.choice("pq")]]
        if self._may_compute() and draw.random() < 0.5:
            if draw.random() < 0.3:
                type_ = draw.choice(["i8", "i16", "i32", "i64"])
                sides = [self._cast(side, self.type, type_) for side in sides]
            for _ in range(draw.randint(0, 2)):
                which, name = draw.choice([0, 0, 1]), draw.choice(["addi", "subi", "muli"])
                operands = [sides[which], self._constant(draw.choice([1, 2, 3, -2, 100]), type_)]
                if draw.random() < 0.3:
                    operands[1] = draw.choice(sides)
                if name == "muli" and type_ == "index":
                    operands[1] = self._constant(draw.choice([2, -3]), type_)
                sides[which] = self._op(name, *draw.sample(operands, 2), type_=type_)
        left, right = draw.sample(sides, 2)
        relation = draw.choice(list(RELATIONS)[2 * self.is_simple :])
        is_unsigned = self.is_unsigned != (draw.random() < 0.1)
        if self.is_tile:
            operands = f"{left}, {right}, {'un' * is_unsigned}signed"
            return self._add(f"cmpi {RELATIONS[relation]} {operands} : tile<{type_}> -> tile<i1>")
        predicate = relation if relation in ("eq", "ne") else "su"[is_unsigned] + relation
        return self._op(f"cmpi {predicate},", left, right, type_=type_)

    def _condition(self):
        if self.is_simple or self.draw.random() < 0.6:
            return self._comparison()
        name = self.draw.choice(["andi", "ori", "xori"])
        other = self._comparison() if self.draw.random() < 0.8 else self._constant(1, "i1")
        return self._op(name, self._comparison(), other, type_="i1")

    def _affine_set(self):
        def constraint():
            a, b, c = (
                self.draw.choice(options)
                for options in ([1, -1, 2, -3, 0], [0, 1, -1], range(-9, 20))
            )
            return f"{a} * d0 + {b} * s0 + {c} {self.draw.choice(['>=', '>=', '=='])} 0"

        constraints = ", ".join(constraint() for _ in range(self.draw.randint(1, 3)))
        return f"affine_set<(d0)[s0] : ({constraints})>(%i)[{self.names['p']}]"

    # Statements, each from one hash to the next

    def _mix(self, total):
        scaled = self._op(
            "muli", total, self._constant(self.draw.randrange(3, 999, 2), "i64"), type_="i64"
        )
        return self._op("addi", scaled, self.wide, type_="i64")

    def _statement(self, total, depth):
        draw, wide = self.draw, self._t("i64")
        if not self.is_simple and draw.random() < 0.25:
            return self._select(self._condition(), self._mix(total), self._mix(total), "i64")
        prefix = "" if self.is_tile else "scf."
        if self.dialect == "affine" and self._may_compute() and draw.random() < 0.5:
            prefix, condition = "affine.", self._affine_set()
        else:
            condition = self._condition()
        result = self._add(f"{prefix}if {condition} -> ({wide}) {{")
        for ending in "} else {", "}":
            inner = self._mix(total)
            if depth and draw.random() < 0.25:
                inner = self._statement(inner, depth - 1)
            leaves = self.is_tile and draw.random() < 0.2
            self.lines += [f"{'continue' if leaves else prefix + 'yield'} {inner} : {wide}", ending]
        return result

    def _loop(self):
        lower, upper, step = (self.names[name] for name in PARAMETERS[:3])
        type_, sign = self._t(self.type), "unsigned" * self.is_unsigned
        carried = f"(%total = {self._constant(1, 'i64')}) -> ({self._t('i64')})"
        if self.is_tile:
            head = f"for {sign} %i in ({lower} to {upper}, step {step}) : {type_} iter_values"
            return self._add(f"{head}{carried} {{")
        if self.dialect == "affine":
            step = self.constants["step"]
        head = f"{self.dialect}.for {sign} %i = {lower} to {upper} step {step} iter_args{carried}"
        return self._add(f"{head} : {type_} {{" if self.dialect == "scf" else f"{head} {{")

    def _function(self):
        self.names = {name: f"%{name}" for name in PARAMETERS}
        for name, number in self.constants.items():
            self.names[name] = self._constant(self._wrap(number), self.type)
        result = self._loop()
        self.wide, total = self._cast("%i", self.type, "i64"), "%total"
        for _ in range(self.draw.randint(1, 2)):
            total = self._statement(total, depth=1)
        ending = "continue" if self.is_tile else f"{self.dialect}.yield"
        body = "\n".join([*self.lines, f"{ending} {total} : {self._t('i64')}", "}"])
        parameters = ", ".join(f"%{name}: {self._t(self.type)}" for name in PARAMETERS)
        if not self.is_tile:
            return f"func.func @f({parameters}) -> i64 {{\n{body}\nreturn {result} : i64\n}}"
        store = f"store_ptr_tko weak %out, {result} : tile<ptr<i64>>, tile<i64> -> token"
        entry = f"entry @f({parameters}, %out: tile<ptr<i64>>) {{\n{body}\n{store}\n}}"
        return f"cuda_tile.module @m {{ {entry} }}"
