// An integer quotient, rounded toward zero unless FLOOR or CEILING, or else the REMAINDER.
// The least integer divided by -1 wraps. A divisor of zero gives no meaningful result.
module lw_divide #(
  parameter WIDTH = 32, SIGNED = 0, FLOOR = 0, CEILING = 0, REMAINDER = 0, LATENCY = 0
) (
  input              clk,
  input  [WIDTH-1:0] a, b,
  output [WIDTH-1:0] result
);
  localparam STEPS = (WIDTH + 1) / 2 + 2;

  // Step 1: take the signs off.
  wire a_negative = SIGNED != 0 && a[WIDTH-1], b_negative = SIGNED != 0 && b[WIDTH-1];
  wire negative = REMAINDER != 0 ? a_negative : a_negative ^ b_negative;

  wire [WIDTH-1:0] a_1, b_1;
  lw_cut #(2*WIDTH, LATENCY, STEPS, 1) cut_1 (
    clk, {a_negative ? -a : a, b_negative ? -b : b}, {a_1, b_1});

  // The steps between: divide.
  wire [WIDTH-1:0] quotient, remainder;
  wire             negative_n;
  lw_long_division #(WIDTH, WIDTH, LATENCY, STEPS, 2) divider (
    clk, {{WIDTH{1'b0}}, a_1}, b_1, quotient, remainder);
  lw_cut #(1, LATENCY, STEPS, 1, STEPS - 1) cut_n (clk, negative, negative_n);

  // The last step: round and put the sign back, in one addition, as -(x + 1) is ~x.
  wire             away = (negative_n ? FLOOR != 0 : CEILING != 0) && remainder != 0;
  wire [WIDTH-1:0] magnitude = REMAINDER != 0 ? remainder : quotient;
  wire [WIDTH-1:0] flipped = negative_n ? ~magnitude : magnitude;
  lw_cut #(WIDTH, LATENCY, STEPS, STEPS) cut_last (
    clk, negative_n ^ away ? flipped + 1'b1 : flipped, result);
endmodule
