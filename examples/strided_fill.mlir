// Writes to every fourth element how many elements are left in its group of four.
func.func @strided_fill(%size: index, %n: index, %x: memref<?xindex>) {
  affine.for %i = 2 to %n step 4 {
    %left = affine.min affine_map<(i)[n] -> (4, n - i)>(%i)[%n]
    affine.store %left, %x[%i] : memref<?xindex>
  }
  return
}
