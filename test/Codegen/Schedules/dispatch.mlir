// RUN: tokir-opt %s --tok-schedule-for-gpu --canonicalize --cse | FileCheck %s

// A batch of 64 tokens is one block, whose lanes rank themselves by expert.
// CHECK-LABEL: @small_plan(
// CHECK: gpu.launch
// CHECK: %[[PEERS:.*]] = nvvm.match.sync any
// CHECK: %[[COUNT:.*]] = math.ctpop %[[PEERS]]
// CHECK-NEXT: memref.atomic_rmw addi %[[COUNT]]
// CHECK-NOT: gpu.launch
func.func @small_plan(%ids: tensor<64x8xi32>) -> tensor<64x8xi32> {
  %0:4 = tok.dispatch_plan %ids {num_experts = 256} : (tensor<64x8xi32>)
      -> (tensor<512xi32>, tensor<64x8xi32>, tensor<257xi32>, tensor<256xi32>)
  return %0#1 : tensor<64x8xi32>
}

// The second launch reads the tallies that the first stored for each piece.
// CHECK-LABEL: @large_plan(
// CHECK: %[[TALLIES:.*]] = memref.alloc() {{.*}}: memref<1x16x256xi32>
// CHECK: gpu.launch
// CHECK: memref.store %{{.*}}, %[[TALLIES]][
// CHECK: gpu.launch
// CHECK: memref.load %[[TALLIES]][
// CHECK-NOT: gpu.launch
func.func @large_plan(%ids: tensor<4096x8xi32>) -> tensor<4096x8xi32> {
  %0:4 = tok.dispatch_plan %ids {num_experts = 256} : (tensor<4096x8xi32>)
      -> (tensor<32768xi32>, tensor<4096x8xi32>, tensor<257xi32>, tensor<256xi32>)
  return %0#1 : tensor<4096x8xi32>
}

// Without the rows' gradient, nothing is sorted.
// CHECK-LABEL: @only_the_weights(
// CHECK: %[[RESULT:.*]] = memref.alloc() {{.*}}: memref<4x2xf32>
// CHECK: gpu.launch
// CHECK-NOT: gpu.launch
// CHECK: bufferization.to_tensor %[[RESULT]]
func.func @only_the_weights(%grad: tensor<4x64xf32>, %rows: tensor<8x64xf32>,
                            %slots: tensor<4x2xi32>, %weights: tensor<4x2xf32>)
    -> tensor<4x2xf32> {
  %0:2 = tok.combine_grad %grad, %rows, %slots, %weights
      : (tensor<4x64xf32>, tensor<8x64xf32>, tensor<4x2xi32>, tensor<4x2xf32>)
      -> (tensor<8x64xf32>, tensor<4x2xf32>)
  return %0#1 : tensor<4x2xf32>
}
