"""What each op becomes in LLVM IR. Every module has a table of `RULES`, by op name."""
