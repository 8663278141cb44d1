// The float nearest to digits * 2^(exponent - bias - (WIDTH - 1)): the last four steps of a unit.
//
// So `exponent`, of X bits with a sign, is the biased exponent of the top digit, which need not be
// a one. A caller that has dropped ones sets its last digit, which must lie below the guard bit.
module lw_round #(
  parameter E = 8, M = 23, WIDTH = 28, X = 10, LATENCY = 0, STEPS = 4, MODE = 0
) (
  input              clk,
  input              negative, infinite, nan,  // nan overrides infinite, and both the digits
  input  [X-1:0]     exponent,
  input  [WIDTH-1:0] digits,
  output [E+M:0]     result
);
  localparam KEPT = M + 2;  // the leading bit, the fraction and the guard bit
  localparam SHIFT = $clog2(WIDTH + KEPT), TOO_GREAT = (1 << E) - 1;

  // Step 1: find the leading one.
  wire [X-1:0] zeros;
  lw_leading_zeros #(WIDTH, X) counter (digits, zeros);

  wire [X-1:0]     exponent_1, zeros_1;
  wire [WIDTH-1:0] digits_1;
  lw_cut #(2*X, LATENCY, STEPS, STEPS - 3) cut_1 (clk, {exponent, zeros}, {exponent_1, zeros_1});
  lw_cut #(WIDTH, LATENCY, STEPS, STEPS - 3) cut_digits_1 (clk, digits, digits_1);

  // Step 2: how far to shift the digits up into the kept bits. That is until the leading one is at
  // the top or, for a subnormal, until the exponent is 1.
  wire [X-1:0]     to_least = exponent_1 + KEPT[X-1:0] - 1'b1;
  wire [SHIFT-1:0] to_top = zeros_1[SHIFT-1:0] + KEPT[SHIFT-1:0];
  wire [SHIFT-1:0] shift = $signed(exponent_1) > $signed(zeros_1) ? to_top
                         : to_least[X-1] ? 0 : to_least[SHIFT-1:0];

  wire [X-1:0]     exponent_2;
  wire [SHIFT-1:0] shift_2;
  wire [WIDTH-1:0] digits_2;
  lw_cut #(X + SHIFT, LATENCY, STEPS, STEPS - 2) cut_2 (
    clk, {exponent_1 - zeros_1, shift}, {exponent_2, shift_2});
  lw_cut #(WIDTH, LATENCY, STEPS, STEPS - 2) cut_digits_2 (clk, digits_1, digits_2);

  // Step 3: shift.
  wire [KEPT-1:0]  kept;
  wire [WIDTH-1:0] unused_rest;
  assign {kept, unused_rest} = {{KEPT{1'b0}}, digits_2} << shift_2;
  wire sticky = (digits_2 & {WIDTH{1'b1}} >> shift_2) != 0;  // sooner than from the shifted rest
  wire too_great = exponent_2 >= TOO_GREAT[X-1:0];

  wire [E-1:0] exponent_3;
  wire [M-1:0] fraction_3;
  wire         too_great_3, normal_3, guard_3, sticky_3, negative_3, infinite_3, nan_3;
  lw_cut #(E + KEPT + 2, LATENCY, STEPS, STEPS - 1) cut_3 (
    clk, {too_great, exponent_2[E-1:0], kept, sticky},
    {too_great_3, exponent_3, normal_3, fraction_3, guard_3, sticky_3});
  lw_cut #(3, LATENCY, STEPS, STEPS - 3, STEPS - 1) cut_kind (
    clk, {negative, infinite, nan}, {negative_3, infinite_3, nan_3});

  // Step 4: round. A carry out of the fraction rightly raises the exponent, even to infinity. An
  // overflow rounds as a value far beyond the greatest float would.
  localparam [E+M-1:0] INFINITY = {{E{1'b1}}, {M{1'b0}}}, QUIET = 1 << (M - 1);
  wire overflow = normal_3 && too_great_3;
  wire away;
  lw_rounds_away #(MODE) rule (
    negative_3, fraction_3[0], guard_3 || overflow, sticky_3 || overflow, away);

  wire [E+M-1:0] truncated = {normal_3 ? exponent_3 : {E{1'b0}}, fraction_3};
  wire [E+M-1:0] magnitude = nan_3      ? INFINITY | QUIET
                           : infinite_3 ? INFINITY
                           : overflow   ? (away ? INFINITY : INFINITY - 1'b1)
                           : away       ? truncated + 1'b1 : truncated;
  lw_cut #(E + M + 1, LATENCY, STEPS, STEPS) cut_4 (clk, {negative_3 && !nan_3, magnitude}, result);
endmodule
