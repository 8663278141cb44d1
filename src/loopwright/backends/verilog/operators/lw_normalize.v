// Shifts a subnormal's leading one to the top of the significand, in steps 1 and 2 of a unit.
// The exponent may then be negative.
module lw_normalize #(
  parameter E = 8, M = 23, LATENCY = 0, STEPS = 2
) (
  input            clk,
  input  [E+M-1:0] magnitude,
  output           zero, infinite, nan,  // at once
  output [E+1:0]   exponent_2,
  output [M:0]     significand_2
);
  // Step 1: count.
  wire [E-1:0] exponent, zeros;
  wire [M:0]   significand;
  lw_unpack #(E, M) parts (magnitude, exponent, significand, infinite, nan);
  lw_leading_zeros #(M + 1, E) counter (significand, zeros);
  assign zero = magnitude == 0;

  wire [E-1:0] exponent_1, zeros_1;
  wire [M:0]   significand_1;
  lw_cut #(2*E + M + 1, LATENCY, STEPS, 1) cut_1 (
    clk, {exponent, zeros, significand}, {exponent_1, zeros_1, significand_1});

  // Step 2: shift.
  lw_cut #(E + M + 3, LATENCY, STEPS, 2) cut_2 (
    clk, {{2'b0, exponent_1} - {2'b0, zeros_1}, significand_1 << zeros_1},
    {exponent_2, significand_2});
endmodule
