// RUN: tokir-opt %s --tok-map-to-tasks=cpu=haswell --canonicalize | FileCheck %s --check-prefixes=CHECK,CPU -DWIDTH=16
// RUN: tokir-opt %s --tok-map-to-tasks=cpu=skylake-avx512 --canonicalize | FileCheck %s --check-prefixes=CHECK,CPU -DWIDTH=32
// RUN: tokir-opt %s --tok-map-to-tasks=cpu=neoverse-n1 --canonicalize | FileCheck %s -DWIDTH=8
// RUN: tokir-opt %s --tok-map-to-threads --canonicalize | FileCheck %s --check-prefix=GPU

// The id and its test stay scalar, and the row moves in vectors.
// CHECK-LABEL: @lookup(
// CHECK: scf.parallel
// CHECK: memref.load %arg1
// CHECK: memref.prefetch %arg0
// CHECK: scf.if {{.*}} -> (vector<[[WIDTH]]xbf16>)
// CHECK-NEXT: vector.load %arg0
// CPU: vector.store {{.*}}nontemporal = true
// CPU: llvm.fence

// GPU-LABEL: @lookup(
// GPU: gpu.launch
// GPU: memref.load %arg1
// GPU: vector.maskedload %arg0{{.*}} {alignment = 16 : i64} {{.*}} into vector<8xbf16>
// GPU: vector.store {{.*}} {alignment = 16 : i64}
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
// CHECK: scf.for
// CHECK-NOT: {{memref.prefetch|scf.if}}
// CHECK: vector.load %arg0
// CHECK-NEXT: vector.store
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
// CHECK: vector.store
// CHECK: memref.store

// GPU-LABEL: @odd_rows(
// GPU-NOT: vector.store
// GPU: memref.store
func.func @odd_rows(%x: bf16, %rows: memref<4x1001xbf16>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c1001 = arith.constant 1001 : index
  scf.parallel (%i, %j) = (%c0, %c0) to (%c4, %c1001) step (%c1, %c1) {
    memref.store %x, %rows[%i, %j] : memref<4x1001xbf16>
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
