"""What the dialect's declared ops share."""

from __future__ import annotations

from loopwright.dialects.base import PureOp
from loopwright.dialects.declared import Declared
from loopwright.ir.core import Value

from . import types
from .types import TileType


class TileOp(Declared):
    """Until it says otherwise, it may touch any memory."""

    __slots__ = ()

    parse_type = staticmethod(types.parse_type)
    print_type = staticmethod(types.print_type)

    def require_same_shapes(self, *values: Value) -> None:
        shapes = {tile_of(value).shape for value in values}
        self.require(len(shapes) == 1, "expects tiles of one shape")


class PureTileOp(TileOp, PureOp):
    __slots__ = ()


def tile_of(value: Value) -> TileType:
    assert isinstance(value.type, TileType)
    return value.type
