"""What arithmetic means on one number. Folding and the interpreter both compute with this."""
