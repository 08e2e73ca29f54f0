// RUN: tokir-opt %s --tok-bufferize --canonicalize | FileCheck %s

// CHECK-LABEL: @borrowed(%arg0: memref<4xf32>
// CHECK: %[[COPY:.*]] = memref.alloc
// CHECK: memref.store %arg1, %[[COPY]]
func.func @borrowed(%x: tensor<4xf32>, %y: f32, %i: index) -> tensor<4xf32> {
  %0 = tensor.insert %y into %x[%i] : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @donated(
// CHECK-NOT: memref.alloc
// CHECK: memref.store %arg1, %arg0
func.func @donated(%x: tensor<4xf32> {tok.donate}, %y: f32, %i: index) -> tensor<4xf32> {
  %0 = tensor.insert %y into %x[%i] : tensor<4xf32>
  return %0 : tensor<4xf32>
}
