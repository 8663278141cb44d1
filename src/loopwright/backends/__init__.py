"""From IR to values and machine code."""
