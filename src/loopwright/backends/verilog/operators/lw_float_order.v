// How two floats stand. Unless one is NaN, `below` is a < b, with -0 below +0.
module lw_float_order #(
  parameter E = 8, M = 23
) (
  input  [E+M:0] a, b,
  output         a_nan, b_nan, below
);
  assign a_nan = &a[E+M-1:M] && a[M-1:0] != 0;
  assign b_nan = &b[E+M-1:M] && b[M-1:0] != 0;
  assign below = a[E+M] != b[E+M] ? a[E+M] : a != b && (a[E+M-1:0] < b[E+M-1:0]) != a[E+M];
endmodule
