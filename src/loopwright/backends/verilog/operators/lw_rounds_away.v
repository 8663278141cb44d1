// Whether a magnitude goes up when bits are cut off it: `guard` is the first of them, and `sticky`
// tells if any other is set.
module lw_rounds_away #(
  parameter MODE = 0  // to nearest even, downward, upward, toward zero, to nearest away
) (
  input  negative, odd, guard, sticky,
  output away
);
  assign away = MODE == 0 ? guard && (sticky || odd)
              : MODE == 1 ? negative && (guard || sticky)
              : MODE == 2 ? !negative && (guard || sticky)
              : MODE == 3 ? 1'b0
              :             guard;
endmodule
