// The zeros above the highest one, by binary search. The count means nothing for a value of zero.
module lw_leading_zeros #(
  parameter WIDTH = 2, COUNT = 1
) (
  input  [WIDTH-1:0] value,
  output [COUNT-1:0] zeros
);
  localparam LEVELS = $clog2(WIDTH);

  function [COUNT-1:0] search(input [WIDTH-1:0] whole);
    reg [WIDTH-1:0] rest;
    integer         level;
    begin
      search = 0;
      rest = whole;
      for (level = LEVELS - 1; level >= 0; level = level - 1)
        if (rest >> (WIDTH - (1 << level)) == 0) begin
          search[level] = 1'b1;
          rest = rest << (1 << level);
        end
    end
  endfunction

  assign zeros = search(value);
endmodule
