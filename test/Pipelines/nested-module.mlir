// A pass adds symbols to its own module, which a nested one could not call.
// RUN: tokir-opt %s --tok-lower-collectives --tok-map-to-tasks=cpu=x86-64-v3 --tok-outline-tasks \
// RUN:   | FileCheck %s --implicit-check-not=call
// RUN: tokir-opt %s --tok-lower-collectives --tok-map-to-threads --tok-outline-kernels \
// RUN:   | FileCheck %s --implicit-check-not=gpu.launch_func

// CHECK: module @inner
// CHECK: shard.process_linear_index
module {
  module @inner {
    shard.grid @grid(shape = 2)
    func.func @fill(%buffer: memref<?xindex>, %size: index) {
      %rank = shard.process_linear_index on @grid : index
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      scf.parallel (%i) = (%c0) to (%size) step (%c1) {
        memref.store %rank, %buffer[%i] : memref<?xindex>
      }
      return
    }
  }
}
