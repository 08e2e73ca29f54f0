// RUN: tokir-opt %s --tok-schedule-for-cpu=cpu=haswell --canonicalize --cse | FileCheck %s

// One token has its experts in the lanes, and needs no tile.
// CHECK-LABEL: @one_token(
// CHECK-NOT: memref<256x8xf32>
// CHECK: %[[SCORES:.*]] = memref.alloca() {{.*}} memref<256xf32>
// CHECK: %[[KEYS:.*]] = memref.alloca() {{.*}} memref<256xi32>
// CHECK: scf.for %[[FIRST:.*]] = %c0 to %c256 step %c8
// CHECK: math.exp {{.*}} : vector<8xf32>
// CHECK: vector.store %{{.*}}, %[[SCORES]][%[[FIRST]]]
// CHECK: vector.store %{{.*}}, %[[KEYS]][%[[FIRST]]]
// CHECK: vector.load %[[KEYS]]
// CHECK: memref.store %c-2147483648_i32, %[[KEYS]][%[[BEST:.*]]]
// CHECK: memref.load %[[SCORES]][%[[BEST]]]
func.func @one_token(%logits: tensor<1x256xf32>) -> (tensor<1x8xf32>, tensor<1x8xi32>) {
  %0:2 = tok.grouped_topk %logits {top_k = 8} : (tensor<1x256xf32>) -> (tensor<1x8xf32>, tensor<1x8xi32>)
  return %0#0, %0#1 : tensor<1x8xf32>, tensor<1x8xi32>
}

// The last tile is more than a quarter full, so no token goes alone.
// CHECK-LABEL: @tiles(
// CHECK: memref.alloca() {{.*}} memref<256x8xf32>
// CHECK-NOT: memref.alloca() {{.*}} memref<256xf32>
func.func @tiles(%logits: tensor<13x256xf32>) -> (tensor<13x8xf32>, tensor<13x8xi32>) {
  %0:2 = tok.grouped_topk %logits {top_k = 8} : (tensor<13x256xf32>) -> (tensor<13x8xf32>, tensor<13x8xi32>)
  return %0#0, %0#1 : tensor<13x8xf32>, tensor<13x8xi32>
}

// The row is cleared, and only the chosen experts get a gradient.
// CHECK-LABEL: @gradient(
// CHECK: scf.parallel
// CHECK: vector.store %{{.*}}, %[[ROWS:.*]][%{{.*}} vector<64xf32>
// CHECK: math.exp {{.*}} : vector<4xf32>
// CHECK-COUNT-4: memref.store %{{.*}}, %[[ROWS]]
// CHECK-NOT: memref.store
func.func @gradient(%grad: tensor<?x4xf32>, %logits: tensor<?x256xf32>, %ids: tensor<?x4xi32>) -> tensor<?x256xf32> {
  %0 = tok.grouped_topk_grad %grad, %logits, %ids {top_k = 4}
      : (tensor<?x4xf32>, tensor<?x256xf32>, tensor<?x4xi32>) -> tensor<?x256xf32>
  return %0 : tensor<?x256xf32>
}
