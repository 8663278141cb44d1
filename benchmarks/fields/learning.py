"""Kernels from machine learning."""

import math

from .cases import case, f32, f64, i32


@case(lambda n=400, k=300, m=500: (f32(n, k), f32(m, k), f32(m), f32(n, m)))
def dense_relu(x, w, bias, out):
    n, depth = x.shape
    for i in range(n):
        for j in range(w.shape[0]):
            total = 0.0
            for k in range(depth):
                total += x[i, k] * w[j, k]
            out[i, j] = max(total + bias[j], 0.0)


@case(lambda n=300, k=300, m=400: (f32(n, k), f32(k, m), f32(n, m)))
def masked_product(a, b, c):
    n, depth = a.shape
    for i in range(n):
        for j in range(b.shape[1]):
            for k in range(depth):
                if a[i, k] > 0.0:
                    c[i, j] += a[i, k] * b[k, j]


@case(lambda n=400, k=300, m=500: (i32(3000, n), f32(3000, k), f32(k, m), f32(n, m)))
def gathered_product(rows, table, w, out):
    depth, width = w.shape
    for i in range(rows.shape[0]):
        for j in range(width):
            for k in range(depth):
                out[i, j] += table[rows[i], k] * w[k, j]


@case(lambda n=100_000: (f64(n, 10), f64(10, 10)))
def tall_gram(x, g):
    n, depth = x.shape
    for a in range(depth):
        for b in range(depth):
            for i in range(n):
                g[a, b] += x[i, a] * x[i, b]


@case(lambda i=100, j=110, k=120: (f64(i, j, k), f64(j, 32), f64(k, 32), f64(i, 32)))
def khatri_rao(x, b, c, out):
    ni, nj, nk = x.shape
    for i in range(ni):
        for j in range(nj):
            for k in range(nk):
                for r in range(out.shape[1]):
                    out[i, r] += x[i, j, k] * b[j, r] * c[k, r]


@case(lambda n=56: (f32(32, n, n), f32(48, 32, 3, 3), f32(48, n, n)))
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


@case(lambda c=48, f=64: (f32(2, 30, 30, c), f32(3, 3, c, f), f32(f), f32(2, 28, 28, f)))
def channels_last_convolution(x, w, bias, out):
    batch, rows, cols, filters = out.shape
    for n in range(batch):
        for y in range(rows):
            for z in range(cols):
                for f in range(filters):
                    total = bias[f]
                    for r in range(3):
                        for s in range(3):
                            for c in range(x.shape[3]):
                                total += x[n, y + r, z + s, c] * w[r, s, c, f]
                    out[n, y, z, f] = max(total, 0.0)


@case(lambda f=64: (f32(32, 57, 57), f32(f, 32, 3, 3), f32(f, 28, 28)))
def strided_convolution(x, w, out):
    filters, rows, cols = out.shape
    for f in range(filters):
        for y in range(rows):
            for z in range(cols):
                for c in range(x.shape[0]):
                    for r in range(3):
                        for s in range(3):
                            out[f, y, z] += x[c, 2 * y + r, 2 * z + s] * w[f, c, r, s]


@case(lambda c=96, n=56: (f32(c, n + 2, n + 2), f32(c, 3, 3), f32(c, n, n)))
def depthwise_convolution(x, w, out):
    channels, rows, cols = out.shape
    for c in range(channels):
        for y in range(rows):
            for z in range(cols):
                total = 0.0
                for r in range(3):
                    for s in range(3):
                        total += x[c, y + r, z + s] * w[c, r, s]
                out[c, y, z] = total


@case(lambda c=64, n=56: (f32(c, 2 * n + 1, 2 * n + 1), f32(c, n, n)))
def max_pool(x, out):
    channels, rows, cols = out.shape
    for c in range(channels):
        for y in range(rows):
            for z in range(cols):
                best = -1e30
                for r in range(3):
                    for s in range(3):
                        best = max(best, x[c, 2 * y + r, 2 * z + s])
                out[c, y, z] = best


@case(lambda n=500, m=1000: (f64(n, m), f64(n, m)))
def softmax(x, out):
    n, depth = x.shape
    for i in range(n):
        top = x[i, 0]
        for j in range(depth):
            top = max(top, x[i, j])
        norm = 0.0
        for j in range(depth):
            out[i, j] = math.exp(x[i, j] - top)
            norm += out[i, j]
        for j in range(depth):
            out[i, j] /= norm


@case(lambda n=2000, m=768: (f32(n, m), f32(m), f32(n, m)))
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


@case(lambda n=2000, m=512: (f32(n, m), f32(m), f32(m)))
def batch_norm(x, mean, spread):
    n, depth = x.shape
    for j in range(depth):
        mean[j] = 0.0
        for i in range(n):
            mean[j] += x[i, j]
        mean[j] /= n
        spread[j] = 0.0
        for i in range(n):
            spread[j] += (x[i, j] - mean[j]) * (x[i, j] - mean[j])
        for i in range(n):
            x[i, j] = (x[i, j] - mean[j]) / math.sqrt(spread[j] / n + 1e-5)


@case(lambda n=200, c=64: (f32(2, n, 8, c), f32(2, n, 8, c), f32(2, 8, n, n)))
def attention_scores(q, k, out):
    batch, n, heads, depth = q.shape
    for b in range(batch):
        for h in range(heads):
            for i in range(n):
                for j in range(n):
                    total = 0.0
                    for c in range(depth):
                        total += q[b, i, h, c] * k[b, j, h, c]
                    out[b, h, i, j] = total * 0.125


@case(lambda n=800, c=64: (*f64(3, n, c), f64(n), f64(n, c)))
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


@case(lambda steps=200, n=256, m=128: (f32(n, n) / 9, f32(n, m), f32(steps, m), f32(steps + 1, n)))
def recurrent_layer(w, u, x, h):
    steps, inputs = x.shape
    for t in range(steps):
        for i in range(w.shape[0]):
            total = 0.0
            for j in range(w.shape[1]):
                total += w[i, j] * h[t, j]
            for j in range(inputs):
                total += u[i, j] * x[t, j]
            h[t + 1, i] = min(max(total, -1.0), 1.0)


@case(lambda n=2000, c=128: (i32(5000, n, 30), f32(5000, c), f32(n, c)))
def embedding_bag(words, table, out):
    bags, length = words.shape
    for i in range(bags):
        for c in range(table.shape[1]):
            total = 0.0
            for k in range(length):
                total += table[words[i, k], c]
            out[i, c] = total


@case(lambda n=5000, k=200: (f32(n, 48), f32(k, 48), f32(n) + 1000))
def nearest_centre(points, centres, best):
    n, depth = points.shape
    for i in range(n):
        for j in range(centres.shape[0]):
            total = 0.0
            for k in range(depth):
                total += (points[i, k] - centres[j, k]) * (points[i, k] - centres[j, k])
            best[i] = min(best[i], total)


@case(lambda n=10_000, k=64: (f32(n, 16), f32(k, 16), f32(n) + 1000, i32(9, n)))
def assign_clusters(points, centres, best, label):
    n, depth = points.shape
    for i in range(n):
        for j in range(centres.shape[0]):
            total = 0.0
            for k in range(depth):
                gap = points[i, k] - centres[j, k]
                total += gap * gap
            if total < best[i]:
                best[i] = total
                label[i] = j


@case(lambda n=2000, m=50_000, c=64: (*i32(n, 2, m), *f32(2, n, c), f32(m)))
def sampled_product(rows, cols, a, b, out):
    for p in range(out.shape[0]):
        total = 0.0
        for k in range(a.shape[1]):
            total += a[rows[p], k] * b[cols[p], k]
        out[p] = total


@case(lambda n=3000, d=64: (f32(n, d), f32(n, n)))
def city_block_distances(x, out):
    n, d = x.shape
    for i in range(n):
        for j in range(i):
            s = 0.0
            for k in range(d):
                g = x[i, k] - x[j, k]
                s += max(g, -g)
            out[i, j] = s
            out[j, i] = s


@case(lambda c=32, f=32, n=30, b=4: (f32(b, c, n + 2, n + 2), f32(b, f, n, n), f32(f, c, 3, 3)))
def convolution_gradient(x, g, w):
    bs, fs, h, wd = g.shape
    for f in range(fs):
        for c in range(x.shape[1]):
            for r in range(3):
                for s in range(3):
                    for b in range(bs):
                        for y in range(h):
                            for z in range(wd):
                                w[f, c, r, s] += g[b, f, y, z] * x[b, c, y + r, z + s]


@case(lambda c=32, f=32, n=40: (f32(c, n, n), f32(c, f, 3, 3), f32(f, n + 2, n + 2)))
def transposed_convolution(x, w, out):
    cs, h, wd = x.shape
    for c in range(cs):
        for f in range(out.shape[0]):
            for y in range(h):
                for z in range(wd):
                    for r in range(3):
                        for s in range(3):
                            out[f, y + r, z + s] += x[c, y, z] * w[c, f, r, s]


@case(lambda n=1000, m=2000: (f32(n, m), f32(n), i32(2, n)))
def row_argmax(x, b, a):
    n, m = x.shape
    for i in range(n):
        b[i] = x[i, 0]
        a[i] = 0
        for j in range(m):
            if x[i, j] > b[i]:
                b[i] = x[i, j]
                a[i] = j


@case(lambda n=20000, d=100: (f32(n, d), f32(n), f32(d), f32(d)))
def regression_gradient(x, y, w, g):
    n, d = x.shape
    for i in range(n):
        z = 0.0
        for k in range(d):
            z += x[i, k] * w[k]
        e = z / (1.0 + z * z) - y[i]
        for k in range(d):
            g[k] += e * x[i, k]


@case(lambda n=50000, d=64: (f32(n, d), i32(50, n), f32(50, d), i32(2, 50)))
def centroid_sums(x, label, s, c):
    n, d = x.shape
    for i in range(n):
        c[label[i]] += 1
        for k in range(d):
            s[label[i], k] += x[i, k]
