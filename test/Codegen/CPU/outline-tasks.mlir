// RUN: tokir-opt %s --tok-outline-tasks | FileCheck %s --implicit-check-not=scf.parallel

// The call passes the range of tasks, and then what the body uses.
// CHECK-LABEL: func.func @scale(
// CHECK-SAME: %[[IN:.*]]: memref<?xf32>, %[[OUT:.*]]: memref<?xf32>, %[[COUNT:.*]]: index)
// CHECK: call @[[TASK:.*]](%c0, %[[COUNT]], %[[IN]], %[[OUT]]) :

// Constants are copied and not passed, and scratch moves out of the loop.
// CHECK: func.func private @[[TASK]](%[[BEGIN:.*]]: index, %[[END:.*]]: index,
// CHECK-SAME: %[[FROM:.*]]: memref<?xf32>, %[[TO:.*]]: memref<?xf32>) attributes {tokir.tasks}
// CHECK-NEXT: %[[SCRATCH:.*]] = memref.alloca()
// CHECK: %[[TWO:.*]] = arith.constant 2.0
// CHECK: scf.for %[[I:.*]] = %[[BEGIN]] to %[[END]] step %c1 {
// CHECK-NEXT: %[[X:.*]] = memref.load %[[FROM]][%[[I]]]
// CHECK-NEXT: %[[Y:.*]] = arith.mulf %[[X]], %[[TWO]] :
// CHECK-NEXT: memref.store %[[X]], %[[SCRATCH]][]
// CHECK-NEXT: memref.store %[[Y]], %[[TO]][%[[I]]]
func.func @scale(%in: memref<?xf32>, %out: memref<?xf32>, %count: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %two = arith.constant 2.0 : f32
  scf.parallel (%task) = (%c0) to (%count) step (%c1) {
    %scratch = memref.alloca() : memref<f32>
    %x = memref.load %in[%task] : memref<?xf32>
    %y = arith.mulf %x, %two : f32
    memref.store %x, %scratch[] : memref<f32>
    memref.store %y, %out[%task] : memref<?xf32>
  } {tokir.tasks}
  return
}
