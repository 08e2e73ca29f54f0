// RUN: tokir-opt %s --tok-schedule-for-cpu=cpu=haswell --canonicalize | FileCheck %s --check-prefixes=CHECK,CPU
// RUN: tokir-opt %s --tok-schedule-for-gpu --canonicalize \
// RUN:   | FileCheck %s --check-prefixes=CHECK,GPU --implicit-check-not=gpu.launch

// Count, scan and scatter. On a GPU, a batch this small takes one block.
// CHECK-LABEL: @plan(
// CPU: %[[BYTES:.*]] = vector.load {{.*}} memref<32x512xi8>, vector<32xi8>
// CPU: %[[REAL:.*]] = arith.cmpi ne, %[[BYTES]]
// CPU: vector.bitcast %[[REAL]] : vector<32xi1> to vector<1xi32>
// CPU: math.ctpop
// CPU: %[[INDICES:.*]] = memref.alloc() : memref<9000xi32>
// CPU: vector.store %{{.*}}, %[[INDICES]]{{.*}} vector<32xi32>
// CPU: math.cttz
// CPU: bufferization.to_tensor %[[INDICES]]
// GPU: gpu.launch
// GPU: gpu.subgroup_reduce add
// GPU: gpu.barrier
// GPU: gpu.shuffle up
// GPU: gpu.barrier
// GPU: nvvm.vote.sync ballot
func.func @plan(%mask: tensor<32x512xi1>) -> tensor<9000xi32> {
  %0:4 = tok.unpad_plan %mask
      : (tensor<32x512xi1>) -> (tensor<9000xi32>, tensor<33xi32>, tensor<32xi32>, tensor<i32>)
  return %0#0 : tensor<9000xi32>
}

// CHECK-LABEL: @pad(
// CPU: linalg.generic
// GPU: gpu.launch
// GPU: memref.atomic_rmw assign
// GPU: linalg.generic
func.func @pad(%packed: tensor<6x8xf16>, %indices: tensor<6xi32>) -> tensor<2x4x8xf16> {
  %0 = tok.pad %packed, %indices : (tensor<6x8xf16>, tensor<6xi32>) -> tensor<2x4x8xf16>
  return %0 : tensor<2x4x8xf16>
}
