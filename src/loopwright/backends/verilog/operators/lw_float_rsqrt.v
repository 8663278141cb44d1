// 1 / sqrt(a), rounded twice, as the interpreter and native code have it.
module lw_float_rsqrt #(
  parameter E = 8, M = 23, LATENCY = 0
) (
  input          clk,
  input  [E+M:0] a,
  output [E+M:0] result
);
  localparam [E+M:0] ONE = {2'b0, {E-1{1'b1}}, {M{1'b0}}};

  wire [E+M:0] root;
  lw_float_sqrt #(E, M, LATENCY / 2) rooter (clk, a, root);
  lw_float_divide #(E, M, LATENCY - LATENCY / 2) inverter (clk, ONE, root, result);
endmodule
