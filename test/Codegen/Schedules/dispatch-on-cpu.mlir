// RUN: tokir-opt %s --tok-schedule-for-cpu=cpu=x86-64-v3 --canonicalize --cse \
// RUN:   | FileCheck %s --implicit-check-not=scf.parallel

// CHECK-LABEL: @plan(
// CHECK-DAG: %[[INPUT:.*]] = bufferization.to_buffer %arg0
// CHECK-DAG: %[[IDS:.*]] = memref.collapse_shape %[[INPUT]] [
// CHECK-DAG: %[[SLOTS_2D:.*]] = memref.alloc(%{{.*}}) : memref<?x1xi32>
// CHECK-DAG: %[[SLOTS:.*]] = memref.collapse_shape %[[SLOTS_2D]] [
// CHECK-DAG: %[[SOURCES:.*]] = memref.alloc(%{{.*}}) : memref<?xi32>
// CHECK-DAG: %[[OFFSETS:.*]] = memref.alloc() : memref<257xi32>
// CHECK-DAG: %[[COUNTS:.*]] = memref.alloc() : memref<256xi32>
// CHECK-DAG: %[[TALLIES:.*]] = memref.alloc(%[[PIECES:.*]]) : memref<1x?x272xi32>

// Each piece tallies its choices, and leaves in a slot how many came before it. Ids
// that name no expert share one more tally.
// CHECK: scf.parallel
// CHECK: %[[ID:.*]] = memref.load %[[IDS]][%[[TOKEN:.*]]] :
// CHECK: %[[EXPERT:.*]] = arith.index_cast %[[ID]] :
// CHECK: %[[BIN:.*]] = arith.select %{{.*}}, %[[EXPERT]], %c256 :
// CHECK: %[[EARLIER:.*]] = memref.load %[[TALLIES]][%c0, %[[PIECE:.*]], %[[BIN]]]
// CHECK: %[[MORE:.*]] = arith.addi %[[EARLIER]], %c1_i32 :
// CHECK: memref.store %[[MORE]], %[[TALLIES]][%c0, %[[PIECE]], %[[BIN]]]
// CHECK: %[[RANKS:.*]] = vector.broadcast %[[EARLIER]] :
// CHECK: vector.store %[[RANKS]], %[[SLOTS]][%[[TOKEN]]]

// A scan turns each tally into the piece's first row for that expert.
// CHECK: scf.parallel
// CHECK: scf.for %[[EXPERT:.*]] = %c0 to %c256 {{.*}} iter_args(%[[START:.*]] = %c0_i32)
// CHECK:   %[[COUNT:.*]] = scf.for %[[PIECE:.*]] = %c0 to %[[PIECES]] {{.*}} iter_args(%[[SO_FAR:.*]] = %c0_i32)
// CHECK:     %[[OWN:.*]] = memref.load %[[TALLIES]][%{{.*}}, %[[PIECE]], %[[EXPERT]]]
// CHECK:     %[[FIRST:.*]] = arith.addi %[[START]], %[[SO_FAR]] :
// CHECK:     memref.store %[[FIRST]], %[[TALLIES]][%{{.*}}, %[[PIECE]], %[[EXPERT]]]
// CHECK:     arith.addi %[[SO_FAR]], %[[OWN]] :
// CHECK:   %[[END:.*]] = arith.addi %[[START]], %[[COUNT]] :
// CHECK:   memref.store %[[START]], %[[OFFSETS]][
// CHECK:   memref.store %[[COUNT]], %[[COUNTS]][
// CHECK:   scf.yield %[[END]] :

// A choice's row is the sum of the two. The row gets the token, and the slot the row.
// CHECK: scf.parallel
// CHECK: %[[ID:.*]] = memref.load %[[IDS]][%[[TOKEN:.*]]] :
// CHECK: %[[EXPERT:.*]] = arith.index_cast %[[ID]] :
// CHECK: %[[SLOT:.*]] = scf.if
// CHECK-DAG: %[[FIRST:.*]] = memref.load %[[TALLIES]][%c0, %{{.*}}, %[[EXPERT]]]
// CHECK-DAG: %[[EARLIER:.*]] = memref.load %[[SLOTS]][%[[TOKEN]]]
// CHECK:   %[[ROW:.*]] = arith.addi %[[FIRST]], %[[EARLIER]] :
// CHECK:   %[[AT:.*]] = arith.index_cast %[[ROW]] :
// CHECK:   %[[SOURCE:.*]] = arith.index_cast %[[TOKEN]] :
// CHECK:   memref.store %[[SOURCE]], %[[SOURCES]][%[[AT]]]
// CHECK:   scf.yield %[[ROW]] :
// CHECK:   scf.yield %c-1_i32 :
// CHECK: %[[ROWS:.*]] = vector.broadcast %[[SLOT]] :
// CHECK: vector.store %[[ROWS]], %[[SLOTS]][%[[TOKEN]]]

// CHECK-DAG: %[[R0:.*]] = bufferization.to_tensor %[[SOURCES]] restrict
// CHECK-DAG: %[[R1:.*]] = bufferization.to_tensor %[[SLOTS_2D]] restrict
// CHECK-DAG: %[[R2:.*]] = bufferization.to_tensor %[[OFFSETS]] restrict
// CHECK-DAG: %[[R3:.*]] = bufferization.to_tensor %[[COUNTS]] restrict
// CHECK: return %[[R0]], %[[R1]], %[[R2]], %[[R3]] :
func.func @plan(%ids: tensor<?x1xi32>) -> (tensor<?xi32>, tensor<?x1xi32>, tensor<257xi32>, tensor<256xi32>) {
  %0:4 = tok.dispatch_plan %ids {num_experts = 256} : (tensor<?x1xi32>)
      -> (tensor<?xi32>, tensor<?x1xi32>, tensor<257xi32>, tensor<256xi32>)
  return %0#0, %0#1, %0#2, %0#3 : tensor<?xi32>, tensor<?x1xi32>, tensor<257xi32>, tensor<256xi32>
}
