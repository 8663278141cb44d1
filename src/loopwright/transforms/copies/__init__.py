"""Explicit copies: staging what loops use in a fast memory, and overlapping the transfers."""
