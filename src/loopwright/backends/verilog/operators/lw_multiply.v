// The low PRODUCT bits of an unsigned product, in three steps from FIRST.
module lw_multiply #(
  parameter WIDTH = 32, PRODUCT = WIDTH, LATENCY = 0, STEPS = 3, FIRST = 1
) (
  input                clk,
  input  [WIDTH-1:0]   a, b,
  output [PRODUCT-1:0] result
);
  // Operands are split where an FPGA's 18-bit multipliers would split them anyway.
  localparam LOW = 18 * ((WIDTH + 35) / 36), HIGH = WIDTH - LOW, UPPER = PRODUCT - LOW;

  // Step 1: reach the multipliers, which sit in rows of their own, far from most logic.
  wire [WIDTH-1:0] a_1, b_1;
  lw_cut #(WIDTH, LATENCY, STEPS, FIRST) cut_a (clk, a, a_1);
  lw_cut #(WIDTH, LATENCY, STEPS, FIRST) cut_b (clk, b, b_1);

  generate
    if (HIGH <= 0) begin : whole
      wire [PRODUCT-1:0] product = a_1 * b_1;
      lw_cut #(PRODUCT, LATENCY, STEPS, FIRST + 1, FIRST + 2) cut (clk, product, result);
    end else begin : split
      // Step 2: four partial products. Synthesis drops the bits that the result does not need.
      wire [2*LOW-1:0]  lows     = a_1[LOW-1:0] * b_1[LOW-1:0];
      wire [WIDTH-1:0]  low_high = a_1[LOW-1:0] * b_1[WIDTH-1:LOW];
      wire [WIDTH-1:0]  high_low = a_1[WIDTH-1:LOW] * b_1[LOW-1:0];
      wire [2*HIGH-1:0] highs    = a_1[WIDTH-1:LOW] * b_1[WIDTH-1:LOW];

      wire [2*WIDTH-1:0] outer_2;
      wire [WIDTH-1:0]   low_high_2, high_low_2;
      lw_cut #(2*WIDTH, LATENCY, STEPS, FIRST + 1) cut_outer (clk, {highs, lows}, outer_2);
      lw_cut #(WIDTH, LATENCY, STEPS, FIRST + 1) cut_low_high (clk, low_high, low_high_2);
      lw_cut #(WIDTH, LATENCY, STEPS, FIRST + 1) cut_high_low (clk, high_low, high_low_2);

      // Step 3: their sum.
      wire [WIDTH+HIGH-1:0] upper =
        outer_2[2*WIDTH-1:LOW] + {{HIGH{1'b0}}, low_high_2} + {{HIGH{1'b0}}, high_low_2};
      wire [WIDTH+HIGH-1:0] unused = upper;
      lw_cut #(PRODUCT, LATENCY, STEPS, FIRST + 2) cut_sum (
        clk, {upper[UPPER-1:0], outer_2[LOW-1:0]}, result);
    end
  endgenerate
endmodule
