"""Each kernel's arguments, at four sizes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from . import algebra, sweeps
from .arrays import Draw

# fmt: off
# name: (function, its arguments from a Draw and the extents below)
_CASES: dict[str, tuple[Callable[..., None], Callable[..., tuple[Any, ...]]]] = {
    "gemm": (algebra.gemm, lambda r, m, n, k: (1.5, 1.2, r(m, n), r(m, k), r(k, n))),
    "2mm": (algebra.two_mm, lambda r, m, p, k, n: (
        1.5, 1.2, r(m, p), r(m, k), r(k, p), r(p, n), r(m, n))),
    "3mm": (algebra.three_mm, lambda r, m, p, k, n, q: (
        r(m, p), r(m, k), r(k, p), r(p, n), r(p, q), r(q, n), r(m, n))),
    "syrk": (algebra.syrk, lambda r, n, k: (1.5, 1.2, r(n, n), r(n, k))),
    "syr2k": (algebra.syr2k, lambda r, n, k: (1.5, 1.2, r(n, n), r(n, k), r(n, k))),
    "trmm": (algebra.trmm, lambda r, m, n: (1.5, r(m, m), r(m, n))),
    "symm": (algebra.symm, lambda r, m, n: (1.5, 1.2, r(m, n), r(m, m), r(m, n))),
    "doitgen": (algebra.doitgen, lambda r, p, m, n: (r(p, m, n), r(n, n), r(n))),
    "covariance": (algebra.covariance, lambda r, m, n: (r(m, n), r(n, n), r(n))),
    "correlation": (algebra.correlation, lambda r, m, n: (r(m, n), r(n, n), r(n), r(n))),
    "cholesky": (algebra.cholesky, lambda r, n: (r.dominant(n),)),
    "lu": (algebra.lu, lambda r, n: (r.dominant(n) + r(n, n) / n,)),
    "ludcmp": (algebra.ludcmp, lambda r, n: (r.dominant(n) + r(n, n) / n, *r.many(3, n))),
    "gramschmidt": (algebra.gramschmidt, lambda r, m, n: (r(m, n), r(n, n), r(m, n))),
    "trisolv": (algebra.trisolv, lambda r, n: (r.dominant(n) + r(n, n) / n, r(n), r(n))),
    "durbin": (algebra.durbin, lambda r, n: (r.lags(n), r(n), r(n))),
    "atax": (algebra.atax, lambda r, m, n: (r(m, n), r(n), r(n), r(m))),
    "bicg": (algebra.bicg, lambda r, m, n: (r(m, n), r(n), r(m), r(n), r(m))),
    "mvt": (algebra.mvt, lambda r, n: (*r.many(4, n), r(n, n))),
    "gemver": (algebra.gemver, lambda r, n: (1.5, 1.2, r(n, n), *r.many(8, n))),
    "gesummv": (algebra.gesummv, lambda r, n: (1.5, 1.2, r(n, n), r(n, n), *r.many(3, n))),
    "jacobi-1d": (sweeps.jacobi_1d, lambda r, t, n: (t, r(n), r(n))),
    "jacobi-2d": (sweeps.jacobi_2d, lambda r, t, m, n: (t, r(m, n), r(m, n))),
    "heat-3d": (sweeps.heat_3d, lambda r, t, p, m, n: (t, r(p, m, n), r(p, m, n))),
    "fdtd-2d": (sweeps.fdtd_2d, lambda r, t, m, n: (*r.many(3, m, n), r(t))),
    "seidel-2d": (sweeps.seidel_2d, lambda r, t, m, n: (t, r(m, n))),
    "adi": (sweeps.adi, lambda r, t, n: (t, *r.many(4, n, n))),
    "floyd-warshall": (sweeps.floyd_warshall, lambda r, n: (r.ints(1, 1000, n, n),)),
    "nussinov": (sweeps.nussinov, lambda r, n: (
        r.ints(0, 4, n), np.zeros((n, n), np.int32))),
    "deriche": (sweeps.deriche, lambda r, m, n: (0.25, *(r.pixels(m, n) for _ in range(4)))),
}

_SIZES = ("tiny", "small", "large", "odd")
_EXTENTS: dict[str, list[tuple[int, ...]]] = {
    "gemm": [(9, 11, 13), (100, 110, 120), (1000, 1100, 1200), (251, 1009, 613)],
    "2mm": [(7, 9, 11, 13), (80, 90, 110, 120), (800, 900, 1100, 1200),
            (211, 457, 907, 601)],
    "3mm": [(7, 9, 10, 11, 13), (80, 90, 100, 110, 120), (800, 900, 1000, 1100, 1200),
            (211, 457, 907, 557, 601)],
    "syrk": [(13, 11), (120, 100), (1200, 1000), (701, 379)],
    "syr2k": [(13, 11), (120, 100), (1200, 1000), (457, 883)],
    "trmm": [(11, 13), (100, 120), (1000, 1200), (397, 947)],
    "symm": [(11, 13), (100, 120), (1000, 1200), (701, 307)],
    "doitgen": [(4, 5, 9), (25, 20, 40), (150, 140, 160), (37, 139, 83)],
    "covariance": [(14, 11), (140, 120), (1400, 1200), (1259, 449)],
    "correlation": [(14, 11), (140, 120), (1400, 1200), (401, 797)],
    "cholesky": [(19,), (200,), (2000,), (1009,)],
    "lu": [(19,), (160,), (1500,), (751,)],
    "ludcmp": [(19,), (160,), (1500,), (757,)],
    "gramschmidt": [(13, 11), (120, 100), (1000, 1200), (887, 449)],
    "trisolv": [(37,), (400,), (2000,), (1009,)],
    "durbin": [(37,), (400,), (2000,), (1009,)],
    "atax": [(19, 21), (380, 420), (1900, 2100), (499, 2003)],
    "bicg": [(21, 19), (420, 380), (2100, 1900), (2003, 499)],
    "mvt": [(21,), (400,), (2000,), (1009,)],
    "gemver": [(21,), (400,), (2000,), (1009,)],
    "gesummv": [(21,), (260,), (1300,), (653,)],
    "jacobi-1d": [(5, 37), (200, 600), (500, 2000), (251, 1009)],
    "jacobi-2d": [(3, 13, 11), (40, 130, 130), (200, 1300, 1300), (101, 331, 1279)],
    "heat-3d": [(2, 6, 7, 9), (20, 24, 24, 24), (100, 120, 120, 120),
                (53, 31, 61, 113)],
    "fdtd-2d": [(3, 11, 13), (40, 100, 120), (200, 1000, 1200), (101, 997, 307)],
    "seidel-2d": [(3, 13, 11), (10, 160, 160), (25, 2000, 2000), (13, 1999, 503)],
    "adi": [(3, 11), (10, 100), (50, 1000), (23, 503)],
    "floyd-warshall": [(13,), (140,), (1400,), (701,)],
    "nussinov": [(21,), (180,), (1800,), (907,)],
    "deriche": [(13, 11), (192, 120), (4096, 2160), (1031, 2153)],
}
# fmt: on

KERNELS = {name: function for name, (function, _) in _CASES.items()}


def inputs(name: str, size: str) -> tuple[Any, ...]:
    """Fresh arguments for a kernel, the same at every call."""
    return _CASES[name][1](Draw(), *_EXTENTS[name][_SIZES.index(size)])
