// a / b.
module lw_float_divide #(
  parameter E = 8, M = 23, LATENCY = 0
) (
  input          clk,
  input  [E+M:0] a, b,
  output [E+M:0] result
);
  // The significands' quotient is between 1/2 and 2, so of its digits the first may be a zero. The
  // last is the guard bit.
  localparam DIGITS = M + 3, DIVIDED = 2 + (DIGITS + 1) / 2, STEPS = DIVIDED + 4;
  localparam [E+1:0] BIAS = (1 << (E - 1)) - 1;

  // Steps 1 and 2: normalize.
  wire         a_zero, b_zero, a_infinite, b_infinite, a_nan, b_nan;
  wire [E+1:0] a_exponent_2, b_exponent_2;
  wire [M:0]   a_2, b_2;
  lw_normalize #(E, M, LATENCY, STEPS) a_parts (
    clk, a[E+M-1:0], a_zero, a_infinite, a_nan, a_exponent_2, a_2);
  lw_normalize #(E, M, LATENCY, STEPS) b_parts (
    clk, b[E+M-1:0], b_zero, b_infinite, b_nan, b_exponent_2, b_2);

  wire nan = a_nan || b_nan || a_zero && b_zero || a_infinite && b_infinite;

  // The steps up to DIVIDED: divide.
  wire [DIGITS-1:0] quotient;
  wire [M:0]        remainder;
  wire [E+1:0]      exponent_n;
  wire              negative_n, zero_n, infinite_n, nan_n;
  lw_long_division #(M + 1, DIGITS, LATENCY, STEPS, 3) divider (
    clk, {1'b0, a_2, {DIGITS-1{1'b0}}}, b_2, quotient, remainder);
  lw_cut #(E + 2, LATENCY, STEPS, 3, DIVIDED) cut_exponent (
    clk, a_exponent_2 - b_exponent_2 + BIAS, exponent_n);
  lw_cut #(4, LATENCY, STEPS, 1, DIVIDED) cut_kind (
    clk, {a[E+M] ^ b[E+M], b_infinite, a_infinite || b_zero, nan},
    {negative_n, zero_n, infinite_n, nan_n});

  wire [DIGITS:0] digits = zero_n ? 0 : {quotient, remainder != 0};
  lw_round #(E, M, DIGITS + 1, E + 2, LATENCY, STEPS) rounder (
    clk, negative_n, infinite_n, nan_n, exponent_n, digits, result);
endmodule
