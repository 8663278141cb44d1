// A loop for each processor to take its share of. It needs --allow-unregistered-dialect.
func.func @given_ids(%lower: index, %upper: index, %step: index, %x: memref<?xindex>) {
  %id, %ids = "new_processor_id_and_range"() : () -> (index, index)
  scf.for %i = %lower to %upper step %step {
    memref.store %id, %x[%i] : memref<?xindex>
  }
  return
}
