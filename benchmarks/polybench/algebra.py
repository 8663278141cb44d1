"""Linear algebra and statistics."""

import math

from .arrays import F64

# Matrix products


def gemm(alpha: float, beta: float, c: F64, a: F64, b: F64) -> None:
    """c = alpha a b + beta c."""
    rows, cols = c.shape
    depth = a.shape[1]
    for i in range(rows):
        for j in range(cols):
            c[i, j] *= beta
        for k in range(depth):
            for j in range(cols):
                c[i, j] += alpha * a[i, k] * b[k, j]


def two_mm(alpha: float, beta: float, ab: F64, a: F64, b: F64, c: F64, d: F64) -> None:
    """d = alpha a b c + beta d."""
    rows, depth = a.shape
    middle, cols = c.shape
    for i in range(rows):
        for j in range(middle):
            ab[i, j] = 0.0
            for k in range(depth):
                ab[i, j] += alpha * a[i, k] * b[k, j]
    for i in range(rows):
        for j in range(cols):
            d[i, j] *= beta
            for k in range(middle):
                d[i, j] += ab[i, k] * c[k, j]


def three_mm(ab: F64, a: F64, b: F64, cd: F64, c: F64, d: F64, out: F64) -> None:
    """out = (a b)(c d)."""
    rows, left = a.shape
    middle, right = c.shape
    cols = d.shape[1]
    for i in range(rows):
        for j in range(middle):
            ab[i, j] = 0.0
            for k in range(left):
                ab[i, j] += a[i, k] * b[k, j]
    for i in range(middle):
        for j in range(cols):
            cd[i, j] = 0.0
            for k in range(right):
                cd[i, j] += c[i, k] * d[k, j]
    for i in range(rows):
        for j in range(cols):
            out[i, j] = 0.0
            for k in range(middle):
                out[i, j] += ab[i, k] * cd[k, j]


def syrk(alpha: float, beta: float, c: F64, a: F64) -> None:
    """Lower triangle of c = alpha a a' + beta c."""
    n, depth = a.shape
    for i in range(n):
        for j in range(i + 1):
            c[i, j] *= beta
        for k in range(depth):
            for j in range(i + 1):
                c[i, j] += alpha * a[i, k] * a[j, k]


def syr2k(alpha: float, beta: float, c: F64, a: F64, b: F64) -> None:
    """Lower triangle of c = alpha (a b' + b a') + beta c."""
    n, depth = a.shape
    for i in range(n):
        for j in range(i + 1):
            c[i, j] *= beta
        for k in range(depth):
            for j in range(i + 1):
                c[i, j] += a[j, k] * alpha * b[i, k] + b[j, k] * alpha * a[i, k]


def trmm(alpha: float, a: F64, b: F64) -> None:
    """b = alpha a' b, for a unit lower triangular a."""
    rows, cols = b.shape
    for i in range(rows):
        for j in range(cols):
            for k in range(i + 1, rows):
                b[i, j] += a[k, i] * b[k, j]
            b[i, j] = alpha * b[i, j]


def symm(alpha: float, beta: float, c: F64, a: F64, b: F64) -> None:
    """c = alpha a b + beta c, for a symmetric a stored in its lower triangle."""
    rows, cols = c.shape
    for i in range(rows):
        for j in range(cols):
            below = 0.0
            for k in range(i):
                c[k, j] += alpha * b[i, j] * a[i, k]
                below += b[k, j] * a[i, k]
            c[i, j] = beta * c[i, j] + alpha * b[i, j] * a[i, i] + alpha * below


def doitgen(cube: F64, basis: F64, row: F64) -> None:
    """Multiply the last axis of cube by basis."""
    planes, rows, n = cube.shape
    for i in range(planes):
        for j in range(rows):
            for p in range(n):
                row[p] = 0.0
                for k in range(n):
                    row[p] += cube[i, j, k] * basis[k, p]
            for p in range(n):
                cube[i, j, p] = row[p]


# Statistics


def covariance(x: F64, out: F64, mean: F64) -> None:
    """Covariance of the columns of x, which is left centred."""
    samples, features = x.shape
    for j in range(features):
        mean[j] = 0.0
        for i in range(samples):
            mean[j] += x[i, j]
        mean[j] /= samples
    for i in range(samples):
        for j in range(features):
            x[i, j] -= mean[j]
    for i in range(features):
        for j in range(i, features):
            out[i, j] = 0.0
            for k in range(samples):
                out[i, j] += x[k, i] * x[k, j]
            out[i, j] /= samples - 1
            out[j, i] = out[i, j]


def correlation(x: F64, out: F64, mean: F64, spread: F64) -> None:
    """Correlation of the columns of x, which is left normalized."""
    samples, features = x.shape
    for j in range(features):
        mean[j] = 0.0
        for i in range(samples):
            mean[j] += x[i, j]
        mean[j] /= samples
    for j in range(features):
        spread[j] = 0.0
        for i in range(samples):
            spread[j] += (x[i, j] - mean[j]) * (x[i, j] - mean[j])
        spread[j] /= samples
        spread[j] = math.sqrt(spread[j])
        spread[j] = 1.0 if spread[j] <= 0.1 else spread[j]
    for i in range(samples):
        for j in range(features):
            x[i, j] -= mean[j]
            x[i, j] /= math.sqrt(samples) * spread[j]
    for i in range(features - 1):
        out[i, i] = 1.0
        for j in range(i + 1, features):
            out[i, j] = 0.0
            for k in range(samples):
                out[i, j] += x[k, i] * x[k, j]
            out[j, i] = out[i, j]
    out[features - 1, features - 1] = 1.0


# Factorizations and solvers


def cholesky(a: F64) -> None:
    """Replace the lower triangle of a by its Cholesky factor."""
    n = a.shape[0]
    for i in range(n):
        for j in range(i):
            for k in range(j):
                a[i, j] -= a[i, k] * a[j, k]
            a[i, j] /= a[j, j]
        for k in range(i):
            a[i, i] -= a[i, k] * a[i, k]
        a[i, i] = math.sqrt(a[i, i])


def lu(a: F64) -> None:
    """Replace a by its LU factors, without pivoting."""
    n = a.shape[0]
    for i in range(n):
        for j in range(i):
            for k in range(j):
                a[i, j] -= a[i, k] * a[k, j]
            a[i, j] /= a[j, j]
        for j in range(i, n):
            for k in range(i):
                a[i, j] -= a[i, k] * a[k, j]


def ludcmp(a: F64, b: F64, x: F64, y: F64) -> None:
    """Solve a x = b by LU factorization and two substitutions."""
    n = a.shape[0]
    for i in range(n):
        for j in range(i):
            rest = a[i, j]
            for k in range(j):
                rest -= a[i, k] * a[k, j]
            a[i, j] = rest / a[j, j]
        for j in range(i, n):
            rest = a[i, j]
            for k in range(i):
                rest -= a[i, k] * a[k, j]
            a[i, j] = rest
    for i in range(n):
        rest = b[i]
        for j in range(i):
            rest -= a[i, j] * y[j]
        y[i] = rest
    for i in range(n - 1, -1, -1):
        rest = y[i]
        for j in range(i + 1, n):
            rest -= a[i, j] * x[j]
        x[i] = rest / a[i, i]


def gramschmidt(a: F64, r: F64, q: F64) -> None:
    """a = q r by modified Gram-Schmidt."""
    rows, cols = a.shape
    for k in range(cols):
        squares = 0.0
        for i in range(rows):
            squares += a[i, k] * a[i, k]
        r[k, k] = math.sqrt(squares)
        for i in range(rows):
            q[i, k] = a[i, k] / r[k, k]
        for j in range(k + 1, cols):
            r[k, j] = 0.0
            for i in range(rows):
                r[k, j] += q[i, k] * a[i, j]
            for i in range(rows):
                a[i, j] -= q[i, k] * r[k, j]


def trisolv(a: F64, x: F64, b: F64) -> None:
    """Solve a x = b, for a lower triangular a."""
    n = a.shape[0]
    for i in range(n):
        x[i] = b[i]
        for j in range(i):
            x[i] -= a[i, j] * x[j]
        x[i] /= a[i, i]


def durbin(lags: F64, x: F64, update: F64) -> None:
    """Solve the Yule-Walker equations of an autocorrelation by Durbin's recursion."""
    n = lags.shape[0]
    x[0] = -lags[0]
    error = 1.0
    reflection = -lags[0]
    for k in range(1, n):
        error = (1.0 - reflection * reflection) * error
        dot = 0.0
        for i in range(k):
            dot += lags[k - i - 1] * x[i]
        reflection = -(lags[k] + dot) / error
        for i in range(k):
            update[i] = x[i] + reflection * x[k - i - 1]
        for i in range(k):
            x[i] = update[i]
        x[k] = reflection


# Matrix-vector products


def atax(a: F64, x: F64, y: F64, ax: F64) -> None:
    """y = a' a x."""
    rows, cols = a.shape
    for j in range(cols):
        y[j] = 0.0
    for i in range(rows):
        ax[i] = 0.0
        for j in range(cols):
            ax[i] += a[i, j] * x[j]
        for j in range(cols):
            y[j] += a[i, j] * ax[i]


def bicg(a: F64, ya: F64, ax: F64, x: F64, y: F64) -> None:
    """ya = a' y and ax = a x, in one sweep."""
    rows, cols = a.shape
    for j in range(cols):
        ya[j] = 0.0
    for i in range(rows):
        ax[i] = 0.0
        for j in range(cols):
            ya[j] += y[i] * a[i, j]
            ax[i] += a[i, j] * x[j]


def mvt(ax: F64, ya: F64, x: F64, y: F64, a: F64) -> None:
    """ax += a x and ya += a' y."""
    n = a.shape[0]
    for i in range(n):
        for j in range(n):
            ax[i] += a[i, j] * x[j]
    for i in range(n):
        for j in range(n):
            ya[i] += a[j, i] * y[j]


def gemver(
    alpha: float,
    beta: float,
    a: F64,
    p: F64,
    q: F64,
    r: F64,
    s: F64,
    out: F64,
    x: F64,
    y: F64,
    shift: F64,
) -> None:
    """a += p q' + r s', then x += beta a' y + shift, then out += alpha a x."""
    n = a.shape[0]
    for i in range(n):
        for j in range(n):
            a[i, j] = a[i, j] + p[i] * q[j] + r[i] * s[j]
    for i in range(n):
        for j in range(n):
            x[i] += beta * a[j, i] * y[j]
    for i in range(n):
        x[i] += shift[i]
    for i in range(n):
        for j in range(n):
            out[i] += alpha * a[i, j] * x[j]


def gesummv(alpha: float, beta: float, a: F64, b: F64, ax: F64, x: F64, y: F64) -> None:
    """y = alpha a x + beta b x."""
    n = a.shape[0]
    for i in range(n):
        ax[i] = 0.0
        y[i] = 0.0
        for j in range(n):
            ax[i] += a[i, j] * x[j]
            y[i] += b[i, j] * x[j]
        y[i] = alpha * ax[i] + beta * y[i]
