// RUN: tokir-opt %s --tok-bufferize --tok-canonicalize | FileCheck %s
// RUN: not mlir-opt %s --one-shot-bufferize 2>&1 | FileCheck %s --check-prefix=UPSTREAM

// UPSTREAM: error: 'memref.collapse_shape' op collapsed dim (0) must be dynamic
// CHECK-LABEL: @collapse(
// CHECK-NOT: collapse_shape
// CHECK: %[[NOTHING:.*]] = memref.alloc() {{.*}}memref<0xf32>
// CHECK: memref.cast %[[NOTHING]]
func.func @collapse(%x: tensor<?x0xf32>) -> tensor<?xf32> {
  %0 = tensor.collapse_shape %x [[0, 1]] : tensor<?x0xf32> into tensor<?xf32>
  return %0 : tensor<?xf32>
}
