// RUN: tokir-opt %s --tok-to-linalg=checks=false --canonicalize --tok-fuse | FileCheck %s

// CHECK-LABEL: @ids_of_a_sum(
// CHECK: linalg.generic
// CHECK: %[[ROW:.*]] = linalg.index 0
// CHECK: tensor.extract %arg1[%[[ROW]], %c0]
// CHECK: %[[ID:.*]] = arith.muli %{{.*}}, %{{.*}} : i32
// CHECK: arith.index_cast %[[ID]]
// CHECK: tensor.extract %arg1[%[[ROW]], %c1]
// CHECK-NOT: linalg.generic
func.func @ids_of_a_sum(%table: tensor<9x4xf32>, %roots: tensor<5x2xi32>) -> tensor<5x4xf32> {
  %ids = arith.muli %roots, %roots : tensor<5x2xi32>
  %0 = tok.codebook_sum %table, %ids : (tensor<9x4xf32>, tensor<5x2xi32>) -> tensor<5x4xf32>
  return %0 : tensor<5x4xf32>
}

// CHECK-LABEL: @ids_that_are_kept(
// CHECK: %[[IDS:.*]] = linalg.generic
// CHECK: tensor.extract %[[IDS]]
func.func @ids_that_are_kept(%table: tensor<9x4xf32>, %roots: tensor<5x2xi32>)
    -> (tensor<5x4xf32>, tensor<5x2xi32>) {
  %ids = arith.muli %roots, %roots : tensor<5x2xi32>
  %0 = tok.codebook_sum %table, %ids : (tensor<9x4xf32>, tensor<5x2xi32>) -> tensor<5x4xf32>
  return %0, %ids : tensor<5x4xf32>, tensor<5x2xi32>
}
