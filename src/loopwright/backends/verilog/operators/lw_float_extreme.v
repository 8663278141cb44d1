// The lesser or the GREATER of two floats. A NaN wins, or with SKIP_NAN loses.
module lw_float_extreme #(
  parameter E = 8, M = 23, GREATER = 0, SKIP_NAN = 0, LATENCY = 0
) (
  input          clk,
  input  [E+M:0] a, b,
  output [E+M:0] result
);
  localparam STEPS = 2;

  // Step 1: compare.
  wire a_nan, b_nan, below;
  lw_float_order #(E, M) order (a, b, a_nan, b_nan, below);
  wire take_a = a_nan || b_nan ? a_nan ^ (SKIP_NAN != 0) : below ^ (GREATER != 0);

  wire [E+M:0] a_1, b_1;
  wire         take_a_1;
  lw_cut #(2*(E + M) + 3, LATENCY, STEPS, 1) cut_1 (clk, {take_a, a, b}, {take_a_1, a_1, b_1});

  // Step 2: choose.
  lw_cut #(E + M + 1, LATENCY, STEPS, 2) cut_2 (clk, take_a_1 ? a_1 : b_1, result);
endmodule
