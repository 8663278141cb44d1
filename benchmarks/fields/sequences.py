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
