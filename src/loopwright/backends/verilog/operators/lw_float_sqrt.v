// The square root of a, by the restoring method, two digits in each step.
module lw_float_sqrt #(
  parameter E = 8, M = 23, LATENCY = 0
) (
  input          clk,
  input  [E+M:0] a,
  output [E+M:0] result
);
  localparam PAIRS = (M + 3) / 2, DIGITS = 2 * PAIRS;  // at least down to the guard bit
  localparam ROOTED = 2 + PAIRS, STEPS = ROOTED + 4, STATE = 4 * DIGITS + 1;
  localparam [E+1:0] BIAS = (1 << (E - 1)) - 1;

  // Steps 1 and 2: normalize. Halving the exponent leaves a radicand from 1 to 4.
  wire         zero, infinite, nan;
  wire [E+1:0] exponent_2;
  wire [M:0]   a_2;
  lw_normalize #(E, M, LATENCY, STEPS) parts (clk, a[E+M-1:0], zero, infinite, nan, exponent_2, a_2);

  wire [E+1:0]        doubled = exponent_2 + BIAS;
  wire [2*DIGITS-1:0] radicand = {a_2, {2*DIGITS-M-1{1'b0}}} >> !doubled[0];

  // The state is {root, remainder, radicand}. Appending a one to a root r adds 4r + 1 to its square.
  function [STATE-1:0] next_digit_(input [STATE-1:0] state_);
    reg [DIGITS+2:0] trial_;
    begin
      trial_ = state_[2*DIGITS-2 +: DIGITS+3] - {1'b0, state_[STATE-1 -: DIGITS], 2'b01};
      next_digit_ = {state_[STATE-2 -: DIGITS-1], !trial_[DIGITS+2], state_[3*DIGITS-2:0], 2'b0};
      if (!trial_[DIGITS+2]) next_digit_[2*DIGITS +: DIGITS+1] = trial_[DIGITS:0];
    end
  endfunction

  // The steps up to ROOTED: take the root.
  genvar k;
  generate
    for (k = 0; k <= PAIRS; k = k + 1) begin : pair
      wire [STATE-1:0] q;
      if (k == 0) begin : first
        assign q = {{2*DIGITS+1{1'b0}}, radicand};
      end else begin : later
        lw_cut #(STATE, LATENCY, STEPS, 2 + k) cut (clk, next_digit_(next_digit_(pair[k-1].q)), q);
      end
    end
  endgenerate

  wire [DIGITS-1:0]   root;
  wire [DIGITS:0]     remainder;
  wire [2*DIGITS-1:0] unused_radicand;
  assign {root, remainder, unused_radicand} = pair[PAIRS].q;

  wire [E+1:0] exponent_n;
  wire         negative_n, infinite_n, nan_n;
  lw_cut #(E + 2, LATENCY, STEPS, 3, ROOTED) cut_exponent (clk, doubled >> 1, exponent_n);
  lw_cut #(3, LATENCY, STEPS, 1, ROOTED) cut_kind (
    clk, {a[E+M], infinite, nan || a[E+M] && !zero}, {negative_n, infinite_n, nan_n});

  lw_round #(E, M, DIGITS + 1, E + 2, LATENCY, STEPS) rounder (
    clk, negative_n, infinite_n, nan_n, exponent_n, {root, remainder != 0}, result);
endmodule
