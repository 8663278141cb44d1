memref.global "private" constant @table : memref<2x2xf32> = dense<[[1.0, 2.0], [3.0, 4.0]]> {alignment = 64}
memref.global @fresh : memref<4xi32> = uninitialized
memref.global "public" @elsewhere : memref<f64> {note}
memref.global "private" @"two words" : memref<3xindex> = dense<7>

func.func @allocation(%n: index, %x: f32) -> f32 {
  %a = memref.alloc() : memref<4x8xf32>
  %b = memref.alloc(%n, %n) {alignment = 64 : i64, note} : memref<?x8x?xf32, 1>
  %c = memref.alloc(%n)[%n] : memref<?xf32, affine_map<(i)[s] -> (i + s)>>
  %d = memref.alloca()[%n] : memref<4xf32, strided<[1], offset: ?>>
  %e = memref.alloca(%n) {alignment = 16} : memref<?xf32>
  %f = memref.alloc() : memref<4xf32>
  %g = memref.realloc %f(%n) {alignment = 8} : memref<4xf32> to memref<?xf32>
  %h = memref.realloc %g : memref<?xf32> to memref<16xf32>
  memref.dealloc %a {note} : memref<4x8xf32>
  memref.alloca_scope {
    %t = memref.alloca() : memref<f32>
  }
  %r = memref.alloca_scope -> f32 {
    memref.alloca_scope.return %x : f32
  } {note}
  %t = memref.get_global @table : memref<2x2xf32> {note}
  return %r : f32
}

func.func @access(%m: memref<4x?xf32>, %z: memref<i32>, %u: memref<*xf32>, %i: index, %k: i32) {
  %x = memref.load %m[%i, %i] : memref<4x?xf32>
  %y = memref.load %z[] {nontemporal = true, alignment = 4, note = "n"} : memref<i32>
  %w = memref.load %z[] {nontemporal = false} : memref<i32>
  memref.store %x, %m[%i, %i] {nontemporal = true} : memref<4x?xf32>
  memref.store %k, %z[] : memref<i32>
  %d = memref.dim %m, %i : memref<4x?xf32>
  %e = memref.dim {note} %u, %i : memref<*xf32>
  %r = memref.rank %u : memref<*xf32>
  memref.copy %m, %u : memref<4x?xf32> to memref<*xf32>
  memref.prefetch %m[%i, %i], read, locality<3>, data : memref<4x?xf32>
  memref.prefetch %z[], write, locality<0>, instr : memref<i32>
  %old = memref.atomic_rmw maxs %k, %z[] : (i32, memref<i32>) -> i32
  %sum = memref.atomic_rmw "addf" %x, %m[%i, %i] {note} : (f32, memref<4x?xf32>) -> f32
  %new = memref.generic_atomic_rmw %m[%i, %i] : memref<4x?xf32> {
  ^bb0(%current: f32):
    %twice = arith.addf %current, %current : f32
    memref.atomic_yield %twice : f32
  } {note}
  %p = memref.extract_aligned_pointer_as_index %m : memref<4x?xf32> -> index {note}
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %m
      : memref<4x?xf32> -> memref<f32>, index, index, index, index, index
  %m2, %z2 = memref.distinct_objects %m, %z : memref<4x?xf32>, memref<i32>
  return
}

func.func @dma(%far: memref<8x8xf32>, %near: memref<8xf32, 2>, %tag: memref<1xi32>, %i: index) {
  memref.dma_start %far[%i, %i], %near[%i], %i, %tag[%i]
      : memref<8x8xf32>, memref<8xf32, 2>, memref<1xi32>
  memref.dma_start %near[%i], %far[%i, %i], %i, %tag[%i], %i, %i
      : memref<8xf32, 2>, memref<8x8xf32>, memref<1xi32>
  memref.dma_wait %tag[%i], %i {note} : memref<1xi32>
  return
}

func.func @views(%m: memref<8x16xf32>, %d: memref<?x?xf32>, %bytes: memref<?xi8>, %i: index,
                 %shape: memref<2xindex>, %any: memref<?xi32>, %one: memref<1x1xf32>) {
  %0 = memref.cast %m : memref<8x16xf32> to memref<?x16xf32, strided<[?, 1], offset: ?>>
  %1 = memref.cast %m {note} : memref<8x16xf32> to memref<*xf32>
  %2 = memref.memory_space_cast %m : memref<8x16xf32> to memref<8x16xf32, 3>
  %3 = memref.assume_alignment %m, 64 : memref<8x16xf32>
  %4 = memref.subview %m[2, 4] [2, 3] [2, 1] : memref<8x16xf32> to memref<2x3xf32, strided<[32, 1], offset: 36>>
  %5 = memref.subview %m[%i, 0][1, %i][1, %i] {note} : memref<8x16xf32> to memref<?xf32, strided<[?], offset: ?>>
  %6 = memref.subview %m[0, 3] [8, 1] [1, 1] : memref<8x16xf32> to memref<8xf32, strided<[16], offset: 3>>
  %7 = memref.subview %m[0, 0] [4, 16] [1, 1] : memref<8x16xf32> to memref<4x16xf32>
  %8 = memref.subview %m[1, 0] [2, 2] [1, 1] : memref<8x16xf32> to memref<2x2xf32, affine_map<(i, j) -> (i * 16 + j + 16)>>
  %9 = memref.subview %m[7, 0] [8, 1] [-1, 1] : memref<8x16xf32> to memref<8x1xf32, strided<[-16, 1], offset: 112>>
  %10 = memref.subview %d[0, 0] [1, 1] [1, 1] : memref<?x?xf32> to memref<f32, strided<[]>>
  %11 = memref.reinterpret_cast %m to offset: [0], sizes: [128], strides: [1] : memref<8x16xf32> to memref<128xf32>
  %12 = memref.reinterpret_cast %1 to offset: [%i], sizes: [%i, 4], strides: [4, %i] {note}
      : memref<*xf32> to memref<?x4xf32, strided<[4, ?], offset: ?>>
  %13 = memref.view %bytes[%i][%i] : memref<?xi8> to memref<?x4xf64>
  %14 = memref.view %bytes[%i][] : memref<?xi8> to memref<4xf64>
  %15 = memref.reshape %m(%shape) : (memref<8x16xf32>, memref<2xindex>) -> memref<?x?xf32>
  %16 = memref.reshape %m(%any) : (memref<8x16xf32>, memref<?xi32>) -> memref<*xf32>
  %17 = memref.expand_shape %m [[0, 1], [2]] output_shape [2, 4, 16] : memref<8x16xf32> into memref<2x4x16xf32>
  %18 = memref.expand_shape %d [[0], [1, 2]] output_shape [%i, %i, 4] : memref<?x?xf32> into memref<?x?x4xf32>
  %19 = memref.expand_shape %6 [[0, 1]] output_shape [2, 4]
      : memref<8xf32, strided<[16], offset: 3>> into memref<2x4xf32, strided<[64, 16], offset: 3>>
  %20 = memref.collapse_shape %m [[0, 1]] : memref<8x16xf32> into memref<128xf32>
  %21 = memref.collapse_shape %19 [[0, 1]] {note}
      : memref<2x4xf32, strided<[64, 16], offset: 3>> into memref<8xf32, strided<[16], offset: 3>>
  %22 = memref.collapse_shape %one [] : memref<1x1xf32> into memref<f32>
  %23 = memref.expand_shape %22 [] output_shape [1] : memref<f32> into memref<1xf32>
  %24 = memref.transpose %m (i, j) -> (j, i) {note} : memref<8x16xf32> to memref<16x8xf32, strided<[1, 16]>>
  return
}
