// RUN: tokir-opt %s --tok-guard --tok-fuse | FileCheck %s
// RUN: mlir-opt %s --linalg-fuse-elementwise-ops | FileCheck %s --check-prefix=UPSTREAM

// UPSTREAM: %[[EMPTY:.*]] = tensor.empty
// UPSTREAM: outs(%[[EMPTY]]
// CHECK-NOT: tensor.empty
// CHECK: outs(%arg1
func.func @every_other(%x: tensor<2xf32>, %old: tensor<4xf32>) -> tensor<4xf32> {
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (2 * i)>],
                       iterator_types = ["parallel"]}
      ins(%x : tensor<2xf32>) outs(%old : tensor<4xf32>) {
  ^bb0(%in: f32, %unread: f32):
    linalg.yield %in : f32
  } -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
