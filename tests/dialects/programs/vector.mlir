func.func @memory(%m: memref<8x?xf32>, %i: index, %x: f32, %mask: vector<4xi1>, %at: vector<4xi32>,
                  %rows: memref<8xvector<4xf32>>) {
  %v = vector.load %m[%i, %i] : memref<8x?xf32>, vector<4xf32>
  %w = vector.load %m[%i, %i] {alignment = 16, nontemporal = true} : memref<8x?xf32>, vector<2x4xf32>
  %row = vector.load %rows[%i] : memref<8xvector<4xf32>>, vector<4xf32>
  vector.store %v, %m[%i, %i] {note} : memref<8x?xf32>, vector<4xf32>
  %a = vector.maskedload %m[%i, %i], %mask, %v : memref<8x?xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.maskedstore %m[%i, %i], %mask, %a {alignment = 4} : memref<8x?xf32>, vector<4xi1>, vector<4xf32>
  %b = vector.expandload %m[%i, %i], %mask, %v : memref<8x?xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.compressstore %m[%i, %i], %mask, %b : memref<8x?xf32>, vector<4xi1>, vector<4xf32>
  %c = vector.gather %m[%i, %i] [%at], %mask, %v
      : memref<8x?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.scatter %m[%i, %i][%at], %mask, %c : memref<8x?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
  return
}

func.func @transfers(%m: memref<8x?xf32>, %t: tensor<8xf32>, %i: index, %x: f32, %mask: vector<4xi1>,
                     %z: memref<f32>, %rows: memref<8xvector<4xf32>>, %wide: vector<4x2xi1>) {
  %a = vector.transfer_read %m[%i, %i], %x : memref<8x?xf32>, vector<4xf32>
  %b = vector.transfer_read %m[%i, %i], %x, %mask {in_bounds = [true], note} : memref<8x?xf32>, vector<4xf32>
  %c = vector.transfer_read %m[%i, %i], %x, %wide {permutation_map = affine_map<(i, j) -> (j, i)>, in_bounds = [false, true]}
      : memref<8x?xf32>, vector<2x4xf32>
  %d = vector.transfer_read %m[%i, %i], %x, %mask {permutation_map = affine_map<(i, j) -> (0, i)>}
      : memref<8x?xf32>, vector<2x4xf32>
  %e = vector.transfer_read %z[], %x : memref<f32>, vector<f32>
  %f = vector.transfer_read %t[%i], %x : tensor<8xf32>, vector<4xf32>
  %g = vector.transfer_read %rows[%i], %a : memref<8xvector<4xf32>>, vector<2x4xf32>
  vector.transfer_write %a, %m[%i, %i] : vector<4xf32>, memref<8x?xf32>
  vector.transfer_write %a, %m[%i, %i], %mask {permutation_map = affine_map<(i, j) -> (i)>, in_bounds = [true]}
      : vector<4xf32>, memref<8x?xf32>
  %u = vector.transfer_write %a, %t[%i] : vector<4xf32>, tensor<8xf32>
  return
}

func.func @lanes(%x: f32, %v: vector<4xf32>, %w: vector<2x4xf32>, %z: vector<f32>, %i: index) {
  %0 = vector.broadcast %x : f32 to vector<4xf32>
  %1 = vector.broadcast %v {note} : vector<4xf32> to vector<3x2x4xf32>
  %2 = vector.extract %w[1] : vector<4xf32> from vector<2x4xf32>
  %3 = vector.extract %w[%i, 3] : f32 from vector<2x4xf32>
  %4 = vector.extract %z[] : f32 from vector<f32>
  %5 = vector.insert %x, %w[0, %i] : f32 into vector<2x4xf32>
  %6 = vector.insert %v, %w [1] {note} : vector<4xf32> into vector<2x4xf32>
  %7 = vector.from_elements %x, %3 : vector<2x1xf32>
  %8:4 = vector.to_elements %v : vector<4xf32>
  %9 = vector.shuffle %v, %0 [0, 7, -1] : vector<4xf32>, vector<4xf32>
  %10 = vector.shuffle %z, %z [1, 0] : vector<f32>, vector<f32>
  %11 = vector.shape_cast %w : vector<2x4xf32> to vector<8xf32>
  %12 = vector.transpose %w, [1, 0] : vector<2x4xf32> to vector<4x2xf32>
  %13 = vector.bitcast %w : vector<2x4xf32> to vector<2x2xi64>
  %14 = vector.extract_strided_slice %w {offsets = [0, 1], sizes = [2, 2], strides = [1, 1]} : vector<2x4xf32> to vector<2x2xf32>
  %15 = vector.insert_strided_slice %9, %w {offsets = [1, 1], strides = [1]} : vector<3xf32> into vector<2x4xf32>
  %16 = vector.interleave %v, %0 : vector<4xf32> -> vector<8xf32>
  %17:2 = vector.deinterleave %16 : vector<8xf32> -> vector<4xf32>
  %18 = vector.broadcast %x : f32 to vector<[4]xf32>
  return
}

func.func @arithmetic(%x: f32, %v: vector<4xf32>, %u: vector<2xf32>, %w: vector<2x4xf32>, %k: vector<4xi32>, %i: index) {
  %0 = vector.step : vector<4xindex>
  %1 = vector.create_mask %i, %i : vector<2x4xi1>
  %2 = vector.constant_mask [3] : vector<4xi1>
  %3 = vector.reduction <add>, %v : vector<4xf32> into f32
  %4 = vector.reduction <maximumf>, %v, %x fastmath<reassoc> {note} : vector<4xf32> into f32
  %5 = vector.reduction #vector.kind<xor>, %k : vector<4xi32> into i32
  %6 = vector.multi_reduction <mul>, %w, %u [1] : vector<2x4xf32> to vector<2xf32>
  %7 = vector.fma %v, %v, %v : vector<4xf32>
  %8 = vector.outerproduct %u, %v : vector<2xf32>, vector<4xf32>
  %9 = vector.outerproduct %u, %v, %w {kind = #vector.kind<maxnumf>} : vector<2xf32>, vector<4xf32>
  %10 = vector.outerproduct %v, %x, %v : vector<4xf32>, f32
  vector.print %v : vector<4xf32>
  vector.print %i : index punctuation <comma> {note}
  vector.print punctuation <newline>
  vector.print str "done\0A"
  return
}
