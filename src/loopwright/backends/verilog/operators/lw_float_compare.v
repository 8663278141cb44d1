// A comparison, given by whether it holds in each of the four ways that a can stand to b.
module lw_float_compare #(
  parameter E = 8, M = 23, LESS = 0, EQUAL = 0, GREATER = 0, UNORDERED = 0, LATENCY = 0
) (
  input          clk,
  input  [E+M:0] a, b,
  output         result
);
  wire a_nan, b_nan, below;
  lw_float_order #(E, M) order (a, b, a_nan, b_nan, below);

  wire equal = a == b || (a[E+M-1:0] | b[E+M-1:0]) == 0;
  wire holds = a_nan || b_nan ? UNORDERED != 0
             : equal          ? EQUAL != 0
             : below          ? LESS != 0 : GREATER != 0;
  lw_cut #(1, LATENCY) cut (clk, holds, result);
endmodule
