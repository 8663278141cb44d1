"""The memref dialect: buffers, views of them, and access to their elements."""

from .access import AtomicRMW, AtomicYield, Copy, GenericAtomicRMW, Load, Prefetch, Store
from .allocation import Alloc, Alloca, AllocaScope, Allocation, Dealloc, Realloc
from .dialect import DIALECT
from .dma import DmaStart, DmaWait
from .globals import GetGlobal, Global
from .queries import Dim, ExtractAlignedPointer, ExtractStridedMetadata, Rank
from .reshapes import CollapseShape, ExpandShape, Reshape
from .views import (
    AssumeAlignment,
    ByteView,
    Cast,
    DistinctObjects,
    MemorySpaceCast,
    ReinterpretCast,
    SubView,
    Transpose,
    View,
)

__all__ = [
    "DIALECT",
    "Alloc",
    "Alloca",
    "AllocaScope",
    "Allocation",
    "AssumeAlignment",
    "AtomicRMW",
    "AtomicYield",
    "ByteView",
    "Cast",
    "CollapseShape",
    "Copy",
    "Dealloc",
    "Dim",
    "DistinctObjects",
    "DmaStart",
    "DmaWait",
    "ExpandShape",
    "ExtractAlignedPointer",
    "ExtractStridedMetadata",
    "GenericAtomicRMW",
    "GetGlobal",
    "Global",
    "Load",
    "MemorySpaceCast",
    "Prefetch",
    "Rank",
    "Realloc",
    "ReinterpretCast",
    "Reshape",
    "Store",
    "SubView",
    "Transpose",
    "View",
]
