// The magnitude of a or, with NEGATE, -a.
module lw_float_sign #(
  parameter E = 8, M = 23, NEGATE = 0, LATENCY = 0
) (
  input          clk,
  input  [E+M:0] a,
  output [E+M:0] result
);
  lw_cut #(E + M + 1, LATENCY) cut (clk, {NEGATE != 0 && !a[E+M], a[E+M-1:0]}, result);
endmodule
