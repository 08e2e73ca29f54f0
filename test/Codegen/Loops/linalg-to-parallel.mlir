// RUN: tokir-opt %s --tok-linalg-to-parallel --canonicalize | FileCheck %s --implicit-check-not=linalg.

// The sum is a loop in one thread, and stays in a register.
// CHECK-LABEL: @matmul(
// CHECK: scf.parallel (%[[I:.*]], %[[J:.*]]) = (%c0, %c0) to (%c2, %c5)
// CHECK-NEXT: %[[INITIAL:.*]] = memref.load %arg2[%[[I]], %[[J]]]
// CHECK-NEXT: %[[SUM:.*]] = scf.for %[[K:.*]] = %c0 to %c3 {{.*}} iter_args(%[[SO_FAR:.*]] = %[[INITIAL]])
// CHECK-NEXT: %[[A:.*]] = memref.load %arg0[%[[I]], %[[K]]]
// CHECK-NEXT: %[[B:.*]] = memref.load %arg1[%[[K]], %[[J]]]
// CHECK-NEXT: %[[TERM:.*]] = arith.mulf %[[A]], %[[B]] :
// CHECK-NEXT: %[[NEXT:.*]] = arith.addf %[[SO_FAR]], %[[TERM]] :
// CHECK-NEXT: scf.yield %[[NEXT]] :
// CHECK: memref.store %[[SUM]], %arg2[%[[I]], %[[J]]]
func.func @matmul(%a: memref<2x3xf32>, %b: memref<3x5xf32>, %c: memref<2x5xf32>) {
  linalg.matmul ins(%a, %b : memref<2x3xf32>, memref<3x5xf32>) outs(%c : memref<2x5xf32>)
  return
}

// CHECK-LABEL: @copy(
// CHECK: scf.parallel (%[[I:.*]]) =
// CHECK-NEXT: %[[X:.*]] = memref.load %arg0[%[[I]]]
// CHECK-NEXT: memref.store %[[X]], %arg1[%[[I]]]
func.func @copy(%from: memref<?xf32>, %to: memref<?xf32>) {
  memref.copy %from, %to : memref<?xf32> to memref<?xf32>
  return
}
