"""The dialects that we know, and the way into and out of MLIR's text."""

from .text import parse, read, to_text
from .verifier import verify

__all__ = ["parse", "read", "to_text", "verify"]
