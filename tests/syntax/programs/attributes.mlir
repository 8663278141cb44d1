// Types and attributes of every kind, on ops that nobody knows.
#shift = affine_map<(i, j)[n] -> (j + n, i)>
#half = affine_set<(i)[n] : (i * 2 <= n, i - 1 == 0, n >= 3)>
#pair = [#shift, #half]
#here = loc("kernel.c":3:7)
!row = memref<?xf32, strided<[?], offset: ?>>

"x.integers"() {a = 0, b = -128 : i8, c = 255 : i8, d = 255 : ui8, e = -1 : si8, f = 0xFF : index,
                g = true, h = 1 : i1, i = 170141183460469231731687303715884105727 : i128} : () -> ()
"x.floats"() {a = 0.0, b = -0.0, c = 0.1 : f32, d = 0.7 : f32, e = 0.1 : f16, f = 0.1 : bf16,
              g = 1.e300, h = 1.0e-45 : f32, i = 0x7FC00001 : f32, j = 0xFFF0000000000000 : f64,
              k = 123456789.0, l = 3.141592653589793, m = 0x7F800001 : f32} : () -> ()
"x.strings"() {a = "tab\t \"quote\" \\ caf\C3\A9 \FF é", "odd key" = "", flag, u = unit} : () -> ()
"x.symbols"() {a = @f, b = @"two words"::@inner::@leaf} : () -> ()
"x.nested"() {a = [1, 2.5, 3 : i32, [], [f32, "s"], {z = 1, y}], pair = #pair} : () -> ()
"x.arrays"() {a = array<i64>, b = array<i8: -1, 2>, c = array<i1: true, false>} : () -> ()
"x.dense"() {a = dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>, b = dense<[1.5, 1.5]> : vector<2xf32>,
             c = dense<> : tensor<0x3xf64>, d = dense<[true, false]> : vector<2xi1>,
             e = dense<"0x0000803F00000040"> : tensor<2xf32>, f = dense<7> : tensor<index>} : () -> ()
"x.maps"() {a = affine_map<() -> ()>, b = affine_map<(d) -> (2 * d + 3 - d, -d, d - d floordiv 4 * 4)>,
            c = affine_map<(d)[s, t] -> (s * d, (d + 1) ceildiv s, 5 - (d + t), (d * 8 + s) mod 4)>,
            d = affine_set<(d) : ()>} : () -> ()
"x.opaque"() {a = #x.thing<a -> b, "c>", [d]>, b = #x<"text">, c = #x.bare, d = #x.typed<1> : i8} : () -> ()
%scalars:8 = "x.types"() : () -> (index, i1, si7, ui64, bf16, tf32, f8E4M3FN, none) loc(#here)
%a, %b:2 = "x.shapes"() : () -> (vector<f32>, vector<2x[4]xi8>, tensor<*xf32>) loc(unknown)
%m:6 = "x.memrefs"() : () -> (memref<f32>, memref<0x4 x ? x vector<4xf32>, 3>, memref<*xi8, "fast">,
  !row, memref<4x4xf32, #shift, 1 : i32>, memref<4xf32, affine_map<(d) -> (d)>, 0>)
%o:5 = "x.others"() : () -> (complex<f32>, tuple<i32, tuple<>>, (i32) -> ((f32) -> ()), !x.t<4x?>,
  tensor<?x2xf16, "encoding">) loc(fused["a", callsite("f" at #here)])
"x.uses"(%scalars#0, %scalars, %b#1, %ahead) <{kind = 2}> ({
^entry(%p: i32 loc("p")):
  "x.branch"(%p)[^exit] : (i32) -> ()
^exit:
  "x.end"() : () -> ()
}, {}) : (index, index, tensor<*xf32>, f32) -> ()
%ahead = "x.late"() : () -> f32 loc(#later)
#later = loc("kernel.c":9:1)
