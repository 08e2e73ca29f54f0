// RUN: tokir-opt %s --tok-bufferize --canonicalize | FileCheck %s
// RUN: mlir-opt %s --one-shot-bufferize='bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map' \
// RUN:   | FileCheck %s --check-prefix=UPSTREAM

// UPSTREAM: %[[VIEW:.*]] = memref.subview
// UPSTREAM-NEXT: memref.cast %[[VIEW]] : memref<4x?xf32, strided<[?, 1]>> to memref<4x?xf32>
// CHECK: %[[VIEW:.*]] = memref.subview
// CHECK: %[[PACKED:.*]] = memref.alloc(%arg1) {{.*}}memref<4x?xf32>
// CHECK: memref.copy %[[VIEW]], %[[PACKED]]
// CHECK: return %[[PACKED]]
func.func @view(%x: tensor<4x?xf32>, %n: index) -> tensor<4x?xf32> {
  %0 = tensor.extract_slice %x[0, 0] [4, %n] [1, 1] : tensor<4x?xf32> to tensor<4x?xf32>
  return %0 : tensor<4x?xf32>
}
