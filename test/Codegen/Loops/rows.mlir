// RUN: tokir-opt %s --tok-map-to-tasks=cpu=haswell --canonicalize | FileCheck %s --check-prefixes=CHECK,CPU -DWIDTH=16
// RUN: tokir-opt %s --tok-map-to-tasks=cpu=skylake-avx512 --canonicalize | FileCheck %s --check-prefixes=CHECK,CPU -DWIDTH=32
// RUN: tokir-opt %s --tok-map-to-tasks=cpu=neoverse-n1 --canonicalize | FileCheck %s -DWIDTH=8
// RUN: tokir-opt %s --tok-map-to-threads --canonicalize | FileCheck %s --check-prefix=GPU

// A task takes a range of rows. The id and its test stay scalar, the row moves in
// vectors, and the next id's row is prefetched.
// CHECK-LABEL: @lookup(
// CHECK: scf.parallel (%[[TASK:.*]]) =
// CHECK: %[[BEGIN:.*]] = arith.muli %[[TASK]], %[[BATCH:.*]] : index
// CHECK: %[[LIMIT:.*]] = arith.addi %[[BEGIN]], %[[BATCH]] :
// CHECK: %[[END:.*]] = arith.minsi %[[LIMIT]], %arg3 :
// CHECK: scf.for %[[ROW:.*]] = %[[BEGIN]] to %[[END]] step %c1 {
// CHECK: %[[ID:.*]] = memref.load %arg1[%[[ROW]]]
// CHECK: %[[IS_OWNED:.*]] = arith.cmpi ult, %[[ID]], %c99 : index
// CHECK: %[[NEXT_ID:.*]] = memref.load %arg1[
// CHECK: scf.for %[[COLUMN:.*]] = %c0 to %c1024 step %c[[WIDTH]] {
// CHECK: %[[AHEAD:.*]] = arith.select %{{.*}}, %[[NEXT_ID]], %c0 :
// CHECK: memref.prefetch %arg0[%[[AHEAD]], %[[COLUMN]]]
// CHECK: %[[PART:.*]] = scf.if %[[IS_OWNED]] -> (vector<[[WIDTH]]xbf16>)
// CHECK-NEXT: %[[LOADED:.*]] = vector.load %arg0[%[[ID]], %[[COLUMN]]]
// CHECK-NEXT: scf.yield %[[LOADED]] :
// CHECK: vector.store %[[PART]], %arg2[%[[ROW]], %[[COLUMN]]]
// CPU-SAME: nontemporal = true
// CPU: llvm.fence

// Neighbouring threads take neighbouring 16 bytes of a row, and the test is a mask.
// GPU-LABEL: @lookup(
// GPU: gpu.launch blocks(%[[BLOCK:[^,]*]], {{.*}} threads(%[[THREAD:[^,]*]],
// GPU: %[[FIRST:.*]] = arith.muli %[[BLOCK]], %c256 :
// GPU: %[[INDEX:.*]] = arith.addi %[[FIRST]], %[[THREAD]] :
// GPU-DAG: %[[PLACE:.*]] = arith.remui %[[INDEX]], %c64 :
// GPU-DAG: %[[COLUMN:.*]] = arith.muli %[[PLACE]], %c8 :
// GPU-DAG: %[[ROW:.*]] = arith.divui %[[INDEX]], %c64 :
// GPU-DAG: %[[ID:.*]] = memref.load %arg1[%[[ROW]]]
// GPU-DAG: %[[IS_OWNED:.*]] = arith.cmpi ult, %[[ID]], %c99 :
// GPU: %[[MASK:.*]] = vector.broadcast %[[IS_OWNED]] : i1 to vector<8xi1>
// GPU: %[[PART:.*]] = vector.maskedload %arg0[%[[ID]], %[[COLUMN]]], %[[MASK]], {{.*}} {alignment = 16 : i64}
// GPU: vector.store %[[PART]], %arg2[%[[ROW]], %[[COLUMN]]] {alignment = 16 : i64}
// GPU-NOT: memref.store
func.func @lookup(%table: memref<99x1024xbf16>, %ids: memref<?xindex>, %rows: memref<?x1024xbf16>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c99 = arith.constant 99 : index
  %c1024 = arith.constant 1024 : index
  %zero = arith.constant 0.0 : bf16
  scf.parallel (%i, %j) = (%c0, %c0) to (%n, %c1024) step (%c1, %c1) {
    %id = memref.load %ids[%i] : memref<?xindex>
    %is_owned = arith.cmpi ult, %id, %c99 : index
    %x = scf.if %is_owned -> bf16 {
      %element = memref.load %table[%id, %j] : memref<99x1024xbf16>
      scf.yield %element : bf16
    } else {
      scf.yield %zero : bf16
    }
    memref.store %x, %rows[%i, %j] : memref<?x1024xbf16>
  }
  return
}

// A short row prefetches nothing, and a task chooses its kind of store once.
// CHECK-LABEL: @short_rows(
// CHECK: scf.parallel
// CHECK-NOT: memref.prefetch
// CHECK: scf.for %[[ROW:[^ ]*]] =
// CHECK-NEXT: %[[ID:.*]] = memref.load %arg1[%[[ROW]]]
// CHECK-NOT: {{memref.prefetch|scf.if}}
// CHECK: %[[PART:.*]] = vector.load %arg0[%[[ID]], %[[COLUMN:.*]]] :
// CHECK-NEXT: vector.store %[[PART]], %arg2[%[[ROW]], %[[COLUMN]]]
// GPU-LABEL: @short_rows(
func.func @short_rows(%table: memref<99x16xbf16>, %ids: memref<?xindex>, %rows: memref<?x16xbf16>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  scf.parallel (%i, %j) = (%c0, %c0) to (%n, %c16) step (%c1, %c1) {
    %id = memref.load %ids[%i] : memref<?xindex>
    %x = memref.load %table[%id, %j] : memref<99x16xbf16>
    memref.store %x, %rows[%i, %j] : memref<?x16xbf16>
  }
  return
}

// A CPU needs no alignment. On a GPU, rows of odd length have none.
// CHECK-LABEL: @odd_rows(
// CHECK: scf.for %[[ROW:.*]] = %c0 to %c4 step
// CHECK: scf.for %[[COLUMN:.*]] = %c0 to %[[TAIL:.*]] step %c[[WIDTH]] {
// CHECK: %[[SPREAD:.*]] = vector.broadcast %arg0 :
// CHECK: vector.store %[[SPREAD]], %arg1[%[[ROW]], %[[COLUMN]]]
// CHECK: scf.for %[[COLUMN:.*]] = %[[TAIL]] to %c1003 step %c1 {
// CHECK-NEXT: memref.store %arg0, %arg1[%[[ROW]], %[[COLUMN]]]

// GPU-LABEL: @odd_rows(
// GPU-DAG: %[[FIRST:.*]] = arith.remui %[[INDEX:.*]], %c1003 :
// GPU-DAG: %[[ROW:.*]] = arith.divui %[[INDEX]], %c1003 :
// GPU: scf.for %[[COLUMN:.*]] = %[[FIRST]] to %c1003
// GPU-NEXT: memref.store %arg0, %arg1[%[[ROW]], %[[COLUMN]]]
func.func @odd_rows(%x: bf16, %rows: memref<4x1003xbf16>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c1003 = arith.constant 1003 : index
  scf.parallel (%i, %j) = (%c0, %c0) to (%c4, %c1003) step (%c1, %c1) {
    memref.store %x, %rows[%i, %j] : memref<4x1003xbf16>
  }
  return
}

// What follows from the branch's uniform result cannot move to the row's start.
// CHECK-LABEL: @uniform_beside_varying(
// CHECK: %[[BOTH:.*]]:2 = scf.if
// CHECK: arith.muli %[[BOTH]]#1, %[[BOTH]]#1 : index
func.func @uniform_beside_varying(%x: memref<?x64xbf16>, %ids: memref<?xindex>,
                                  %out: memref<?x64xbf16>, %rows: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0.0 : bf16
  scf.parallel (%i, %j) = (%c0, %c0) to (%rows, %c64) step (%c1, %c1) {
    %isLate = arith.cmpi ugt, %i, %c1 : index
    %element, %id = scf.if %isLate -> (bf16, index) {
      %0 = memref.load %x[%i, %j] : memref<?x64xbf16>
      %1 = memref.load %ids[%i] : memref<?xindex>
      scf.yield %0, %1 : bf16, index
    } else {
      scf.yield %zero, %c0 : bf16, index
    }
    %row = arith.muli %id, %id : index
    memref.store %element, %out[%row, %j] : memref<?x64xbf16>
  }
  return
}
