// RUN: tokir-opt %s --tok-canonicalize | FileCheck %s

// The fault. Loading our dialect changes nothing about it.
// RUN: not mlir-opt %s --canonicalize 2>&1 | FileCheck %s --check-prefix=UPSTREAM
// RUN: not tokir-opt %s --tok-inline-calls --canonicalize 2>&1 | FileCheck %s --check-prefix=UPSTREAM
// UPSTREAM: error: offset {{[01]}} is out-of-bounds: 0 >= 0

// The size folds to 0, and the verifier would refuse the view's offset.
// CHECK-LABEL: @view(
// CHECK-SAME: %[[SIZE:.*]]: index)
// CHECK-NEXT: %[[BUFFER:.*]] = memref.alloc() : memref<4x0xf32>
// CHECK-NEXT: %[[VIEW:.*]] = memref.reinterpret_cast %[[BUFFER]] to offset: [0], sizes: [4, %[[SIZE]]],
// CHECK-NEXT: return %[[VIEW]] :
func.func @view(%size: index) -> memref<4x?xf32, strided<[?, 1]>> {
  %zero = arith.constant 0 : index
  %buffer = memref.alloc(%zero) : memref<4x?xf32>
  %view = memref.subview %buffer[0, 0] [4, %size] [1, 1]
      : memref<4x?xf32> to memref<4x?xf32, strided<[?, 1]>>
  return %view : memref<4x?xf32, strided<[?, 1]>>
}

// The dimension that the view drops has no size in the cast.
// CHECK-LABEL: @row(
// CHECK-SAME: %[[SIZE:.*]]: index)
// CHECK-NEXT: %[[BUFFER:.*]] = memref.alloc() : memref<4x0xf32>
// CHECK-NEXT: %[[VIEW:.*]] = memref.reinterpret_cast %[[BUFFER]] to offset: [0], sizes: [%[[SIZE]]], strides: [1]
// CHECK-NEXT: return %[[VIEW]] :
func.func @row(%size: index) -> memref<?xf32, strided<[1], offset: ?>> {
  %zero = arith.constant 0 : index
  %buffer = memref.alloc(%zero) : memref<4x?xf32>
  %view = memref.subview %buffer[3, 0] [1, %size] [1, 1]
      : memref<4x?xf32> to memref<?xf32, strided<[1], offset: ?>>
  return %view : memref<?xf32, strided<[1], offset: ?>>
}
