// A place to cut a unit into pipeline stages.
//
// A unit is a chain of STEPS steps of similar delay, numbered from 1, and spreads its LATENCY
// registers evenly over them, the last at its end. A cut holds those that fall to the steps FIRST
// to LAST: it follows one step, or carries values past several.
module lw_cut #(
  parameter WIDTH = 1, LATENCY = 0, STEPS = 1, FIRST = 1, LAST = FIRST
) (
  input              clk,
  input  [WIDTH-1:0] d,
  output [WIDTH-1:0] q
);
  localparam DEPTH = LATENCY * LAST / STEPS - LATENCY * (FIRST - 1) / STEPS;

  generate
    if (DEPTH == 0) begin : none
      wire unused = clk;
      assign q = d;
    end else if (DEPTH == 1) begin : one
      reg [WIDTH-1:0] held;
      always @(posedge clk) held <= d;
      assign q = held;
    end else begin : several
      reg [DEPTH*WIDTH-1:0] held;
      always @(posedge clk) held <= {held[(DEPTH-1)*WIDTH-1:0], d};
      assign q = held[DEPTH*WIDTH-1 -: WIDTH];
    end
  endgenerate
endmodule
