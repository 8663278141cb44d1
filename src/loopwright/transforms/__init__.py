"""One transformation a module: a check that returns evidence, then a rewrite."""
