"""The types of the kernels' arrays, and data for them."""

import numpy as np
from numpy.typing import NDArray

F64 = NDArray[np.float64]
F32 = NDArray[np.float32]
I32 = NDArray[np.int32]


class Draw:
    """Seeded arrays. Outputs start random too, so that a missed store shows."""

    def __init__(self) -> None:
        self.rng = np.random.default_rng(421)

    def __call__(self, *shape: int) -> F64:
        return self.rng.uniform(-1.0, 1.0, shape)

    def many(self, count: int, *shape: int) -> list[F64]:
        return [self(*shape) for _ in range(count)]

    def pixels(self, *shape: int) -> F32:
        return self.rng.uniform(0.1, 1.0, shape).astype(np.float32)

    def ints(self, low: int, high: int, *shape: int) -> I32:
        return self.rng.integers(low, high, shape, dtype=np.int32)

    def dominant(self, n: int) -> F64:
        """Symmetric and diagonally dominant, hence positive definite."""
        a = self(n, n)
        return (a + a.T) / 2 + (n + 1) * np.eye(n)

    def lags(self, n: int) -> F64:
        """Convex and decreasing, hence a valid autocorrelation."""
        return self.rng.uniform(0.4, 0.6) / np.arange(2.0, n + 2)
