// a + b, or a - b.
module lw_float_add #(
  parameter E = 8, M = 23, SUBTRACT = 0, LATENCY = 0
) (
  input          clk,
  input  [E+M:0] a, b,
  output [E+M:0] result
);
  localparam STEPS = 7;

  // Step 1: order by magnitude. The sum has the sign of the major operand; on a tie that is the
  // positive one, so that x - x is +0.
  wire a_negative = a[E+M], b_negative = b[E+M] ^ (SUBTRACT != 0);
  wire swap = {b[E+M-1:0], a_negative} > {a[E+M-1:0], b_negative};

  wire [E+M-1:0] major_1, minor_1;
  wire           negative_1, opposed_1;
  lw_cut #(E + M, LATENCY, STEPS, 1) cut_major (clk, swap ? b[E+M-1:0] : a[E+M-1:0], major_1);
  lw_cut #(E + M, LATENCY, STEPS, 1) cut_minor (clk, swap ? a[E+M-1:0] : b[E+M-1:0], minor_1);
  lw_cut #(2, LATENCY, STEPS, 1) cut_signs (
    clk, {swap ? b_negative : a_negative, a_negative ^ b_negative}, {negative_1, opposed_1});

  // Step 2: align the minor operand, keeping a guard, a round and a sticky bit. If it moves by more
  // than one place, at most one digit cancels, so these are enough.
  wire [E-1:0] exponent, minor_exponent;
  wire [M:0]   major, minor;
  wire         infinite, minor_infinite, major_nan, unused_minor_nan;
  lw_unpack #(E, M) major_parts (major_1, exponent, major, infinite, major_nan);
  lw_unpack #(E, M) minor_parts (minor_1, minor_exponent, minor, minor_infinite, unused_minor_nan);

  wire [E-1:0] distance = exponent - minor_exponent;
  wire [M+2:0] padded = {minor, 2'b0};
  wire         sticky = (padded & ~({M+3{1'b1}} << distance)) != 0;
  wire         nan = major_nan || minor_infinite && opposed_1;

  wire [M:0]   major_2;
  wire [M+3:0] minor_2;
  wire         opposed_2;
  lw_cut #(M + 2, LATENCY, STEPS, 2) cut_2 (clk, {opposed_1, major}, {opposed_2, major_2});
  lw_cut #(M + 4, LATENCY, STEPS, 2) cut_aligned (clk, {padded >> distance, sticky}, minor_2);

  // Step 3: add.
  wire [M+4:0] left = {1'b0, major_2, 3'b0}, right = {1'b0, minor_2};

  wire [M+4:0] sum_3;
  wire [E-1:0] exponent_3;
  wire         negative_3, infinite_3, nan_3;
  lw_cut #(M + 5, LATENCY, STEPS, 3) cut_sum (clk, opposed_2 ? left - right : left + right, sum_3);
  lw_cut #(E + 3, LATENCY, STEPS, 2, 3) cut_3 (
    clk, {negative_1, infinite, nan, exponent}, {negative_3, infinite_3, nan_3, exponent_3});

  lw_round #(E, M, M + 5, E + 2, LATENCY, STEPS) rounder (
    clk, negative_3, infinite_3, nan_3, {2'b0, exponent_3} + 1'b1, sum_3, result);
endmodule
