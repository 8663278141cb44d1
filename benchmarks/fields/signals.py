"""Kernels from signal and image processing."""

import math

from .cases import case, f32, f64, i32


@case(lambda n=400_000, taps=64: (f32(n + taps - 1), f32(taps), f32(n)))
def fir(x, taps, y):
    for i in range(y.shape[0]):
        total = 0.0
        for k in range(taps.shape[0]):
            total += taps[k] * x[i + k]
        y[i] = total


@case(lambda n=100_000, taps=64: (f32(4 * n + taps), f32(taps), f32(n)))
def decimate(x, taps, y):
    for i in range(y.shape[0]):
        for k in range(taps.shape[0]):
            y[i] += taps[k] * x[4 * i + k]


@case(lambda channels=64, n=20_000: (f32(channels, n), f32(channels, 5) / 3, f32(channels, n)))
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


@case(lambda n=30_000, lags=512: (f64(n + lags), f64(lags)))
def autocorrelation(x, r):
    n = x.shape[0]
    for lag in range(r.shape[0]):
        r[lag] = 0.0
        for i in range(n - lag):
            r[lag] += x[i] * x[i + lag]


@case(
    lambda beams=64, channels=32, n=4000: (
        i32(100, beams, channels),
        f32(channels, n + 100),
        f32(beams, n),
    )
)
def delay_and_sum(delays, x, out):
    beams, channels = delays.shape
    for b in range(beams):
        for t in range(out.shape[1]):
            for c in range(channels):
                out[b, t] += x[c, t + delays[b, c]]


@case(lambda n=200_000: (f64(40), f64(n), f64(n)))
def horner(c, x, y):
    for i in range(x.shape[0]):
        total = 0.0
        for k in range(c.shape[0]):
            total = total * x[i] + c[k]
        y[i] = total


@case(lambda h=1080, w=1920: (f32(h, w), f32(9), f32(h, w), f32(h, w)))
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


@case(lambda h=1080, w=1920: (f32(h, w), f32(h, w)))
def sobel(image, out):
    rows, cols = image.shape
    for y in range(1, rows - 1):
        for x in range(1, cols - 1):
            gx = (
                image[y - 1, x + 1]
                + 2.0 * image[y, x + 1]
                + image[y + 1, x + 1]
                - image[y - 1, x - 1]
                - 2.0 * image[y, x - 1]
                - image[y + 1, x - 1]
            )
            gy = (
                image[y + 1, x - 1]
                + 2.0 * image[y + 1, x]
                + image[y + 1, x + 1]
                - image[y - 1, x - 1]
                - 2.0 * image[y - 1, x]
                - image[y - 1, x + 1]
            )
            out[y, x] = math.sqrt(gx * gx + gy * gy)


@case(lambda h=1000, w=1000: (i32(256, h + 6, w + 6), i32(9, h, w)))
def erosion(image, out):
    rows, cols = out.shape
    for y in range(rows):
        for x in range(cols):
            least = image[y, x]
            for v in range(7):
                for u in range(7):
                    least = min(least, image[y + v, x + u])
            out[y, x] = least


@case(lambda h=1080, w=1920: (f32(h, w), f32(h + 1, w + 1)))
def summed_area(image, table):
    rows, cols = image.shape
    for y in range(rows):
        for x in range(cols):
            table[y + 1, x + 1] = image[y, x] + table[y, x + 1] + table[y + 1, x] - table[y, x]


@case(lambda h=400, w=500: (f32(h + 15, w + 15), f32(16, 16), f32(h, w)))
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


@case(
    lambda h=100, w=200, d=64: (i32(256, h + 4, w + 4), i32(256, h + 4, w + d + 4), i32(9, h, w, d))
)
def stereo_cost(left, right, cost):
    rows, cols, shifts = cost.shape
    for y in range(rows):
        for x in range(cols):
            for d in range(shifts):
                cost[y, x, d] = 0
                for v in range(5):
                    for u in range(5):
                        gap = left[y + v, x + u] - right[y + v, x + u + d]
                        cost[y, x, d] += max(gap, -gap)


@case(lambda n=10_000: (f32(8, 8), f32(n, 8, 8), f32(8, 8), f32(n, 8, 8)))
def block_transform(basis, blocks, half, out):
    for b in range(blocks.shape[0]):
        for u in range(8):
            for x in range(8):
                half[u, x] = 0.0
                for y in range(8):
                    half[u, x] += basis[u, y] * blocks[b, y, x]
        for u in range(8):
            for v in range(8):
                out[b, u, v] = 0.0
                for x in range(8):
                    out[b, u, v] += half[u, x] * basis[v, x]


@case(lambda h=1000, w=2000: (i32(256, h, w), i32(9, 256)))
def histogram(image, counts):
    rows, cols = image.shape
    for y in range(rows):
        for x in range(cols):
            counts[image[y, x]] += 1


@case(lambda h=1080, w=1920: (f32(h, w, 3), f32(h, w)))
def to_gray(rgb, gray):
    rows, cols = gray.shape
    for y in range(rows):
        for x in range(cols):
            gray[y, x] = 0.299 * rgb[y, x, 0] + 0.587 * rgb[y, x, 1] + 0.114 * rgb[y, x, 2]


@case(lambda h=2000, w=1500: (f32(h, w), f32(w, h), f32(h, w)))
def add_transpose(a, b, out):
    rows, cols = out.shape
    for i in range(rows):
        for j in range(cols):
            out[i, j] = a[i, j] + b[j, i]


@case(lambda angles=60, n=200: (i32(300, angles, n, n), f32(angles, 300), f32(n, n)))
def back_projection(bins, sinogram, image):
    angles, rows, cols = bins.shape
    for y in range(rows):
        for x in range(cols):
            for a in range(angles):
                image[y, x] += sinogram[a, bins[a, y, x]]


@case(lambda n=200000, k=33: (f64(n), f64(k), f64(n)))
def causal_filter(x, h, y):
    for i in range(x.shape[0]):
        y[i] = 0.0
        for k in range(h.shape[0]):
            if i >= k:
                y[i] += h[k] * x[i - k]


@case(lambda n=1024, m=300: (f64(m, n), f64(n, n), f64(n, n), f64(m, n), f64(m, n)))
def power_spectrum(x, c, s, re, im):
    for b in range(x.shape[0]):
        for k in range(c.shape[0]):
            a = 0.0
            d = 0.0
            for t in range(c.shape[1]):
                a += x[b, t] * c[k, t]
                d -= x[b, t] * s[k, t]
            re[b, k] = a * a + d * d
            im[b, k] = d


@case(lambda h=1000, w=1000: (f32(h + 4, w + 4, 3), f32(5, 5), f32(h, w, 3)))
def colour_blur(x, k, out):
    h, w, c = out.shape
    for y in range(h):
        for z in range(w):
            for ch in range(c):
                t = 0.0
                for u in range(5):
                    for v in range(5):
                        t += x[y + u, z + v, ch] * k[u, v]
                out[y, z, ch] = t


@case(lambda h=300, w=400: (f32(h + 4, w + 4), f32(5, 5), f32(h, w)))
def bilateral(x, k, out):
    h, w = out.shape
    for y in range(h):
        for z in range(w):
            t = 0.0
            n = 0.0
            for u in range(5):
                for v in range(5):
                    d = x[y + u, z + v] - x[y + 2, z + 2]
                    g = k[u, v] / (1.0 + d * d)
                    t += g * x[y + u, z + v]
                    n += g
            out[y, z] = t / n


@case(lambda n=4000: (f64(n), f64(n), f64(2 * n)))
def polynomial_product(a, b, c):
    for i in range(a.shape[0]):
        for j in range(b.shape[0]):
            c[i + j] += a[i] * b[j]


@case(lambda h=540, w=960: (f32(h, w), f32(2 * h, 2 * w)))
def upsample(a, out):
    h, w = a.shape
    for y in range(h - 1):
        for x in range(w - 1):
            out[2 * y, 2 * x] = a[y, x]
            out[2 * y, 2 * x + 1] = 0.5 * (a[y, x] + a[y, x + 1])
            out[2 * y + 1, 2 * x] = 0.5 * (a[y, x] + a[y + 1, x])
            out[2 * y + 1, 2 * x + 1] = 0.25 * (
                a[y, x] + a[y, x + 1] + a[y + 1, x] + a[y + 1, x + 1]
            )


@case(lambda h=1000, w=1500: (i32(99, h, w),))
def distance_transform(d):
    h, w = d.shape
    for y in range(1, h):
        for x in range(1, w - 1):
            d[y, x] = min(
                d[y, x], d[y - 1, x] + 3, d[y, x - 1] + 3, d[y - 1, x - 1] + 4, d[y - 1, x + 1] + 4
            )
    for y in range(h - 2, -1, -1):
        for x in range(w - 2, 0, -1):
            d[y, x] = min(
                d[y, x], d[y + 1, x] + 3, d[y, x + 1] + 3, d[y + 1, x - 1] + 4, d[y + 1, x + 1] + 4
            )
