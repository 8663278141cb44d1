"""All the rules, by op name."""

from . import (
    accesses,
    affine,
    buffers,
    control,
    floats,
    general,
    integers,
    output,
    parallel,
    transfers,
    vectors,
    views,
)

RULES = {
    **accesses.RULES,
    **affine.RULES,
    **buffers.RULES,
    **control.RULES,
    **floats.RULES,
    **general.RULES,
    **integers.RULES,
    **output.RULES,
    **parallel.RULES,
    **transfers.RULES,
    **vectors.RULES,
    **views.RULES,
}
