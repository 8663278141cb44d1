"""The vector dialect, as far as loop code uses it. Its other ops pass through in generic form."""

from .arithmetic import FMA, MultiReduction, OuterProduct, Reduction
from .dialect import DIALECT
from .generators import ConstantMask, CreateMask, Step
from .lanes import Broadcast, Extract, FromElements, Insert, ToElements
from .memory import CompressStore, ExpandLoad, Gather, Load, MaskedLoad, MaskedStore, Scatter, Store
from .output import Print
from .rearrangements import BitCast, Deinterleave, Interleave, ShapeCast, Shuffle, Transpose
from .slices import ExtractStridedSlice, InsertStridedSlice
from .transfers import Transfer, TransferRead, TransferWrite

__all__ = [
    "DIALECT",
    "FMA",
    "BitCast",
    "Broadcast",
    "CompressStore",
    "ConstantMask",
    "CreateMask",
    "Deinterleave",
    "ExpandLoad",
    "Extract",
    "ExtractStridedSlice",
    "FromElements",
    "Gather",
    "Insert",
    "InsertStridedSlice",
    "Interleave",
    "Load",
    "MaskedLoad",
    "MaskedStore",
    "MultiReduction",
    "OuterProduct",
    "Print",
    "Reduction",
    "Scatter",
    "ShapeCast",
    "Shuffle",
    "Step",
    "Store",
    "ToElements",
    "Transfer",
    "TransferRead",
    "TransferWrite",
    "Transpose",
]
