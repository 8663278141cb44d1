"""Upstream's pass flags, mapped onto transformations."""
