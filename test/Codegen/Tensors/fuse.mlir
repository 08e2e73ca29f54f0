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

// A size that turns out to be constant must not start a chain of empty tensors.
// CHECK-LABEL: @constant_dynamic_size(
// CHECK: %[[EMPTY:.*]] = tensor.empty({{.*}}) : tensor<5x?xf32>
// CHECK-NOT: tensor.empty
// CHECK: linalg.generic {{.*}} outs(%[[EMPTY]] :
func.func @constant_dynamic_size(%ids: tensor<?xf32>, %width: index) -> tensor<?x?xf32> {
  %c5 = arith.constant 5 : index
  %empty = tensor.empty(%c5, %width) : tensor<?x?xf32>
  %0 = linalg.broadcast ins(%ids : tensor<?xf32>) outs(%empty : tensor<?x?xf32>) dimensions = [1]
  return %0 : tensor<?x?xf32>
}
