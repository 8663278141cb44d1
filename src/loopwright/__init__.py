"""A loop compiler for MLIR that never changes a result."""
