// The zeros above the highest one. The count means nothing for a value of zero.
//
// It finds the highest octet with a one, and then the one. A binary search makes a much longer
// path, and a tree simulates slowly.
module lw_leading_zeros #(
  parameter WIDTH = 2, COUNT = 4
) (
  input  [WIDTH-1:0] value,
  output [COUNT-1:0] zeros
);
  localparam OCTETS = (WIDTH + 7) / 8, TOP = 8 * OCTETS - 1;

  function [COUNT-1:0] search(input [TOP:0] bits);
    reg [7:0] octet;
    integer   k;
    begin
      {search, octet} = 0;
      for (k = OCTETS - 1; k >= 0; k = k - 1)
        if (k == OCTETS - 1 || bits[TOP - 8*k -: 8] != 0)
          {search[COUNT-1:3], octet} = {k[COUNT-4:0], bits[TOP - 8*k -: 8]};
      search[2:0] = octet[7] ? 0 : octet[6] ? 1 : octet[5] ? 2 : octet[4] ? 3
                  : octet[3] ? 4 : octet[2] ? 5 : octet[1] ? 6 : octet[0] ? 7 : 0;
    end
  endfunction

  assign zeros = search({value, {8*OCTETS-WIDTH{1'b0}}});
endmodule
