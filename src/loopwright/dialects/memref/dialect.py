"""The dialect that this folder's modules add their ops to."""

from loopwright.syntax.dialect import Dialect

DIALECT = Dialect("memref")
