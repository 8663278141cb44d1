"""MLIR's text: the lexer, and the parser and printer machinery that dialects use."""
