"""`frozen` classes behave as frozen dataclasses do."""

import pickle
from dataclasses import FrozenInstanceError, replace

import pytest

from loopwright.ir.affine import AffineDim, AffineSymbol
from loopwright.ir.types import F32, INDEX, IndexType, IntegerType, MemRefType


def test_they_compare_and_hash_by_class_and_fields():
    types = [IntegerType(8), IntegerType(width=8, signedness=""), IntegerType(8, "u")]
    assert len({*types, INDEX, IndexType(), AffineDim(0), AffineSymbol(0)}) == 5


def test_they_are_copied_but_never_changed():
    type_ = MemRefType((2, None), F32)
    assert pickle.loads(pickle.dumps(type_)) == type_
    assert repr(replace(IntegerType(8), width=4)) == "IntegerType(width=4, signedness='')"
    with pytest.raises(FrozenInstanceError):
        type_.element = INDEX
