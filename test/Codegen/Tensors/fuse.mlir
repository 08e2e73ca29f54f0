// RUN: tokir-opt %s --tok-to-linalg --tok-fuse | FileCheck %s

// CHECK-LABEL: @scaled_lookup(
// CHECK: linalg.generic
// CHECK-NOT: linalg.generic
// CHECK: arith.mulf
// CHECK-NOT: linalg.generic
func.func @scaled_lookup(%table: tensor<8x4xf32>, %ids: tensor<3xi32>) -> tensor<3x4xf32> {
  %0 = tok.embedding %table, %ids : (tensor<8x4xf32>, tensor<3xi32>) -> tensor<3x4xf32>
  %1 = arith.mulf %0, %0 : tensor<3x4xf32>
  return %1 : tensor<3x4xf32>
}

// Fusing would look the rows up twice.
// CHECK-LABEL: @two_readers(
// CHECK: %[[ROWS:.*]] = linalg.generic
// CHECK: linalg.generic {{.*}} ins(%[[ROWS]] :
// CHECK-NOT: tensor.extract
func.func @two_readers(%table: tensor<8x4xf32>, %ids: tensor<3xi32>) -> (tensor<3x4xf32>, tensor<3x4xf32>) {
  %0 = tok.embedding %table, %ids : (tensor<8x4xf32>, tensor<3xi32>) -> tensor<3x4xf32>
  %1 = arith.negf %0 : tensor<3x4xf32>
  return %0, %1 : tensor<3x4xf32>, tensor<3x4xf32>
}
