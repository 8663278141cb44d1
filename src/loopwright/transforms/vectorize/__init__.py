"""Vectorization of a loop, inner or outer, whose iterations do not depend on each other."""
