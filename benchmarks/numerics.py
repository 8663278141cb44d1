"""Kernels that fast math should help: sums, and loops over `exp`, `log` and `tanh`.

Each is a plain function that works in place. `CASES` gives arguments, which mostly fit in cache.
"""

import math

import numpy as np

# Sums


def dot(x, y, out):
    total = 0.0
    for i in range(x.shape[0]):
        total += x[i] * y[i]
    out[0] = total


def row_norms(x, out):
    rows, cols = x.shape
    for i in range(rows):
        total = 0.0
        for j in range(cols):
            total += x[i, j] * x[i, j]
        out[i] = np.sqrt(total)


def layer_norm(x, gain, bias, y):
    rows, cols = x.shape
    for i in range(rows):
        total = 0.0
        for j in range(cols):
            total += x[i, j]
        mean = total / cols
        spread = 0.0
        for j in range(cols):
            spread += (x[i, j] - mean) * (x[i, j] - mean)
        deviation = np.sqrt(spread / cols + 1e-5)
        for j in range(cols):
            y[i, j] = (x[i, j] - mean) / deviation * gain[j] + bias[j]


def matrix_vector(a, x, y):
    rows, cols = a.shape
    for i in range(rows):
        y[i] = 0.0
        for j in range(cols):
            y[i] += a[i, j] * x[j]


def matrix_product(a, b, c):
    for i in range(c.shape[0]):
        for k in range(b.shape[0]):
            for j in range(c.shape[1]):
                c[i, j] += a[i, k] * b[k, j]


def n_body(x, y, z, mass, ax, ay, az):
    n = x.shape[0]
    for i in range(n):
        sx = 0.0
        sy = 0.0
        sz = 0.0
        for j in range(n):
            dx = x[j] - x[i]
            dy = y[j] - y[i]
            dz = z[j] - z[i]
            square = dx * dx + dy * dy + dz * dz + 0.01
            pull = mass[j] / (square * np.sqrt(square))
            sx += dx * pull
            sy += dy * pull
            sz += dz * pull
        ax[i] = sx
        ay[i] = sy
        az[i] = sz


# Functions of each element


def gelu(x, y):
    for i in range(x.shape[0]):
        inner = 0.7978845608 * (x[i] + 0.044715 * x[i] * x[i] * x[i])
        y[i] = 0.5 * x[i] * (1.0 + np.tanh(inner))


def sigmoid(x, y):
    for i in range(x.shape[0]):
        y[i] = 1.0 / (1.0 + np.exp(-x[i]))


def black_scholes(spot, strike, years, price):
    for i in range(spot.shape[0]):
        width = 0.3 * np.sqrt(years[i])
        d = (np.log(spot[i] / strike[i]) + 0.065 * years[i]) / width
        above = 0.5 + 0.5 * math.erf(d * 0.7071067811865476)
        paid = 0.5 + 0.5 * math.erf((d - width) * 0.7071067811865476)
        price[i] = spot[i] * above - strike[i] * np.exp(-0.02 * years[i]) * paid


# Both


def softmax(x, y):
    rows, cols = x.shape
    for i in range(rows):
        peak = x[i, 0]
        for j in range(cols):
            peak = max(peak, x[i, j])
        total = 0.0
        for j in range(cols):
            y[i, j] = np.exp(x[i, j] - peak)
            total += y[i, j]
        for j in range(cols):
            y[i, j] = y[i, j] / total


def log_sum_exp(x, out):
    rows, cols = x.shape
    for i in range(rows):
        peak = x[i, 0]
        for j in range(cols):
            peak = max(peak, x[i, j])
        total = 0.0
        for j in range(cols):
            total += np.exp(x[i, j] - peak)
        out[i] = peak + np.log(total)


def cross_entropy(p, label, out):
    loss = 0.0
    for i in range(p.shape[0]):
        loss -= label[i] * np.log(p[i]) + (1.0 - label[i]) * np.log(1.0 - p[i])
    out[0] = loss / p.shape[0]


def gaussian_kernel(x, y, k):
    for i in range(x.shape[0]):
        for j in range(y.shape[0]):
            square = 0.0
            for d in range(x.shape[1]):
                square += (x[i, d] - y[j, d]) * (x[i, d] - y[j, d])
            k[i, j] = np.exp(-0.1 * square)


def kernel_density(samples, points, density):
    for i in range(points.shape[0]):
        total = 0.0
        for j in range(samples.shape[0]):
            u = (points[i] - samples[j]) / 0.2
            total += np.exp(-0.5 * u * u)
        density[i] = total / samples.shape[0]


def dense_tanh(x, w, bias, y):
    for i in range(x.shape[0]):
        for j in range(w.shape[0]):
            total = bias[j]
            for k in range(x.shape[1]):
                total += x[i, k] * w[j, k]
            y[i, j] = np.tanh(total * 0.1)


def periodogram(times, values, frequencies, power):
    for f in range(frequencies.shape[0]):
        real = 0.0
        imaginary = 0.0
        for i in range(times.shape[0]):
            real += values[i] * np.cos(100.0 * frequencies[f] * times[i])
            imaginary += values[i] * np.sin(100.0 * frequencies[f] * times[i])
        power[f] = real * real + imaginary * imaginary


SIGNED, SHARE = (-1, 1), (0.01, 0.99)

# The element type, the range of the elements, and the shape of each argument.
CASES = {
    dot: (np.float64, SHARE, [50_000, 50_000, 1]),
    row_norms: (np.float32, SIGNED, [(2000, 100), 2000]),
    layer_norm: (np.float32, SIGNED, [(256, 768), 768, 768, (256, 768)]),
    matrix_vector: (np.float64, SIGNED, [(500, 500), 500, 500]),
    matrix_product: (np.float32, SIGNED, [(500, 500)] * 3),
    n_body: (np.float32, SHARE, [2000] * 7),
    gelu: (np.float32, (-4, 4), [100_000] * 2),
    sigmoid: (np.float32, (-8, 8), [100_000] * 2),
    black_scholes: (np.float64, (0.5, 2), [30_000] * 4),
    softmax: (np.float32, (-8, 8), [(200, 1000)] * 2),
    log_sum_exp: (np.float64, (-8, 8), [(200, 1000), 200]),
    cross_entropy: (np.float32, SHARE, [100_000, 100_000, 1]),
    gaussian_kernel: (np.float64, SIGNED, [(500, 16), (500, 16), (500, 500)]),
    kernel_density: (np.float64, SIGNED, [2000, 500, 500]),
    dense_tanh: (np.float32, SIGNED, [(128, 300), (500, 300), 500, (128, 500)]),
    periodogram: (np.float64, SIGNED, [1000, 1000, 300, 300]),
}
KERNELS = {function.__name__: function for function in CASES}


def inputs(name):
    element, (low, high), shapes = CASES[KERNELS[name]]
    draw = np.random.default_rng(0)
    return [draw.uniform(low, high, shape).astype(element) for shape in shapes]
