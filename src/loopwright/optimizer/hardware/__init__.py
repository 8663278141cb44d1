"""The optimizer for an FPGA: the fewest cycles that a budget of multipliers allows."""
