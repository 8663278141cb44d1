"""The meaning of a program: what every transformation and back end must agree with.

`machine` runs blocks and calls, and `memory` is what they run on. Each other module gives the
ops of a dialect their meanings, by decorating functions with `runs` or `prepares`.
"""

from . import (  # noqa: F401
    affine,
    arith,
    control,
    linalg,
    loopschedule,
    memref,
    transfers,
    vector,
    views,
)
from .machine import interpret

__all__ = ["interpret"]
