"""The parts of the canonicalizer: its worklist, and its rules by subject."""
