// a * b. The product of the significands is exact, so subnormals need no care before the rounder.
module lw_float_multiply #(
  parameter E = 8, M = 23, LATENCY = 0
) (
  input          clk,
  input  [E+M:0] a, b,
  output [E+M:0] result
);
  localparam STEPS = 7;
  localparam [E+1:0] BIAS = (1 << (E - 1)) - 1;

  // Steps 1 to 3: multiply.
  wire [E-1:0] a_exponent, b_exponent;
  wire [M:0]   a_significand, b_significand;
  wire         a_infinite, b_infinite, a_nan, b_nan;
  lw_unpack #(E, M) a_parts (a[E+M-1:0], a_exponent, a_significand, a_infinite, a_nan);
  lw_unpack #(E, M) b_parts (b[E+M-1:0], b_exponent, b_significand, b_infinite, b_nan);

  wire [E+1:0] exponent = {2'b0, a_exponent} + {2'b0, b_exponent} - (BIAS - 1'b1);
  wire         infinite = a_infinite || b_infinite;
  wire         nan = a_nan || b_nan || infinite && (a[E+M-1:0] == 0 || b[E+M-1:0] == 0);

  wire [2*M+1:0] product_3;
  wire [E+1:0]   exponent_3;
  wire           negative_3, infinite_3, nan_3;
  lw_multiply #(M + 1, 2*M + 2, LATENCY, STEPS, 1) multiplier (
    clk, a_significand, b_significand, product_3);
  lw_cut #(E + 5, LATENCY, STEPS, 1, 3) cut_3 (
    clk, {a[E+M] ^ b[E+M], infinite, nan, exponent}, {negative_3, infinite_3, nan_3, exponent_3});

  lw_round #(E, M, 2*M + 2, E + 2, LATENCY, STEPS) rounder (
    clk, negative_3, infinite_3, nan_3, exponent_3, product_3, result);
endmodule
