"""Ratios as an SVG bar chart, on a logarithmic scale that starts at 1."""

import math
from html import escape

ROW, TOP, LEFT, WIDTH = 18, 46, 150, 720


def bar_chart(ratios, title):
    low = min(0, math.floor(math.log2(min(ratios.values()))))
    high = max(1, math.ceil(math.log2(max(ratios.values()))))
    bottom = TOP + ROW * len(ratios)

    def x(ratio):
        return round(LEFT + (WIDTH - LEFT - 50) * (math.log2(ratio) - low) / (high - low), 1)

    def text(left, top, words, anchor="start"):
        return f'<text x="{left}" y="{top}" text-anchor="{anchor}">{escape(words)}</text>'

    parts = [f'<rect width="{WIDTH}" height="{bottom + 8}" fill="#fff"/>', text(LEFT, 16, title)]
    for tick in (2**power for power in range(low, high + 1)):
        parts.append(f'<path d="M{x(tick)} {TOP - 4}V{bottom}" stroke="#ddd"/>')
        parts.append(text(x(tick), TOP - 9, f"{tick:g}x", "middle"))
    for row, (name, ratio) in enumerate(sorted(ratios.items(), key=lambda item: -item[1])):
        y, end = TOP + ROW * row + ROW // 2, max(x(ratio), x(1))
        parts.append(f'<path d="M{x(1)} {y}H{x(ratio)}" stroke="#2a6fb0" stroke-width="12"/>')
        parts += [text(LEFT - 8, y + 4, name, "end"), text(end + 5, y + 4, f"{ratio:.1f}")]
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 8}"'
    return "\n".join([f'{head} font-family="sans-serif" font-size="12">', *parts, "</svg>\n"])
