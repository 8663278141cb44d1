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

  function [COUNT-1:0] search_(input [TOP:0] bits_);
    reg [7:0] octet_;
    integer   k_;
    begin
      {search_, octet_} = 0;
      for (k_ = OCTETS - 1; k_ >= 0; k_ = k_ - 1)
        if (k_ == OCTETS - 1 || bits_[TOP - 8*k_ -: 8] != 0)
          {search_[COUNT-1:3], octet_} = {k_[COUNT-4:0], bits_[TOP - 8*k_ -: 8]};
      search_[2:0] = octet_[7] ? 0 : octet_[6] ? 1 : octet_[5] ? 2 : octet_[4] ? 3
                  : octet_[3] ? 4 : octet_[2] ? 5 : octet_[1] ? 6 : octet_[0] ? 7 : 0;
    end
  endfunction

  assign zeros = search_({value, {8*OCTETS-WIDTH{1'b0}}});
endmodule
