"""Kernels from signal and image processing, machine learning, physics and sequence analysis.

Each is a plain function that works in place, written as people write them.
"""

import math

import numpy as np

# Signals and images


def fir(x, taps, y):
    for i in range(y.shape[0]):
        total = 0.0
        for k in range(taps.shape[0]):
            total += taps[k] * x[i + k]
        y[i] = total


def biquad_bank(x, c, y):
    channels, n = x.shape
    for ch in range(channels):
        z1 = 0.0
        z2 = 0.0
        for i in range(n):
            out = c[ch, 0] * x[ch, i] + z1
            z1 = c[ch, 1] * x[ch, i] - c[ch, 3] * out + z2
            z2 = c[ch, 2] * x[ch, i] - c[ch, 4] * out
            y[ch, i] = out


def autocorrelation(x, r):
    n = x.shape[0]
    for lag in range(r.shape[0]):
        r[lag] = 0.0
        for i in range(n - lag):
            r[lag] += x[i] * x[i + lag]


def separable_blur(image, w, across, out):
    rows, cols = image.shape
    for y in range(rows):
        for x in range(cols - 8):
            across[y, x] = 0.0
            for k in range(9):
                across[y, x] += w[k] * image[y, x + k]
    for y in range(rows - 8):
        for x in range(cols - 8):
            out[y, x] = 0.0
            for k in range(9):
                out[y, x] += w[k] * across[y + k, x]


def summed_area(image, table):
    rows, cols = image.shape
    for y in range(rows):
        for x in range(cols):
            table[y + 1, x + 1] = image[y, x] + table[y, x + 1] + table[y + 1, x] - table[y, x]


def template_match(image, patch, cost):
    rows, cols = cost.shape
    height, width = patch.shape
    for y in range(rows):
        for x in range(cols):
            total = 0.0
            for v in range(height):
                for u in range(width):
                    gap = image[y + v, x + u] - patch[v, u]
                    total += gap * gap
            cost[y, x] = total


# Machine learning


def dense_relu(x, w, bias, out):
    n, depth = x.shape
    for i in range(n):
        for j in range(w.shape[0]):
            total = 0.0
            for k in range(depth):
                total += x[i, k] * w[j, k]
            out[i, j] = max(total + bias[j], 0.0)


def padded_convolution(x, w, out):
    filters, rows, cols = out.shape
    for f in range(filters):
        for y in range(rows):
            for z in range(cols):
                for c in range(x.shape[0]):
                    for r in range(3):
                        for s in range(3):
                            if y + r >= 1 and y + r <= rows and z + s >= 1 and z + s <= cols:
                                out[f, y, z] += x[c, y + r - 1, z + s - 1] * w[f, c, r, s]


def causal_attention(q, k, v, scores, out):
    n, depth = q.shape
    for i in range(n):
        norm = 0.0
        for j in range(i + 1):
            dot = 0.0
            for c in range(depth):
                dot += q[i, c] * k[j, c]
            scores[j] = math.exp(dot * 0.125)
            norm += scores[j]
        for c in range(depth):
            out[i, c] = 0.0
            for j in range(i + 1):
                out[i, c] += scores[j] * v[j, c]
            out[i, c] /= norm


def layer_norm(x, gain, out):
    n, depth = x.shape
    for i in range(n):
        mean = 0.0
        for j in range(depth):
            mean += x[i, j]
        mean /= depth
        spread = 0.0
        for j in range(depth):
            spread += (x[i, j] - mean) * (x[i, j] - mean)
        scale = 1.0 / math.sqrt(spread / depth + 1e-5)
        for j in range(depth):
            out[i, j] = (x[i, j] - mean) * scale * gain[j]


def nearest_centre(points, centres, best):
    n, depth = points.shape
    for i in range(n):
        for j in range(centres.shape[0]):
            total = 0.0
            for k in range(depth):
                total += (points[i, k] - centres[j, k]) * (points[i, k] - centres[j, k])
            best[i] = min(best[i], total)


def gathered_product(rows, table, w, out):
    depth, width = w.shape
    for i in range(rows.shape[0]):
        for j in range(width):
            for k in range(depth):
                out[i, j] += table[rows[i], k] * w[k, j]


# Physics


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


def over_relaxation(steps, u, f):
    rows, cols = u.shape
    for _ in range(steps):
        for i in range(1, rows - 1):
            for j in range(1, cols - 1):
                around = u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]
                u[i, j] += 1.5 * (0.25 * (around - f[i, j]) - u[i, j])


def complex_product(ar, ai, br, bi, cr, ci):
    n, depth = ar.shape
    for i in range(n):
        for j in range(br.shape[1]):
            for k in range(depth):
                cr[i, j] += ar[i, k] * br[k, j] - ai[i, k] * bi[k, j]
                ci[i, j] += ar[i, k] * bi[k, j] + ai[i, k] * br[k, j]


def forward_substitution(lower, x):
    n, columns = x.shape
    for i in range(n):
        for j in range(columns):
            for k in range(i):
                x[i, j] -= lower[i, k] * x[k, j]
            x[i, j] /= lower[i, i]


# Sequences


def edit_distance(a, b, d):
    for i in range(a.shape[0]):
        for j in range(b.shape[0]):
            change = d[i, j] + (0 if a[i] == b[j] else 1)
            d[i + 1, j + 1] = min(d[i, j + 1] + 1, d[i + 1, j] + 1, change)


def time_warp(a, b, d):
    for i in range(a.shape[0]):
        for j in range(b.shape[0]):
            gap = a[i] - b[j]
            d[i + 1, j + 1] = gap * gap + min(d[i, j + 1], d[i + 1, j], d[i, j])


def viterbi(move, emit, seen, score):
    states = move.shape[0]
    for t in range(seen.shape[0]):
        for j in range(states):
            best = -1e30
            for i in range(states):
                best = max(best, score[t, i] + move[i, j])
            score[t + 1, j] = best + emit[seen[t], j]


def knapsack(value, table):
    items, room = table.shape
    for i in range(1, items):
        for w in range(room):
            table[i, w] = table[i - 1, w]
            if w >= i:
                table[i, w] = max(table[i, w], table[i - 1, w - i] + value[i])


_draw = np.random.default_rng(7)


def f64(*shape):
    return _draw.uniform(-1, 1, shape)


def f32(*shape):
    return f64(*shape).astype(np.float32)


def i32(limit, *shape):
    return _draw.integers(0, limit, shape, dtype=np.int32)


_CASES = {
    fir: lambda: (f32(400_063), f32(64), f32(400_000)),
    biquad_bank: lambda: (f32(64, 20_000), f32(64, 5) / 3, f32(64, 20_000)),
    autocorrelation: lambda: (f64(30_000), f64(512)),
    separable_blur: lambda: (f32(1080, 1920), f32(9), f32(1080, 1920), f32(1080, 1920)),
    summed_area: lambda: (f32(1080, 1920), f32(1081, 1921)),
    template_match: lambda: (f32(415, 515), f32(16, 16), f32(400, 500)),
    dense_relu: lambda: (f32(400, 300), f32(500, 300), f32(500), f32(400, 500)),
    padded_convolution: lambda: (f32(32, 56, 56), f32(48, 32, 3, 3), f32(48, 56, 56)),
    causal_attention: lambda: (f64(800, 64), f64(800, 64), f64(800, 64), f64(800), f64(800, 64)),
    layer_norm: lambda: (f32(2000, 768), f32(768), f32(2000, 768)),
    nearest_centre: lambda: (f32(5000, 48), f32(200, 48), f32(5000) + 1000),
    gathered_product: lambda: (i32(3000, 400), f32(3000, 300), f32(300, 500), f32(400, 500)),
    gravity: lambda: tuple(f64(2000) for _ in range(5)),
    wave: lambda: (40, f32(1500, 2000), f32(1500, 2000)),
    over_relaxation: lambda: (10, f64(700, 700), f64(700, 700)),
    complex_product: lambda: (*f64(2, 300, 250), *f64(2, 250, 320), *f64(2, 300, 320)),
    forward_substitution: lambda: (f64(600, 600) + 600 * np.eye(600), f64(600, 400)),
    edit_distance: lambda: (i32(4, 1500), i32(4, 1500), i32(9, 1501, 1501)),
    time_warp: lambda: (f32(1500), f32(1500), f32(1501, 1501)),
    viterbi: lambda: (f32(200, 200), f32(50, 200), i32(50, 400), f32(401, 200)),
    knapsack: lambda: (i32(100, 400), i32(9, 400, 5000)),
}

KERNELS = {function.__name__: function for function in _CASES}


def inputs(name, size="large"):
    """Arguments for a kernel. There is one size."""
    return _CASES[KERNELS[name]]()
