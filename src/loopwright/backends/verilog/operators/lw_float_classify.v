// Whether a is of one of the chosen classes. TINY is zero and the subnormals.
module lw_float_classify #(
  parameter E = 8, M = 23, TINY = 0, NORMAL = 0, INFINITE = 0, NAN = 0, LATENCY = 0
) (
  input          clk,
  input  [E+M:0] a,
  output         result
);
  wire unused_sign = a[E+M];
  wire holds = a[E+M-1:M] == 0 ? TINY != 0
             : ~&a[E+M-1:M]    ? NORMAL != 0
             : a[M-1:0] == 0   ? INFINITE != 0 : NAN != 0;
  lw_cut #(1, LATENCY) cut (clk, holds, result);
endmodule
