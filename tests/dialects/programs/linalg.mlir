#row = affine_map<(i, j) -> (i)>
#traits = {
  indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> ()>, #row],
  iterator_types = ["parallel", "reduction"],
  doc = "scaled row sums",
  note = 1
}
func.func @on_memrefs(%A: memref<?x3xf64>, %scale: f64, %sums: memref<?xf64>) {
  linalg.generic #traits ins(%A, %scale : memref<?x3xf64>, f64) outs(%sums : memref<?xf64>) {
  ^bb0(%a: f64, %s: f64, %sum: f64):
    %product = arith.mulf %a, %s : f64
    %next = arith.addf %sum, %product : f64
    linalg.yield %next : f64
  }
  return
}
func.func @on_tensors(%t: tensor<4xf32>, %x: f32) -> (tensor<4xf32>, tensor<4xf32>) {
  %r:2 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      outs(%t, %t : tensor<4xf32>, tensor<4xf32>) attrs = {flag} {
  ^bb0(%first: f32, %second: f32):
    linalg.yield %x, %first : f32, f32
  } -> (tensor<4xf32>, tensor<4xf32>)
  return %r#0, %r#1 : tensor<4xf32>, tensor<4xf32>
}
