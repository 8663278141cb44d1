"""The 30 computations of PolyBench 4.2.1, as plain Python loops over NumPy arrays.

Loop orders are PolyBench's. `large` is its LARGE data set, cut down for lu, ludcmp,
floyd-warshall, nussinov and the 2D and 3D stencils. Every function works in place.

    KERNELS["gemm"](*inputs("gemm", "tiny"))
"""

from .cases import KERNELS, inputs

__all__ = ["KERNELS", "inputs"]
