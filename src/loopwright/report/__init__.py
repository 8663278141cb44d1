"""Explanations of what became of each loop, for terminals, notebooks and pages."""
