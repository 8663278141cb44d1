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
    **vectors.RULES,
    **views.RULES,
}
