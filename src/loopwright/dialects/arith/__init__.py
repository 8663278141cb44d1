"""The arith dialect: constants, and arithmetic on scalars or lane by lane."""

from .casts import Cast, cast
from .comparisons import CmpF, CmpI, Select
from .constants import Constant, constant
from .dialect import DIALECT
from .elementwise import Elementwise
from .operators import DIVISIONS, binary

__all__ = [
    "DIALECT",
    "DIVISIONS",
    "Cast",
    "CmpF",
    "CmpI",
    "Constant",
    "Elementwise",
    "Select",
    "binary",
    "cast",
    "constant",
]
