"""The dialect itself, which the other modules register with."""

from loopwright.syntax.dialect import Dialect

DIALECT = Dialect("cuda_tile")
