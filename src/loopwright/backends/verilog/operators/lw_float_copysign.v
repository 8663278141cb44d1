// The magnitude of a with the sign of b.
module lw_float_copysign #(
  parameter E = 8, M = 23, LATENCY = 0
) (
  input          clk,
  input  [E+M:0] a, b,
  output [E+M:0] result
);
  wire [E+M:0] unused = {a[E+M], b[E+M-1:0]};
  lw_cut #(E + M + 1, LATENCY) cut (clk, {b[E+M], a[E+M-1:0]}, result);
endmodule
