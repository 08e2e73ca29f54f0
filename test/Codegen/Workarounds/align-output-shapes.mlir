// RUN: tokir-opt %s --tok-bufferize | FileCheck %s
// RUN: not mlir-opt %s --one-shot-bufferize 2>&1 | FileCheck %s --check-prefix=UPSTREAM

// UPSTREAM: error: 'memref.expand_shape' op invalid output shape
// CHECK-LABEL: @expand(
// CHECK: memref.expand_shape %arg0 {{.*}} output_shape [2, 4]
func.func @expand(%x: tensor<8xf32>) -> tensor<2x4xf32> {
  %0 = tensor.expand_shape %x [[0, 1]] output_shape [4, 2] : tensor<8xf32> into tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}
