// a * b + c, rounded once. The sum is formed in a window in which the product has a fixed place:
//
//     carry | c, unshifted | 2 bits | product | 3 bits | sticky
//
// c moves down to its place. If it belongs higher, it stays, as the product is then too small to do
// more than steer the rounding.
module lw_float_fma #(
  parameter E = 8, M = 23, LATENCY = 0
) (
  input          clk,
  input  [E+M:0] a, b, c,
  output [E+M:0] result
);
  localparam STEPS = 9, WINDOW = 3 * M + 10;
  localparam LIFT = M + 4 - ((1 << (E - 1)) - 1);  // from the factors' exponents to an unshifted c's

  // Steps 1 to 3: multiply, and meanwhile align c.
  wire [E-1:0] a_exponent, b_exponent, c_exponent;
  wire [M:0]   a_significand, b_significand, c_significand;
  wire         a_infinite, b_infinite, c_infinite, a_nan, b_nan, c_nan;
  lw_unpack #(E, M) a_parts (a[E+M-1:0], a_exponent, a_significand, a_infinite, a_nan);
  lw_unpack #(E, M) b_parts (b[E+M-1:0], b_exponent, b_significand, b_infinite, b_nan);
  lw_unpack #(E, M) c_parts (c[E+M-1:0], c_exponent, c_significand, c_infinite, c_nan);

  wire [2*M+1:0] product_3;
  lw_multiply #(M + 1, 2*M + 2, LATENCY, STEPS, 1) multiplier (
    clk, a_significand, b_significand, product_3);

  wire zero = a[E+M-1:0] == 0 || b[E+M-1:0] == 0, infinite = a_infinite || b_infinite;
  wire opposed = a[E+M] ^ b[E+M] ^ c[E+M];
  wire nan = a_nan || b_nan || c_nan || infinite && (zero || c_infinite && opposed);

  wire [E+1:0] top_1;
  wire [E-1:0] c_exponent_1;
  wire         zero_1;
  lw_cut #(2*E + 3, LATENCY, STEPS, 1) cut_1 (
    clk, {zero, {2'b0, a_exponent} + {2'b0, b_exponent} + LIFT[E+1:0], c_exponent},
    {zero_1, top_1, c_exponent_1});

  wire [E+1:0] gap = top_1 - {2'b0, c_exponent_1};
  wire         stays = zero_1 || gap[E+1];

  wire [E+1:0] distance_2, exponent_5;
  wire [M:0]   c_2;
  lw_cut #(E + 2, LATENCY, STEPS, 2) cut_2 (clk, stays ? {E+2{1'b0}} : gap, distance_2);
  lw_cut #(M + 1, LATENCY, STEPS, 1, 2) cut_c (clk, c_significand, c_2);
  lw_cut #(E + 2, LATENCY, STEPS, 2, 5) cut_exponent (
    clk, (stays ? {2'b0, c_exponent_1} : top_1) + 1'b1, exponent_5);

  wire [WINDOW-3:0] padded = {c_2, {2*M+7{1'b0}}};
  wire              sticky = (padded & ~({WINDOW-2{1'b1}} << distance_2)) != 0;

  wire [WINDOW-1:0] c_3;
  wire              opposed_3;
  lw_cut #(WINDOW, LATENCY, STEPS, 3) cut_3 (clk, {1'b0, padded >> distance_2, sticky}, c_3);
  lw_cut #(1, LATENCY, STEPS, 1, 3) cut_opposed (clk, opposed, opposed_3);

  // Step 4: add.
  wire [WINDOW-1:0] placed = {{M+4{1'b0}}, product_3, 4'b0};

  wire [WINDOW-1:0] sum_4;
  wire              opposed_4, c_negative_4, infinite_4, c_infinite_4, nan_4;
  lw_cut #(WINDOW + 1, LATENCY, STEPS, 4) cut_4 (
    clk, {opposed_3, opposed_3 ? c_3 - placed : c_3 + placed}, {opposed_4, sum_4});
  lw_cut #(4, LATENCY, STEPS, 1, 4) cut_kind (
    clk, {c[E+M], infinite, c_infinite, nan}, {c_negative_4, infinite_4, c_infinite_4, nan_4});

  // Step 5: take the sign off. Terms that cancel give +0.
  wire borrowed = opposed_4 && sum_4[WINDOW-1];
  wire negative = c_infinite_4            ? c_negative_4
                : infinite_4              ? c_negative_4 ^ opposed_4
                : opposed_4 && sum_4 == 0 ? 1'b0 : c_negative_4 ^ borrowed;

  wire [WINDOW-1:0] magnitude_5;
  wire              negative_5, infinite_5, nan_5;
  lw_cut #(WINDOW + 3, LATENCY, STEPS, 5) cut_5 (
    clk, {negative, infinite_4 || c_infinite_4, nan_4, borrowed ? -sum_4 : sum_4},
    {negative_5, infinite_5, nan_5, magnitude_5});

  lw_round #(E, M, WINDOW, E + 2, LATENCY, STEPS) rounder (
    clk, negative_5, infinite_5, nan_5, exponent_5, magnitude_5, result);
endmodule
