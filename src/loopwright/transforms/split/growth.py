"""The limit on copying."""

from __future__ import annotations

from loopwright.ir.core import Operation
from loopwright.transforms.refusal import Refusal

# Each condition can double a loop. A nest may grow by this many ops, or by twice its size.
MAX_ADDED_OPS = 5000


class Budget:
    """How many more ops one nest may be given."""

    def __init__(self, nest: Operation) -> None:
        self.limit = self.left = max(MAX_ADDED_OPS, 2 * len(nest.walk()))

    def pay_for_copy(self, loop: Operation) -> Refusal | None:
        size = len(loop.walk())
        if size > self.left:
            return Refusal(f"the nest would grow by more than {self.limit:,} ops", loop.location)
        self.left -= size
        return None
