// RUN: tokir-opt %s --tok-linalg-to-parallel --canonicalize | FileCheck %s --implicit-check-not=linalg.

// The sum is a loop in one thread, and stays in a register.
// CHECK-LABEL: @matmul(
// CHECK: scf.parallel (%[[I:.*]], %[[J:.*]]) = (%c0, %c0) to (%c2, %c5)
// CHECK: %[[SUM:.*]] = scf.for {{.*}} to %c3 {{.*}} iter_args
// CHECK-NOT: memref.store
// CHECK: scf.yield
// CHECK: memref.store %[[SUM]], %arg2[%[[I]], %[[J]]]
func.func @matmul(%a: memref<2x3xf32>, %b: memref<3x5xf32>, %c: memref<2x5xf32>) {
  linalg.matmul ins(%a, %b : memref<2x3xf32>, memref<3x5xf32>) outs(%c : memref<2x5xf32>)
  return
}

// CHECK-LABEL: @copy(
// CHECK: scf.parallel
// CHECK-NEXT: memref.load %arg0
// CHECK-NEXT: memref.store
func.func @copy(%from: memref<?xf32>, %to: memref<?xf32>) {
  memref.copy %from, %to : memref<?xf32> to memref<?xf32>
  return
}
