// Restoring division, two of the DIGITS bits of the quotient in each step from FIRST.
// The top WIDTH bits of the dividend must be less than the divisor.
module lw_long_division #(
  parameter WIDTH = 2, DIGITS = 2, LATENCY = 0, STEPS = 1, FIRST = 1
) (
  input                     clk,
  input  [WIDTH+DIGITS-1:0] dividend,
  input  [WIDTH-1:0]        divisor,
  output [DIGITS-1:0]       quotient,
  output [WIDTH-1:0]        remainder
);
  localparam PAIRS = (DIGITS + 1) / 2, STATE = 2 * WIDTH + DIGITS;

  // The state is {divisor, remainder, digits}. The dividend's digits leave at the top of the last
  // part as the quotient's enter at the bottom.
  function [STATE-1:0] next_digit_(input [STATE-1:0] state_);
    reg [WIDTH:0] trial_;
    begin
      trial_ = state_[DIGITS-1 +: WIDTH+1] - {1'b0, state_[STATE-1 -: WIDTH]};
      next_digit_ = {state_[STATE-1 -: WIDTH], state_[WIDTH+DIGITS-2:0], !trial_[WIDTH]};
      if (!trial_[WIDTH]) next_digit_[DIGITS +: WIDTH] = trial_[WIDTH-1:0];
    end
  endfunction

  genvar k;
  generate
    for (k = 0; k <= PAIRS; k = k + 1) begin : pair
      wire [STATE-1:0] q;
      if (k == 0) begin : first
        assign q = {divisor, dividend};
      end else begin : later
        wire [STATE-1:0] once = next_digit_(pair[k-1].q);
        wire [STATE-1:0] twice = 2 * k <= DIGITS ? next_digit_(once) : once;
        lw_cut #(STATE, LATENCY, STEPS, FIRST + k - 1) cut (clk, twice, q);
      end
    end
  endgenerate

  wire [WIDTH-1:0] unused_divisor;
  assign {unused_divisor, remainder, quotient} = pair[PAIRS].q;
endmodule
