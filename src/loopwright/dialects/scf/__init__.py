"""The scf dialect: structured control flow on ordinary values."""

from .choices import ExecuteRegion, If, IndexSwitch
from .dialect import DIALECT, Yield
from .parallel import Forall, InParallel, Parallel, Reduce, ReduceReturn
from .sequential import Condition, For, While

__all__ = [
    "DIALECT",
    "Condition",
    "ExecuteRegion",
    "For",
    "Forall",
    "If",
    "InParallel",
    "IndexSwitch",
    "Parallel",
    "Reduce",
    "ReduceReturn",
    "While",
    "Yield",
]
