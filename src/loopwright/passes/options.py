"""Typed options, written as MLIR writes them: `tile-sizes=4,8 separate`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from loopwright.ir.diagnostics import UsageError

MAX_BRACKET_DEPTH = 64
_CLOSERS = {"(": ")", "{": "}", "[": "]", '"': '"', "'": "'"}
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}


class Kind(NamedTuple):
    """A type of option value."""

    placeholder: str  # stands for the value in --help
    description: str  # completes "expected ..."
    convert: Callable[[str], Any]  # gives None for text of another kind
    implied: str | None = None  # the value of an option that is only named


BOOLEAN = Kind("", "true or false", lambda text: _TRUTHS.get(text.lower()), implied="true")


def text(placeholder: str = "TEXT", implied: str | None = None) -> Kind:
    return Kind(placeholder, "text", str, implied)


def integer(at_least: int, at_most: int | None = None) -> Kind:
    def convert(text: str) -> int | None:
        is_number = re.fullmatch(r"-?[0-9]{1,19}", text)
        fits = is_number and int(text) >= at_least and (at_most is None or int(text) <= at_most)
        return int(text) if fits else None

    limit = "" if at_most is None else f" and at most {at_most}"
    return Kind("N", f"an integer of at least {at_least}{limit}", convert)


def _number(text: str) -> float | None:
    is_number = re.fullmatch(r"([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?", text)
    return float(text) if is_number else None


NON_NEGATIVE = Kind("X", "a number of at least 0", _number)
POSITIVE = Kind("X", "a positive number", lambda text: _number(text) or None)


def choice(*words: str, implied: str | None = None) -> Kind:
    description = "one of " + ", ".join(words)
    return Kind("|".join(words), description, lambda text: text if text in words else None, implied)


def list_of(element: Kind) -> Kind:
    def convert(text: str) -> tuple[Any, ...] | None:
        items = tuple(element.convert(_unwrap(item)) for item in split(text, ","))
        return None if None in items else items

    description = f"a list with commas, each item {element.description}"
    return Kind(f"{element.placeholder},...", description, convert)


class Option(NamedTuple):
    name: str
    kind: Kind
    default: Any = None
    summary: str = ""

    @property
    def keyword(self) -> str:
        """The name of the Python parameter that receives the value."""
        return self.name.replace("-", "_")

    @property
    def synopsis(self) -> str:
        if not self.kind.placeholder:
            return self.name
        value = f"={self.kind.placeholder}"
        return self.name + (value if self.kind.implied is None else f"[{value}]")

    def parse(self, given: str | None, owner: str) -> Any:
        """The value that `given` spells. `owner` says in a message what the option belongs to."""
        given = self.kind.implied if given is None else given
        value = None if given is None else self.kind.convert(given)
        if value is None:
            fault = "needs a value" if given is None else f"cannot be '{given}'"
            expected = f"expected {self.kind.description}"
            raise UsageError(f"option '{self.name}' of {owner} {fault}: {expected}")
        return value


def settings(owner: str, *options: Option) -> Kind:
    """An option that holds options of its own, with commas between them."""

    def convert(text: str) -> dict[str, Any]:
        return parse_options(" ".join(split(text, ",")), options, owner)

    return Kind(",".join(option.synopsis for option in options), "options with commas", convert)


def parse_options(written: str, options: Iterable[Option], owner: str) -> dict[str, Any]:
    """The value of each option by its keyword: the one that is written, or else the default."""
    known = {option.name: option for option in options}
    values = {option.keyword: option.default for option in known.values()}
    for setting in split(written, " \t\n"):
        name, equals, value = setting.partition("=")
        if name not in known:
            offer = "its options are " + ", ".join(known) if known else "it takes none"
            raise UsageError(f"{owner} has no option '{name}'; {offer}")
        values[known[name].keyword] = known[name].parse(_unwrap(value) if equals else None, owner)
    return values


def split(written: str, separators: str) -> list[str]:
    """The pieces between those separators that stand outside all brackets and quotes."""
    pieces = []
    start = 0
    awaited: list[str] = []
    for position, character in enumerate(written):
        if awaited and character == awaited[-1]:
            awaited.pop()
        elif awaited and awaited[-1] in "\"'":
            continue
        elif character in _CLOSERS:
            awaited.append(_CLOSERS[character])
            if len(awaited) > MAX_BRACKET_DEPTH:
                raise UsageError(f"brackets are nested more than {MAX_BRACKET_DEPTH} deep")
        elif character in ")}]":
            raise UsageError(f"unexpected '{character}' in '{written}'")
        elif character in separators and not awaited:
            pieces.append(written[start:position].strip())
            start = position + 1
    if awaited:
        raise UsageError(f"missing closing {awaited[-1]} in '{written}'")
    return [piece for piece in (*pieces, written[start:].strip()) if piece]


def _unwrap(value: str) -> str:
    """A value without the quotes or braces that let it hold spaces."""
    is_wrapped = len(value) >= 2 and value[0] in "{\"'" and value[-1] == _CLOSERS[value[0]]
    return value[1:-1] if is_wrapped else value
