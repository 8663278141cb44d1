"""The affine dialect: loops, conditions and accesses whose arithmetic can be analysed exactly."""

from .accesses import Access, Load, Prefetch, Store, VectorLoad, VectorStore
from .arithmetic import Apply, DelinearizeIndex, LinearizeIndex, Max, Min
from .control import For, If, Yield
from .dialect import DIALECT, has_valid_operands
from .dma import DmaStart, DmaWait
from .parallel import Parallel
from .validity import is_valid_dim, is_valid_symbol

__all__ = [
    "DIALECT",
    "Access",
    "Apply",
    "DelinearizeIndex",
    "DmaStart",
    "DmaWait",
    "For",
    "If",
    "LinearizeIndex",
    "Load",
    "Max",
    "Min",
    "Parallel",
    "Prefetch",
    "Store",
    "VectorLoad",
    "VectorStore",
    "Yield",
    "has_valid_operands",
    "is_valid_dim",
    "is_valid_symbol",
]
