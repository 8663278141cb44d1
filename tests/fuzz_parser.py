"""Damages our own MLIR files at random. Each must get an error with a place, or else round-trip.

python tests/fuzz_parser.py --minutes 30
"""

import argparse
import random
import re
import signal
import sys
import time
import traceback
from collections import Counter
from itertools import count

from oracles import ROOT

from loopwright.dialects import parse, to_text
from loopwright.ir.diagnostics import LoopwrightError

PATIENCE = 5  # seconds of processor time for one input
AWKWARD = [
    *("0", "-1", "9223372036854775807", "-9223372036854775808", "1" + "0" * 30, "0x", "1e999"),
    *("1.0e999", "f32", "index", "i1", "i0", "ui8", "f80", "none", "()", "[]", "{}", "<>", "?"),
    *("vector<4xf32>", "vector<[4]xi1>", "vector<f32>", "memref<*xf32>", "memref<f32>"),
    *("tensor<?xf32>", "!x.y", "#x.y", "unit", "dense<0>", "array<i32>", "array<i64: -1, 7>"),
    *("affine_map<() -> ()>", "affine_map<(d0)[s0] -> (d0 mod 0, s0)>", '""', '"\\', "@", "%", "^"),
    *("\0", "\r", "\f", "é", "\N{SUPERSCRIPT TWO}", "\N{ARABIC-INDIC DIGIT ONE}", "//", "loc("),
]


def tokens_of(text):
    return re.findall(r'"[^"\n]*"|[%#!^@]?[\w.]+|\s+|.', text)


def seeds():
    """Each function of each file, in custom and generic form: short inputs get further."""
    for path in sorted([*ROOT.glob("examples/**/*.mlir"), *ROOT.glob("tests/**/*.mlir")]):
        text = path.read_text()
        head, *functions = re.split(r"(?m)^(?=func\.func)", text)
        for part in [text, *(head + each for each in functions if len(functions) > 1)]:
            try:
                yield from (to_text(parse(part), generic=True), part)
            except LoopwrightError:
                continue  # it calls another function


def mutate(rng, text, other):
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        text = rng.choice([_token] * 8 + [_line] * 2 + [_character, _everywhere])(rng, text, other)
    return text


def _token(rng, text, other):
    """Delete or replace tokens; often by one of the same sort, to get further."""
    tokens = tokens_of(re.sub("//.*", "", text)) or [""]
    at = rng.choice([i for i, token in enumerate(tokens) if not token.isspace()] or [0])
    alike = [token for token in tokens + tokens_of(other) if token[:1] == tokens[at][:1]]
    new = rng.choice(rng.choice([tokens, alike, alike, AWKWARD]))
    tokens[at : at + rng.choice([1, 1, 1, 1, 0, 2, 4])] = rng.choice([[new], [new], [new], []])
    return "".join(tokens)


def _everywhere(rng, text, other):
    """Replace all mentions of a type, number or attribute, so that they still agree."""
    pattern = r"\b(?:\w+<[^<>]*>|[fi]\d+\b|index\b|\d+\b)"
    old, new = (rng.choice(re.findall(pattern, each) or ["0"]) for each in (text, other))
    return text.replace(old, rng.choice([new, rng.choice(AWKWARD)]))


def _line(rng, text, other):
    lines = text.split("\n")
    at = rng.randrange(len(lines))
    new = rng.choice(rng.choice([lines, other.split("\n")]))
    lines[at : at + rng.randrange(2)] = rng.choice([[new], []])
    return "\n".join(lines)


def _character(rng, text, other):
    at = rng.randrange(len(text) + 1)
    return text[:at] + rng.choice(["", text[at + 1 :], chr(rng.randrange(256)) + text[at:]])


def examine(text):
    """Whether the text is accepted. Anything but a proper outcome raises."""
    try:
        module = parse(text)
    except LoopwrightError as error:
        message, place = str(error), error.diagnostic.location
    else:
        generic = to_text(module, generic=True)
        assert len(parse(generic).walk()) == len(module.walk())
        assert len(parse(to_text(module)).walk()) == len(module.walk())
        return True
    assert place, message
    return False


def inputs(seed):
    rng, texts = random.Random(seed), list(seeds())
    weights = [len(text) ** -0.5 for text in texts]
    while True:
        yield mutate(rng, *rng.choices(texts, weights, k=2))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=1)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    signal.signal(signal.SIGPROF, _give_up)
    deadline, tally, seen = time.monotonic() + 60 * options.minutes, Counter(), set()
    for number, text in zip(count(), inputs(options.seed)):
        if time.monotonic() > deadline:
            break
        signal.setitimer(signal.ITIMER_PROF, PATIENCE)
        try:
            tally["accepted" if examine(text) else "refused"] += 1
        except Exception as error:
            tally["faults"] += 1
            place = traceback.extract_tb(error.__traceback__)[-1]
            if (
                kind := (place.filename, place.lineno, str(error).partition("error")[2][:30])
            ) in seen:
                continue
            seen.add(kind)
            print(f"// ----- input {number}\n{text}\n{traceback.format_exc(-4)}", flush=True)
    signal.setitimer(signal.ITIMER_PROF, 0)
    outcomes = ", ".join(f"{tally[name]:,} {name}" for name in ("accepted", "refused", "faults"))
    print(f"{tally.total():,} inputs: {outcomes}")
    return bool(tally["faults"])


def _give_up(*_):
    raise TimeoutError


if __name__ == "__main__":
    sys.exit(main())
