// Both halves of a product.
module lw_multiply_extended #(
  parameter WIDTH = 32, SIGNED = 0, LATENCY = 0
) (
  input              clk,
  input  [WIDTH-1:0] a, b,
  output [WIDTH-1:0] low, high
);
  localparam STEPS = 4;

  // Steps 1 to 3. Read as unsigned, a negative operand is 2^WIDTH too great, which adds the other
  // operand to the high half.
  wire [WIDTH-1:0] excess = SIGNED == 0 ? 0 : (a[WIDTH-1] ? b : 0) + (b[WIDTH-1] ? a : 0);

  wire [WIDTH-1:0] low_3, high_3, excess_3;
  lw_multiply #(WIDTH, 2*WIDTH, LATENCY, STEPS, 1) multiplier (clk, a, b, {high_3, low_3});
  lw_cut #(WIDTH, LATENCY, STEPS, 1, 3) cut_3 (clk, excess, excess_3);

  // Step 4: take that off again.
  lw_cut #(2*WIDTH, LATENCY, STEPS, 4) cut_4 (clk, {high_3 - excess_3, low_3}, {high, low});
endmodule
