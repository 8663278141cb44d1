"""IR to circuits: a function as a Verilog module, and a test bench that runs it."""
