"""The cuda_tile dialect: NVIDIA's CUDA Tile IR, in which GPU kernels compute on whole tiles."""

from . import views  # noqa: F401 (it registers its ops)
from .constants import Constant, constant, splat_integer
from .control import Break, Continue, Entry, Exit, For, If, Loop, Module
from .dialect import DIALECT
from .elementwise import CmpF, Elementwise, Offset
from .memory import Access, LoadPointers, StorePointers
from .tiles import Assert, MatrixProduct, Reduce
from .twins import twin_of
from .types import PointerType, TileType, scalar, unwrapped

__all__ = [
    "DIALECT",
    "Access",
    "Assert",
    "Break",
    "CmpF",
    "Constant",
    "Continue",
    "Elementwise",
    "Entry",
    "Exit",
    "For",
    "If",
    "LoadPointers",
    "Loop",
    "MatrixProduct",
    "Module",
    "Offset",
    "PointerType",
    "Reduce",
    "StorePointers",
    "TileType",
    "constant",
    "scalar",
    "splat_integer",
    "twin_of",
    "unwrapped",
]
