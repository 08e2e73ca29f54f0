// RUN: tokir-opt %s --tok-canonicalize | FileCheck %s

// The fault. Loading our dialect changes nothing about it.
// RUN: not mlir-opt %s --canonicalize 2>&1 | FileCheck %s --check-prefix=UPSTREAM
// RUN: not tokir-opt %s --tok-inline-calls --canonicalize 2>&1 | FileCheck %s --check-prefix=UPSTREAM
// UPSTREAM: error: offset {{[01]}} is out-of-bounds: 0 >= 0

// The size folds to 0, and the verifier would refuse the view's offset.
// CHECK-LABEL: @view(
// CHECK-NOT: memref.subview
// CHECK: memref.reinterpret_cast
func.func @view(%size: index) -> memref<4x?xf32, strided<[?, 1]>> {
  %zero = arith.constant 0 : index
  %buffer = memref.alloc(%zero) : memref<4x?xf32>
  %view = memref.subview %buffer[0, 0] [4, %size] [1, 1]
      : memref<4x?xf32> to memref<4x?xf32, strided<[?, 1]>>
  return %view : memref<4x?xf32, strided<[?, 1]>>
}

// CHECK-LABEL: @row(
// CHECK-NOT: memref.subview
// CHECK: memref.reinterpret_cast
func.func @row(%size: index) -> memref<?xf32, strided<[1], offset: ?>> {
  %zero = arith.constant 0 : index
  %buffer = memref.alloc(%zero) : memref<4x?xf32>
  %view = memref.subview %buffer[3, 0] [1, %size] [1, 1]
      : memref<4x?xf32> to memref<?xf32, strided<[1], offset: ?>>
  return %view : memref<?xf32, strided<[1], offset: ?>>
}
