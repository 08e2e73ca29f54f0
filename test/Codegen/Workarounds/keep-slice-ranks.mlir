// RUN: tokir-opt %s --tok-guard --canonicalize | FileCheck %s
// RUN: not mlir-opt %s --canonicalize 2>&1 | FileCheck %s --check-prefix=UPSTREAM

// UPSTREAM: error: 'tensor.cast' op operand type 'tensor<3x1xf32>' and result type 'tensor<1x?xf32>' are cast incompatible
// CHECK-LABEL: @column(
// CHECK: %[[SLICE:.*]] = tensor.extract_slice %arg0{{.*}} to tensor<1x3x1xf32>
// CHECK: tensor.collapse_shape %[[SLICE]] {{.*}} into tensor<1x3xf32>
func.func @column(%x: tensor<2x3x2xf32>) -> tensor<1x?xf32> {
  %n = arith.constant 3 : index
  %0 = tensor.extract_slice %x[0, 0, 1] [1, %n, 1] [1, 1, 1]
      : tensor<2x3x2xf32> to tensor<1x?xf32>
  return %0 : tensor<1x?xf32>
}
