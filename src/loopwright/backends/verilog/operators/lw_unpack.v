// The parts of a float's magnitude, which has E bits of exponent and M of fraction. A finite one is
// significand * 2^(exponent - bias - M), subnormal or not.
module lw_unpack #(
  parameter E = 8, M = 23
) (
  input  [E+M-1:0] magnitude,
  output [E-1:0]   exponent,
  output [M:0]     significand,
  output           infinite, nan
);
  wire [E-1:0] field = magnitude[E+M-1:M];
  wire [M-1:0] fraction = magnitude[M-1:0];
  wire         leading = field != 0, special = &field;

  assign exponent    = {field[E-1:1], field[0] || !leading};
  assign significand = {leading, fraction};
  assign infinite    = special && fraction == 0;
  assign nan         = special && fraction != 0;
endmodule
