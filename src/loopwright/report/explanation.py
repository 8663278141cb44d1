"""What `explain` returns: an account that shows itself in whatever medium it finds itself."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from .document import Document, Finding

if TYPE_CHECKING:
    from .terminal import Layout


class Explanation:
    """What was done to each loop of a function, or why not."""

    def __init__(self, documents: Iterable[Document]) -> None:
        self._documents = list(documents)

    @property
    def findings(self) -> list[tuple[str, str]]:
        """Why each nest is fast or slow: "fast", "slow" or "note", and a sentence."""
        sections = [section for each in self._documents for section in each.sections]
        found: list[Finding] = [finding for section in sections for finding in section.findings]
        return [(finding.tone, "".join(finding.headline)) for finding in found]

    @property
    def html(self) -> str:
        """One page that needs no other file."""
        from .page import as_page

        return as_page(self._documents)

    def save(self, path: str | PathLike[str]) -> None:
        """Write `html` to a file."""
        Path(path).write_text(self.html, encoding="utf-8")

    def show(self) -> None:
        """Print it: in colour and to the full width on a terminal, and otherwise plain."""
        from .terminal import show

        show(self._documents)

    def __repr__(self) -> str:
        from .terminal import as_text

        return as_text(self._documents)

    def __rich__(self) -> Layout:
        from .terminal import Layout

        return Layout(self._documents)

    def _repr_html_(self) -> str:
        from .page import as_fragment

        return as_fragment(self._documents)
