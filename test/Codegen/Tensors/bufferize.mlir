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

// CHECK-LABEL: @view_is_packed(
// CHECK: %[[PACKED:.*]] = memref.alloc() {{.*}}memref<4x2xf32>
// CHECK: return %[[PACKED]]
func.func @view_is_packed(%x: tensor<4x?xf32>) -> tensor<4x2xf32> {
  %0 = tensor.extract_slice %x[0, 0] [4, 2] [1, 1] : tensor<4x?xf32> to tensor<4x2xf32>
  return %0 : tensor<4x2xf32>
}
