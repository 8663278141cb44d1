// The float nearest to an integer.
module lw_integer_to_float #(
  parameter WIDTH = 32, TO_E = 8, TO_M = 23, SIGNED = 0, LATENCY = 0
) (
  input                clk,
  input  [WIDTH-1:0]   a,
  output [TO_E+TO_M:0] result
);
  localparam STEPS = 5, X = $clog2((1 << TO_E) + WIDTH) + 1;
  localparam EXPONENT = (1 << (TO_E - 1)) - 1 + WIDTH - 1;

  // Step 1: take the sign off.
  wire negative = SIGNED != 0 && a[WIDTH-1];

  wire [WIDTH-1:0] magnitude_1;
  wire             negative_1;
  lw_cut #(WIDTH + 1, LATENCY, STEPS, 1) cut_1 (
    clk, {negative, negative ? -a : a}, {negative_1, magnitude_1});

  lw_round #(TO_E, TO_M, WIDTH, X, LATENCY, STEPS) rounder (
    clk, negative_1, 1'b0, 1'b0, EXPONENT[X-1:0], magnitude_1, result);
endmodule
