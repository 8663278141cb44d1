// a, held between b and c.
module lw_float_clamp #(
  parameter E = 8, M = 23, LATENCY = 0
) (
  input          clk,
  input  [E+M:0] a, b, c,
  output [E+M:0] result
);
  wire [E+M:0] capped, least;
  lw_float_extreme #(E, M, 0, 0, LATENCY / 2) minimum (clk, a, c, capped);
  lw_cut #(E + M + 1, LATENCY / 2) cut_least (clk, b, least);
  lw_float_extreme #(E, M, 1, 0, LATENCY - LATENCY / 2) maximum (clk, capped, least, result);
endmodule
