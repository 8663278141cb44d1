gpu.module @kernels [#nvvm.target] attributes {note = 1} {
  gpu.func @same(%x: f32 {x.unit = "m"}) -> f32 {
    gpu.return %x : f32
  }
  gpu.func @fill(%n: index, %x: f32) workgroup(%shared: memref<4xf32, 3>) private(%own: memref<1xf32, 5>)
      kernel attributes {hot, known_block_size = array<i32: 4, 1, 1>} {
    affine.for %i = 0 to %n {
      affine.store %x, %shared[%i] : memref<4xf32, 3>
    }
    gpu.return
  }
}
gpu.module @empty <#gpu.select_object<0 : i64>> [#nvvm.target] {}
