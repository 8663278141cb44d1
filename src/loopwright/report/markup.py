"""Building HTML and SVG so that text stays text: every string is escaped, unless we built it."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape

from .document import printable


class Markup(str):
    """Made by `tag`, or else a constant of ours."""


Child = str | None | Iterable["Child"]


def tag(name: str, *children: Child, **attributes: object) -> Markup:
    """`name` may carry classes, as in `div.panel`. In attributes, `_` stands for `-`."""
    name, *classes = name.split(".")
    pairs = {"class": " ".join(classes) or None, **attributes}
    spelled = "".join(
        f' {key.replace("_", "-")}="{_spell(value)}"'
        for key, value in pairs.items()
        if value is not None
    )
    return Markup(f"<{name}{spelled}>{_join(children)}</{name}>")


def _spell(value: object) -> str:
    return f"{value:.1f}".removesuffix(".0") if isinstance(value, float) else _join(str(value))


def _join(child: Child) -> str:
    if isinstance(child, str):
        return child if isinstance(child, Markup) else escape(printable(child))
    return "".join(map(_join, child or ()))
