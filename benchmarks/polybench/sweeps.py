"""Stencils and recurrences."""

import math

from .arrays import F32, F64, I32

# Stencils


def jacobi_1d(steps: int, u: F64, v: F64) -> None:
    """Three-point averaging, from u to v and back."""
    n = u.shape[0]
    for _ in range(steps):
        for i in range(1, n - 1):
            v[i] = 0.33333 * (u[i - 1] + u[i] + u[i + 1])
        for i in range(1, n - 1):
            u[i] = 0.33333 * (v[i - 1] + v[i] + v[i + 1])


def jacobi_2d(steps: int, u: F64, v: F64) -> None:
    """Five-point averaging, from u to v and back."""
    rows, cols = u.shape
    for _ in range(steps):
        for i in range(1, rows - 1):
            for j in range(1, cols - 1):
                v[i, j] = 0.2 * (u[i, j] + u[i, j - 1] + u[i, j + 1] + u[i + 1, j] + u[i - 1, j])
        for i in range(1, rows - 1):
            for j in range(1, cols - 1):
                u[i, j] = 0.2 * (v[i, j] + v[i, j - 1] + v[i, j + 1] + v[i + 1, j] + v[i - 1, j])


def heat_3d(steps: int, u: F64, v: F64) -> None:
    """Explicit steps of the heat equation, from u to v and back."""
    planes, rows, cols = u.shape
    for _ in range(steps):
        for i in range(1, planes - 1):
            for j in range(1, rows - 1):
                for k in range(1, cols - 1):
                    v[i, j, k] = (
                        0.125 * (u[i + 1, j, k] - 2.0 * u[i, j, k] + u[i - 1, j, k])
                        + 0.125 * (u[i, j + 1, k] - 2.0 * u[i, j, k] + u[i, j - 1, k])
                        + 0.125 * (u[i, j, k + 1] - 2.0 * u[i, j, k] + u[i, j, k - 1])
                        + u[i, j, k]
                    )
        for i in range(1, planes - 1):
            for j in range(1, rows - 1):
                for k in range(1, cols - 1):
                    u[i, j, k] = (
                        0.125 * (v[i + 1, j, k] - 2.0 * v[i, j, k] + v[i - 1, j, k])
                        + 0.125 * (v[i, j + 1, k] - 2.0 * v[i, j, k] + v[i, j - 1, k])
                        + 0.125 * (v[i, j, k + 1] - 2.0 * v[i, j, k] + v[i, j, k - 1])
                        + v[i, j, k]
                    )


def fdtd_2d(ex: F64, ey: F64, hz: F64, source: F64) -> None:
    """Maxwell's equations on a staggered grid, one step for each source value."""
    rows, cols = hz.shape
    steps = source.shape[0]
    for t in range(steps):
        for j in range(cols):
            ey[0, j] = source[t]
        for i in range(1, rows):
            for j in range(cols):
                ey[i, j] -= 0.5 * (hz[i, j] - hz[i - 1, j])
        for i in range(rows):
            for j in range(1, cols):
                ex[i, j] -= 0.5 * (hz[i, j] - hz[i, j - 1])
        for i in range(rows - 1):
            for j in range(cols - 1):
                hz[i, j] -= 0.7 * (ex[i, j + 1] - ex[i, j] + ey[i + 1, j] - ey[i, j])


def seidel_2d(steps: int, u: F64) -> None:
    """Nine-point averaging in place."""
    rows, cols = u.shape
    for _ in range(steps):
        for i in range(1, rows - 1):
            for j in range(1, cols - 1):
                u[i, j] = (
                    u[i - 1, j - 1]
                    + u[i - 1, j]
                    + u[i - 1, j + 1]
                    + u[i, j - 1]
                    + u[i, j]
                    + u[i, j + 1]
                    + u[i + 1, j - 1]
                    + u[i + 1, j]
                    + u[i + 1, j + 1]
                ) / 9.0


def adi(steps: int, u: F64, v: F64, gain: F64, rhs: F64) -> None:
    """Diffusion by tridiagonal solves down the columns, then along the rows."""
    n = u.shape[0]
    spacing = 1.0 / n
    rate = 1.0 / steps / (spacing * spacing)
    off_x = -rate
    mid_x = 1.0 + 2.0 * rate
    off_y = -rate / 2.0
    mid_y = 1.0 + rate
    for _ in range(steps):
        for i in range(1, n - 1):
            v[0, i] = 1.0
            gain[i, 0] = 0.0
            rhs[i, 0] = v[0, i]
            for j in range(1, n - 1):
                gain[i, j] = -off_x / (off_x * gain[i, j - 1] + mid_x)
                rhs[i, j] = (
                    -off_y * u[j, i - 1]
                    + (1.0 + 2.0 * off_y) * u[j, i]
                    - off_y * u[j, i + 1]
                    - off_x * rhs[i, j - 1]
                ) / (off_x * gain[i, j - 1] + mid_x)
            v[n - 1, i] = 1.0
            for j in range(n - 2, 0, -1):
                v[j, i] = gain[i, j] * v[j + 1, i] + rhs[i, j]
        for i in range(1, n - 1):
            u[i, 0] = 1.0
            gain[i, 0] = 0.0
            rhs[i, 0] = u[i, 0]
            for j in range(1, n - 1):
                gain[i, j] = -off_y / (off_y * gain[i, j - 1] + mid_y)
                rhs[i, j] = (
                    -off_x * v[i - 1, j]
                    + (1.0 + 2.0 * off_x) * v[i, j]
                    - off_x * v[i + 1, j]
                    - off_y * rhs[i, j - 1]
                ) / (off_y * gain[i, j - 1] + mid_y)
            u[i, n - 1] = 1.0
            for j in range(n - 2, 0, -1):
                u[i, j] = gain[i, j] * u[i, j + 1] + rhs[i, j]


# Recurrences


def floyd_warshall(cost: I32) -> None:
    """Replace edge costs by the costs of the cheapest paths."""
    n = cost.shape[0]
    for k in range(n):
        for i in range(n):
            for j in range(n):
                cost[i, j] = min(cost[i, j], cost[i, k] + cost[k, j])


def nussinov(bases: I32, pairs: I32) -> None:
    """pairs[i, j] = the most base pairs that bases i to j can fold into."""
    n = bases.shape[0]
    for i in range(n - 1, -1, -1):
        for j in range(i + 1, n):
            if j >= 1:
                pairs[i, j] = max(pairs[i, j], pairs[i, j - 1])
            if i + 1 < n:
                pairs[i, j] = max(pairs[i, j], pairs[i + 1, j])
            if j >= 1 and i + 1 < n:
                if i < j - 1:
                    pairs[i, j] = max(
                        pairs[i, j],
                        pairs[i + 1, j - 1] + (1 if bases[i] + bases[j] == 3 else 0),
                    )
                else:
                    pairs[i, j] = max(pairs[i, j], pairs[i + 1, j - 1])
            for k in range(i + 1, j):
                pairs[i, j] = max(pairs[i, j], pairs[i, k] + pairs[k + 1, j])


def deriche(alpha: float, image: F32, out: F32, fore: F32, back: F32) -> None:
    """Deriche's recursive smoothing, both ways along each axis.

    As in NumPy 2, a Python float is rounded to float32 where it meets a float32.
    """
    rows, cols = image.shape
    decay = math.exp(-alpha)
    decay2 = math.exp(-2.0 * alpha)
    now = (1.0 - decay) * (1.0 - decay) / (1.0 + 2.0 * alpha * decay - decay2)
    behind = now * decay * (alpha - 1.0)
    ahead = now * decay * (alpha + 1.0)
    ahead2 = -now * decay2
    echo = 2.0 * decay
    echo2 = -decay2
    for i in range(rows):
        x1 = 0.0
        y1 = 0.0
        y2 = 0.0
        for j in range(cols):
            fore[i, j] = now * image[i, j] + behind * x1 + echo * y1 + echo2 * y2
            x1 = image[i, j]
            y2 = y1
            y1 = fore[i, j]
    for i in range(rows):
        x1 = 0.0
        x2 = 0.0
        y1 = 0.0
        y2 = 0.0
        for j in range(cols - 1, -1, -1):
            back[i, j] = ahead * x1 + ahead2 * x2 + echo * y1 + echo2 * y2
            x2 = x1
            x1 = image[i, j]
            y2 = y1
            y1 = back[i, j]
    for i in range(rows):
        for j in range(cols):
            out[i, j] = fore[i, j] + back[i, j]
    for j in range(cols):
        x1 = 0.0
        y1 = 0.0
        y2 = 0.0
        for i in range(rows):
            fore[i, j] = now * out[i, j] + behind * x1 + echo * y1 + echo2 * y2
            x1 = out[i, j]
            y2 = y1
            y1 = fore[i, j]
    for j in range(cols):
        x1 = 0.0
        x2 = 0.0
        y1 = 0.0
        y2 = 0.0
        for i in range(rows - 1, -1, -1):
            back[i, j] = ahead * x1 + ahead2 * x2 + echo * y1 + echo2 * y2
            x2 = x1
            x1 = out[i, j]
            y2 = y1
            y1 = back[i, j]
    for i in range(rows):
        for j in range(cols):
            out[i, j] = fore[i, j] + back[i, j]
