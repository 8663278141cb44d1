// Rounds a float to a whole number, in one of the modes of lw_rounds_away.
module lw_float_whole #(
  parameter E = 8, M = 23, MODE = 0, LATENCY = 0
) (
  input          clk,
  input  [E+M:0] a,
  output [E+M:0] result
);
  localparam STEPS = 3;
  localparam [E-1:0] BIAS = (1 << (E - 1)) - 1;
  localparam [E+M-1:0] ONE = {BIAS, {M{1'b0}}}, HALF = {BIAS - 1'b1, {M{1'b0}}};

  // Step 1: mark the bits after the binary point. Infinities and NaN have none.
  wire         below_one = a[E+M-1:M] < BIAS;
  wire [M-1:0] mask = {M{1'b1}} >> (a[E+M-1:M] - BIAS);

  wire [E+M-1:0] magnitude_1;
  wire [M-1:0]   mask_1;
  wire           negative_1, below_one_1;
  lw_cut #(E + 2*M + 2, LATENCY, STEPS, 1) cut_1 (
    clk, {a, below_one, mask}, {negative_1, magnitude_1, below_one_1, mask_1});

  // Step 2: choose the direction.
  wire [M-1:0] fraction = magnitude_1[M-1:0];
  wire odd    = !below_one_1 && ({1'b1, fraction} & {mask_1, 1'b1} & ~{1'b0, mask_1}) != 0;
  wire guard  = below_one_1 ? magnitude_1 >= HALF : (fraction & mask_1 & ~(mask_1 >> 1)) != 0;
  wire sticky = below_one_1 ? magnitude_1 != HALF && magnitude_1 != 0
                            : (fraction & mask_1 >> 1) != 0;
  wire away;
  lw_rounds_away #(MODE) rule (negative_1, odd, guard, sticky, away);

  wire [E+M-1:0] magnitude_2, mask_2;
  wire           negative_2, below_one_2, away_2;
  lw_cut #(2*(E + M) + 3, LATENCY, STEPS, 2) cut_2 (
    clk, {negative_1, magnitude_1, below_one_1, away, {E{1'b0}}, mask_1},
    {negative_2, magnitude_2, below_one_2, away_2, mask_2});

  // Step 3: go there.
  wire [E+M-1:0] whole = below_one_2 ? (away_2 ? ONE : 0)
                       : away_2      ? (magnitude_2 | mask_2) + 1'b1 : magnitude_2 & ~mask_2;
  lw_cut #(E + M + 1, LATENCY, STEPS, 3) cut_3 (clk, {negative_2, whole}, result);
endmodule
