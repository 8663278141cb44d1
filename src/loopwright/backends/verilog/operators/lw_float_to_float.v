// Converts a float to the format of TO_E and TO_M bits, in one of the modes of lw_rounds_away.
module lw_float_to_float #(
  parameter E = 8, M = 23, TO_E = 11, TO_M = 52, MODE = 0, LATENCY = 0
) (
  input                clk,
  input  [E+M:0]       a,
  output [TO_E+TO_M:0] result
);
  localparam STEPS = 4, X = (E > TO_E ? E : TO_E) + 2;
  localparam REBIAS = (1 << (TO_E - 1)) - (1 << (E - 1));

  wire [E-1:0] exponent;
  wire [M:0]   significand;
  wire         infinite, nan;
  lw_unpack #(E, M) parts (a[E+M-1:0], exponent, significand, infinite, nan);

  lw_round #(TO_E, TO_M, M + 1, X, LATENCY, STEPS, MODE) rounder (
    clk, a[E+M], infinite, nan, {{X-E{1'b0}}, exponent} + REBIAS[X-1:0], significand, result);
endmodule
