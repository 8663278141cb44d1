// Truncates a float to an integer. What is out of range saturates, and NaN gives 0.
module lw_float_to_integer #(
  parameter E = 8, M = 23, TO_WIDTH = 32, SIGNED = 0, LATENCY = 0
) (
  input                 clk,
  input  [E+M:0]        a,
  output [TO_WIDTH-1:0] result
);
  localparam STEPS = 3, X = $clog2((1 << E) + TO_WIDTH);
  localparam BIAS = (1 << (E - 1)) - 1, TOP = BIAS + TO_WIDTH - 1, TOO_GREAT = TOP + 1 - SIGNED;
  localparam [TO_WIDTH-1:0] GREATEST = {TO_WIDTH{1'b1}} >> SIGNED;

  // Step 1: how far the leading one belongs below the integer's top bit.
  wire [E-1:0] exponent;
  wire [M:0]   significand;
  wire         infinite, nan;
  lw_unpack #(E, M) parts (a[E+M-1:0], exponent, significand, infinite, nan);

  wire [X-1:0] widened = {{X-E{1'b0}}, exponent};
  wire         saturates = infinite || widened >= TOO_GREAT[X-1:0];
  wire         zero = nan || SIGNED == 0 && a[E+M];

  wire [X-1:0] shift_1;
  wire [M:0]   significand_1;
  lw_cut #(X + M + 1, LATENCY, STEPS, 1) cut_1 (
    clk, {TOP[X-1:0] - widened, significand}, {shift_1, significand_1});

  // Step 2: shift it there.
  wire [TO_WIDTH-1:0] magnitude;
  wire [M:0]          unused_fraction;
  assign {magnitude, unused_fraction} = {significand_1, {TO_WIDTH{1'b0}}} >> shift_1;

  wire [TO_WIDTH-1:0] magnitude_2;
  wire                negative_2, saturates_2, zero_2;
  lw_cut #(TO_WIDTH, LATENCY, STEPS, 2) cut_2 (clk, magnitude, magnitude_2);
  lw_cut #(3, LATENCY, STEPS, 1, 2) cut_kind (
    clk, {SIGNED != 0 && a[E+M], saturates, zero}, {negative_2, saturates_2, zero_2});

  // Step 3: put the sign on.
  wire [TO_WIDTH-1:0] whole = zero_2      ? 0
                            : saturates_2 ? (negative_2 ? ~GREATEST : GREATEST)
                            : negative_2  ? -magnitude_2 : magnitude_2;
  lw_cut #(TO_WIDTH, LATENCY, STEPS, 3) cut_3 (clk, whole, result);
endmodule
