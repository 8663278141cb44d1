"""Kernels from physics and numerical methods."""

import math

import numpy as np

from .cases import case, f32, f64, i32, sparse_rows


@case(lambda n=2000: (*f64(5, n),))
def gravity(x, y, mass, ax, ay):
    n = x.shape[0]
    for i in range(n):
        for j in range(n):
            dx = x[j] - x[i]
            dy = y[j] - y[i]
            square = dx * dx + dy * dy + 0.01
            pull = mass[j] / (square * math.sqrt(square))
            ax[i] += dx * pull
            ay[i] += dy * pull


@case(lambda n=1500: (f64(n, 3), f64(n, 3)))
def lennard_jones(p, force):
    n = p.shape[0]
    for i in range(n):
        for j in range(n):
            dx = p[i, 0] - p[j, 0]
            dy = p[i, 1] - p[j, 1]
            dz = p[i, 2] - p[j, 2]
            square = dx * dx + dy * dy + dz * dz
            if square * (0.5 - square) > 0.0:
                inverse = 1.0 / square
                sixth = inverse * inverse * inverse
                pull = 48.0 * inverse * sixth * (sixth - 0.5)
                force[i, 0] += pull * dx
                force[i, 1] += pull * dy
                force[i, 2] += pull * dz


@case(lambda n=4000: (f32(n), f32(n), i32(2, n)))
def count_close_pairs(x, y, counts):
    n = x.shape[0]
    for i in range(n):
        for j in range(i):
            if (x[i] - x[j]) * (x[i] - x[j]) + (y[i] - y[j]) * (y[i] - y[j]) < 0.1:
                counts[i] += 1


@case(lambda steps=40, h=1500, w=2000: (steps, f32(h, w), f32(h, w)))
def wave(steps, u, v):
    rows, cols = u.shape
    for _ in range(steps):
        for i in range(1, rows - 1):
            for j in range(1, cols - 1):
                v[i, j] += 0.1 * (
                    u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] - 4.0 * u[i, j]
                )
        for i in range(1, rows - 1):
            for j in range(1, cols - 1):
                u[i, j] += v[i, j]


@case(lambda h=1000, w=1000: (20, i32(2, h, w), i32(2, h, w)))
def life(steps, a, b):
    rows, cols = a.shape
    for _ in range(steps):
        for i in range(1, rows - 1):
            for j in range(1, cols - 1):
                around = (
                    a[i - 1, j - 1]
                    + a[i - 1, j]
                    + a[i - 1, j + 1]
                    + a[i, j - 1]
                    + a[i, j + 1]
                    + a[i + 1, j - 1]
                    + a[i + 1, j]
                    + a[i + 1, j + 1]
                )
                if around == 3:
                    b[i, j] = 1
                elif around == 2:
                    b[i, j] = a[i, j]
                else:
                    b[i, j] = 0
        for i in range(1, rows - 1):
            for j in range(1, cols - 1):
                a[i, j] = b[i, j]


@case(lambda h=700, w=700: (10, f64(h, w), f64(h, w)))
def over_relaxation(steps, u, f):
    rows, cols = u.shape
    for _ in range(steps):
        for i in range(1, rows - 1):
            for j in range(1, cols - 1):
                around = u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]
                u[i, j] += 1.5 * (0.25 * (around - f[i, j]) - u[i, j])


@case(lambda h=1000, w=1000: (10, f64(h, w)))
def red_black(steps, u):
    rows, cols = u.shape
    for _ in range(steps):
        for i in range(1, rows - 1):
            for j in range(1, cols - 1, 2):
                u[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])
        for i in range(1, rows - 1):
            for j in range(2, cols - 1, 2):
                u[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])


@case(lambda h=400, w=500: (f64(w), f64(h), i32(2, h, w)))
def mandelbrot(re, im, counts):
    for y in range(im.shape[0]):
        for x in range(re.shape[0]):
            zr = re[x]
            zi = im[y]
            for _ in range(50):
                if zr * zr + zi * zi < 4.0:
                    t = zr * zr - zi * zi + re[x]
                    zi = 2.0 * zr * zi + im[y]
                    zr = t
                    counts[y, x] += 1


@case(lambda n=300, k=250, m=320: (*f64(2, n, k), *f64(2, k, m), *f64(2, n, m)))
def complex_product(ar, ai, br, bi, cr, ci):
    n, depth = ar.shape
    for i in range(n):
        for j in range(br.shape[1]):
            for k in range(depth):
                cr[i, j] += ar[i, k] * br[k, j] - ai[i, k] * bi[k, j]
                ci[i, j] += ar[i, k] * bi[k, j] + ai[i, k] * br[k, j]


@case(lambda n=600, m=400: (f64(n, n) + n * np.eye(n), f64(n, m)))
def forward_substitution(lower, x):
    n, columns = x.shape
    for i in range(n):
        for j in range(columns):
            for k in range(i):
                x[i, j] -= lower[i, k] * x[k, j]
            x[i, j] /= lower[i, i]


@case(lambda n=700: (f64(n, n) + n * np.eye(n),))
def elimination(a):
    n = a.shape[0]
    for k in range(n):
        for i in range(k + 1, n):
            a[i, k] /= a[k, k]
            for j in range(k + 1, n):
                a[i, j] -= a[i, k] * a[k, j]


@case(lambda m=500, n=500: (f64(m, n), f64(m, n) + 5, f64(m, n), f64(m, n)))
def tridiagonal_batch(a, b, c, d):
    systems, n = d.shape
    for s in range(systems):
        for i in range(1, n):
            w = a[s, i] / b[s, i - 1]
            b[s, i] -= w * c[s, i - 1]
            d[s, i] -= w * d[s, i - 1]
        for i in range(n - 2, -1, -1):
            d[s, i] = (d[s, i] - c[s, i] * d[s, i + 1]) / b[s, i]


@case(lambda n=20_000: (*sparse_rows(n), f64(n), f64(n)))
def sparse_product(starts, columns, values, x, y):
    for i in range(y.shape[0]):
        total = 0.0
        for p in range(starts[i], starts[i + 1]):
            total += values[p] * x[columns[p]]
        y[i] = total


@case(lambda n=20_000: (i32(n, n, 32), f64(n, 32), f64(n), f64(n)))
def padded_sparse_product(columns, values, x, y):
    rows, most = values.shape
    for i in range(rows):
        for p in range(most):
            y[i] += values[i, p] * x[columns[i, p]]


@case(lambda n=2000, m=128: (*sparse_rows(n), f64(n, m), f64(n, m)))
def sparse_times_dense(starts, columns, values, b, out):
    rows, width = out.shape
    for i in range(rows):
        for j in range(width):
            for p in range(starts[i], starts[i + 1]):
                out[i, j] += values[p] * b[columns[p], j]


@case(lambda n=700: (np.eye(n) * n + 1,))
def outer_product_cholesky(a):
    n = a.shape[0]
    for k in range(n):
        a[k, k] = math.sqrt(a[k, k])
        for i in range(k + 1, n):
            a[i, k] /= a[k, k]
        for j in range(k + 1, n):
            for i in range(j, n):
                a[i, j] -= a[i, k] * a[j, k]


@case(lambda n=1500: (f64(n), f64(n), f64(n), f64(n)))
def mutual_forces(x, y, fx, fy):
    n = x.shape[0]
    for i in range(n):
        for j in range(i + 1, n):
            dx = x[i] - x[j]
            dy = y[i] - y[j]
            r = 1.0 / (dx * dx + dy * dy + 0.1)
            fx[i] += dx * r
            fy[i] += dy * r
            fx[j] -= dx * r
            fy[j] -= dy * r


@case(lambda n=1000000: (f64(n), f64(n), f64(1)))
def arc_length(x, y, out):
    s = 0.0
    for i in range(1, x.shape[0]):
        s += math.sqrt(
            (x[i] - x[i - 1]) * (x[i] - x[i - 1]) + (y[i] - y[i - 1]) * (y[i] - y[i - 1])
        )
    out[0] = s


@case(lambda n=100: (5, f32(n, n, n), f32(n, n, n), f32(3, 3, 3)))
def box_stencil(t, a, b, w):
    n = a.shape[0]
    for _ in range(t):
        for i in range(1, n - 1):
            for j in range(1, n - 1):
                for k in range(1, n - 1):
                    s = 0.0
                    for p in range(3):
                        for q in range(3):
                            for r in range(3):
                                s += w[p, q, r] * a[i + p - 1, j + q - 1, k + r - 1]
                    b[i, j, k] = s
        for i in range(1, n - 1):
            for j in range(1, n - 1):
                for k in range(1, n - 1):
                    a[i, j, k] = b[i, j, k] * 0.1


@case(lambda n=50000: (f64(n, 4, 4), f64(n, 4, 4), f64(n, 4, 4)))
def small_products(a, b, c):
    for n in range(a.shape[0]):
        for i in range(4):
            for j in range(4):
                for k in range(4):
                    c[n, i, j] += a[n, i, k] * b[n, k, j]


@case(lambda n=200000: (f32(n, 3), f32(3, 3), f32(n, 3)))
def rotate_points(p, r, out):
    for n in range(p.shape[0]):
        for i in range(p.shape[1]):
            out[n, i] = 0.0
            for j in range(p.shape[1]):
                out[n, i] += r[i, j] * p[n, j]
