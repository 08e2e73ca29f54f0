// RUN: tokir-opt %s --tok-free-buffers | FileCheck %s --implicit-check-not=dealloc

// A view keeps its buffer alive, and a result is the caller's.
// CHECK-LABEL: @after_last_use(
// CHECK: %[[TEMPORARY:.*]] = memref.alloc
// CHECK: memref.copy
// CHECK-NEXT: memref.dealloc %[[TEMPORARY]]
func.func @after_last_use() -> memref<4xf32> {
  %temporary = memref.alloc() : memref<2x2xf32>
  %view = memref.collapse_shape %temporary [[0, 1]] : memref<2x2xf32> into memref<4xf32>
  %result = memref.alloc() : memref<4xf32>
  memref.copy %view, %result : memref<4xf32> to memref<4xf32>
  return %result : memref<4xf32>
}

// Each trip but the first frees the buffer of the one before.
// CHECK-LABEL: @carried(
// CHECK: scf.for %[[I:.*]] = %arg1 {{.*}} iter_args(%[[PREVIOUS:.*]] = %arg0)
// CHECK: arith.cmpi ne, %[[I]], %arg1
// CHECK-NEXT: scf.if
// CHECK-NEXT: memref.dealloc %[[PREVIOUS]]
func.func @carried(%x: memref<4xf32>, %begin: index, %end: index, %step: index) -> memref<4xf32> {
  %0 = scf.for %i = %begin to %end step %step iter_args(%previous = %x) -> memref<4xf32> {
    %next = memref.alloc() : memref<4xf32>
    memref.copy %previous, %next : memref<4xf32> to memref<4xf32>
    scf.yield %next : memref<4xf32>
  }
  return %0 : memref<4xf32>
}
