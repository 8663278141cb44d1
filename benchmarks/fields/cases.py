"""The table of kernels, and seeded arguments for them."""

import inspect

import numpy as np

KERNELS = {}
_MAKERS = {}
_draw = np.random.default_rng()

# From the extents that a case names, which are the large ones.
_SIZES = {
    "tiny": lambda extent: min(extent, 9 + extent % 11),
    "small": lambda extent: min(extent, 53 + extent % 23),
    "odd": lambda extent: extent // 2 | 1,
    "large": lambda extent: extent,
}


def case(make_arguments):
    """Enter a kernel. The defaults of `make_arguments` are its extents."""

    def enter(kernel):
        KERNELS[kernel.__name__], _MAKERS[kernel.__name__] = kernel, make_arguments
        return kernel

    return enter


def inputs(name, size):
    """Fresh arguments for a kernel, the same at every call."""
    _draw.bit_generator.state = np.random.default_rng(7).bit_generator.state
    extents = inspect.signature(_MAKERS[name]).parameters.values()
    return _MAKERS[name](*(_SIZES[size](extent.default) for extent in extents))


def f64(*shape):
    return _draw.uniform(-1, 1, shape)


def f32(*shape):
    return f64(*shape).astype(np.float32)


def i32(limit, *shape):
    return _draw.integers(0, limit, shape, dtype=np.int32)


def sparse_rows(n):
    """The row starts, columns and values of a square matrix with about 30 entries a row."""
    starts = np.cumsum([0, *i32(60, n)], dtype=np.int32)
    return starts, i32(n, starts[-1]), f64(starts[-1])
