func.func @loops(%A: memref<?x?xf32>, %n: index, %zero: f32) -> f32 {
  %last = affine.apply affine_map<()[n] -> (n - 1)>()[%n]
  %sum = affine.for %i = -2 to %n step 3 iter_args(%total = %zero) -> f32 {
    %twice = arith.addi %last, %last : index
    affine.for %j = max affine_map<(i) -> (0, i)>(%i) to min affine_map<(i)[n] -> (i + 4, n)>(%i)[%twice] {
      %x = affine.load %A[%j + 1, symbol(%n) - %i * 2] {hint} : memref<?x?xf32>
      affine.store %x, %A[%i mod 4, (%j - 1) floordiv 2] : memref<?x?xf32>
      affine.prefetch %A[%i, %j + 8], write, locality<2>, data : memref<?x?xf32>
    } {unroll = 4}
    %next = affine.if affine_set<(i)[n] : (n - i >= 1)>(%i)[%n] -> f32 {
      affine.yield %total : f32
    } else {
      affine.yield %zero : f32
    }
    affine.if affine_set<(i) : (i == 0)>(%i) {} else {} {rare}
    affine.yield %next : f32
  }
  return %sum : f32
}

func.func @parallel(%A: memref<64x64xf32>, %n: index) -> f32 {
  %most = affine.parallel (%i, %j) = (0, max(%n, 1)) to (min(symbol(%n) + 1, 64), 64) step (1, 4)
      reduce ("maximumf") -> f32 {
    %v = affine.vector_load %A[%i, %j] : memref<64x64xf32>, vector<4xf32>
    affine.vector_store %v, %A[%j, %i] : memref<64x64xf32>, vector<4xf32>
    %x = affine.load %A[0, 0] : memref<64x64xf32>
    affine.yield %x : f32
  }
  affine.parallel () = () to () {}
  return %most : f32
}

func.func @indices(%i: index, %n: index) -> index {
  %low = affine.min affine_map<(i)[n] -> (i, n, 8)>(%i)[%n]
  %high = affine.max affine_map<(i) -> (i, 0)>(%low) {note}
  %d:3 = affine.delinearize_index %high into (%n, 4) : index, index, index
  %flat = affine.linearize_index disjoint [%d#0, %d#1, %d#2] by (2, %n, 4) : index
  return %flat : index
}

func.func @transfers(%far: memref<256xf32>, %near: memref<32xf32, 1>, %tag: memref<1xi32>, %n: index) {
  affine.for %i = 0 to 8 {
    %buffer = memref.alloc(%n) : memref<?xf32>
    %c0 = arith.constant 0 : index
    %size = memref.dim %buffer, %c0 : memref<?xf32>
    affine.dma_start %far[%i * 32 + symbol(%size)], %near[0], %tag[0], %n, %n, %n
      : memref<256xf32>, memref<32xf32, 1>, memref<1xi32>
    affine.dma_wait %tag[0], %n : memref<1xi32>
  }
  return
}
