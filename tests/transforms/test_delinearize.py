import numpy as np
import pytest
from c_peers import results
from translation import to_mlir

import loopwright as lw


def product(n, m, width, a, b, c):
    for i in range(n):
        for j in range(m):
            for k in range(n):
                c[i * width + j] += a[i * width + k] * b[k * width + j]


def stencil(n, m, width, a, b, c):
    for i in range(1, n):
        for j in range(1, n):
            for k in range(1, m):
                c[(i * n + j) * width + k] = (
                    c[((i - 1) * n + j) * width + k] + a[(i * n + j - 1) * width + k - 1]
                )


def arguments(n, m, width, length):
    return [n, m, width, *np.random.default_rng(0).random((3, length))]


@pytest.fixture(scope="module", params=[(product, "pack("), (stencil, "vectorize(")])
def versions(request):
    function, step = request.param
    text = to_mlir(function, arguments(1, 1, 1, 1), dynamic=True)
    return function, step, lw.compile(text, threads=1), lw.jit(threads=1)(function)


@pytest.mark.parametrize(
    "sizes",
    [
        (7, 9, 9, 441),
        (7, 9, 12, 600),  # padded rows
        (7, 9, 4, 600),  # rows that overlap
        (7, 9, 0, 600),
        (2, 3, 50, 153),  # the last row is cut short
        (0, 0, -5, 0),
    ],
)
def test_flat_subscripts_keep_their_results_and_are_planned(versions, sizes):
    function, step, *compiled = versions
    expected = [each.tobytes() for each in results(function, arguments(*sizes))]
    for kernel in compiled:
        assert [each.tobytes() for each in results(kernel, arguments(*sizes))] == expected
        assert step in str(kernel.schedule)


def test_a_flat_subscript_out_of_range_is_still_an_error(versions):
    for kernel in versions[2:]:
        with pytest.raises(IndexError):
            kernel(*arguments(7, 9, 9, 50))
