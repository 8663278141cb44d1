"""Kernels from sequence analysis and dynamic programming."""

from .cases import case, f32, f64, i32


@case(lambda n=1500, m=1501: (i32(4, n), i32(4, m), i32(9, n + 1, m + 1)))
def edit_distance(a, b, d):
    for i in range(a.shape[0]):
        for j in range(b.shape[0]):
            change = d[i, j] + (0 if a[i] == b[j] else 1)
            d[i + 1, j + 1] = min(d[i, j + 1] + 1, d[i + 1, j] + 1, change)


@case(lambda n=1500, m=1501: (i32(4, n), i32(4, m), i32(9, n + 1, m + 1)))
def common_subsequence(a, b, d):
    for i in range(a.shape[0]):
        for j in range(b.shape[0]):
            if a[i] == b[j]:
                d[i + 1, j + 1] = d[i, j] + 1
            else:
                d[i + 1, j + 1] = max(d[i, j + 1], d[i + 1, j])


@case(
    lambda n=1500, m=1501: (
        i32(20, n),
        i32(20, m),
        i32(9, 20, 20) - 5,
        i32(9, n + 1, m + 1),
        i32(2, 1),
    )
)
def local_alignment(a, b, score, h, best):
    for i in range(a.shape[0]):
        for j in range(b.shape[0]):
            h[i + 1, j + 1] = max(h[i, j] + score[a[i], b[j]], h[i, j + 1] - 2, h[i + 1, j] - 2, 0)
            best[0] = max(best[0], h[i + 1, j + 1])


@case(lambda n=1500, m=1501: (f32(n), f32(m), f32(n + 1, m + 1)))
def time_warp(a, b, d):
    for i in range(a.shape[0]):
        for j in range(b.shape[0]):
            gap = a[i] - b[j]
            d[i + 1, j + 1] = gap * gap + min(d[i, j + 1], d[i + 1, j], d[i, j])


@case(lambda n=200, steps=400: (f32(n, n), f32(50, n), i32(50, steps), f32(steps + 1, n)))
def viterbi(move, emit, seen, score):
    states = move.shape[0]
    for t in range(seen.shape[0]):
        for j in range(states):
            best = -1e30
            for i in range(states):
                best = max(best, score[t, i] + move[i, j])
            score[t + 1, j] = best + emit[seen[t], j]


@case(
    lambda n=128, steps=500: (
        abs(f64(n, n)) * 4 / n,
        abs(f64(n, 50)),
        i32(50, steps),
        f64(steps + 1, n),
    )
)
def hidden_markov(move, emit, seen, alpha):
    states = move.shape[0]
    for t in range(seen.shape[0]):
        for j in range(states):
            total = 0.0
            for i in range(states):
                total += alpha[t, i] * move[i, j]
            alpha[t + 1, j] = total * emit[j, seen[t]]


@case(lambda h=1080, w=1920: (f32(h, w), f32(h, w)))
def seam_cost(energy, cost):
    rows, cols = energy.shape
    for y in range(1, rows):
        for x in range(1, cols - 1):
            cost[y, x] = energy[y, x] + min(cost[y - 1, x - 1], cost[y - 1, x], cost[y - 1, x + 1])


@case(lambda n=400, room=5000: (i32(100, n), i32(9, n, room)))
def knapsack(value, table):
    items, room = table.shape
    for i in range(1, items):
        for w in range(room):
            table[i, w] = table[i - 1, w]
            if w >= i:
                table[i, w] = max(table[i, w], table[i - 1, w - i] + value[i])


@case(lambda n=400, room=5000: (i32(100, n), i32(99, n) + 1, i32(9, n, room)))
def weighted_knapsack(value, weight, table):
    items, room = table.shape
    for i in range(1, items):
        for w in range(room):
            if w >= weight[i]:
                table[i, w] = max(table[i - 1, w], table[i - 1, w - weight[i]] + value[i])
            else:
                table[i, w] = table[i - 1, w]


@case(lambda n=300, room=10_000: (i32(100, n), i32(99, n) + 1, i32(9, room + 100)))
def one_row_knapsack(value, weight, best):
    for i in range(value.shape[0]):
        for w in range(best.shape[0] - 1, 99, -1):
            best[w] = max(best[w], best[w - weight[i]] + value[i])


@case(lambda n=500: (i32(30, n + 1), i32(9, n, n)))
def matrix_chain(p, cost):
    n = cost.shape[0]
    for length in range(1, n):
        for i in range(n - length):
            j = i + length
            cost[i, j] = 1000000000
            for k in range(i, j):
                cost[i, j] = min(
                    cost[i, j], cost[i, k] + cost[k + 1, j] + p[i] * p[k + 1] * p[j + 1]
                )


@case(
    lambda n=1200, m=1201: (
        i32(4, n),
        i32(4, m),
        i32(9, n + 1, m + 1),
        i32(9, n + 1, m + 1),
        i32(9, n + 1, m + 1),
        i32(2, 1),
    )
)
def affine_gaps(a, b, h, e, f, best):
    for i in range(1, a.shape[0] + 1):
        for j in range(1, b.shape[0] + 1):
            e[i, j] = max(e[i, j - 1] - 1, h[i, j - 1] - 3)
            f[i, j] = max(f[i - 1, j] - 1, h[i - 1, j] - 3)
            s = h[i - 1, j - 1] + (2 if a[i - 1] == b[j - 1] else -1)
            h[i, j] = max(0, s, e[i, j], f[i, j])
            if h[i, j] > best[0]:
                best[0] = h[i, j]


@case(lambda n=200, s=128: (f32(s, s), f32(n, s), f32(n + 1, s), i32(2, n, s)))
def viterbi_with_path(m, e, sc, back):
    n, s = e.shape
    for t in range(n):
        for j in range(s):
            best = -1e30
            back[t, j] = 0
            for i in range(s):
                v = sc[t, i] + m[i, j]
                if v > best:
                    best = v
                    back[t, j] = i
            sc[t + 1, j] = best + e[t, j]


@case(lambda n=200000, m=40: (i32(4, n + m), i32(4, m), i32(2, n)))
def hamming_scan(t, p, out):
    for i in range(out.shape[0]):
        out[i] = 0
        for k in range(p.shape[0]):
            if t[i + k] != p[k]:
                out[i] += 1


@case(lambda n=200000, m=20: (i32(4, n + m), f32(m, 4), f32(n)))
def motif_scan(t, w, out):
    for i in range(out.shape[0]):
        s = 0.0
        for k in range(w.shape[0]):
            s += w[k, t[i + k]]
        out[i] = s


@case(lambda n=500: (i32(2, n, n) * i32(2, n, n),))
def transitive_closure(r):
    n = r.shape[0]
    for k in range(n):
        for i in range(n):
            for j in range(n):
                if r[i, k] * r[k, j] > 0:
                    r[i, j] = 1


@case(lambda n=2000, m=2000: (i32(4, n), i32(4, m), i32(9, m + 1), i32(9, m + 1)))
def two_row_distance(a, b, prev, cur):
    for i in range(a.shape[0]):
        cur[0] = i + 1
        for j in range(b.shape[0]):
            cur[j + 1] = min(prev[j + 1] + 1, cur[j] + 1, prev[j] + (0 if a[i] == b[j] else 1))
        for j in range(b.shape[0] + 1):
            prev[j] = cur[j]
