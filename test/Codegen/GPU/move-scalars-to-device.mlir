// RUN: tokir-opt %s --tok-move-scalars-to-device --canonicalize | FileCheck %s

// Scalar code on buffers becomes a kernel of one thread.
// CHECK-LABEL: @stays_on_device(
// CHECK-SAME: %[[FROM:.*]]: memref<f32>, %[[TO:.*]]: memref<f32>)
// CHECK: gpu.launch {{.*}} in (%{{[^ ]*}} = %c1, {{.*}} threads{{.*}} in (%{{[^ ]*}} = %c1,
// CHECK-NEXT: %[[X:.*]] = memref.load %[[FROM]][]
// CHECK-NEXT: memref.store %[[X]], %[[TO]][]
// CHECK-NEXT: gpu.terminator
// CHECK-NEXT: }
// CHECK-NEXT: return
func.func @stays_on_device(%from: memref<f32>, %to: memref<f32>) {
  %0 = memref.load %from[] : memref<f32>
  memref.store %0, %to[] : memref<f32>
  return
}

// A scalar that only a later kernel needs reaches it in a buffer, with no wait.
// CHECK-LABEL: @passed_on(
// CHECK-SAME: %[[FROM:.*]]: memref<f32>, %[[TO:.*]]: memref<?xf32>,
// CHECK: %[[CELL:.*]] = memref.alloc() : memref<f32>
// CHECK-NEXT: gpu.launch
// CHECK-NEXT: %[[X:.*]] = memref.load %[[FROM]][]
// CHECK-NEXT: %[[ROOT:.*]] = math.sqrt %[[X]] :
// CHECK-NEXT: memref.store %[[ROOT]], %[[CELL]][]
// CHECK-NOT: @tokirRtRead
// CHECK: gpu.launch
// CHECK-NEXT: %[[PASSED:.*]] = memref.load %[[CELL]][]
// CHECK-NEXT: memref.store %[[PASSED]], %[[TO]][
func.func @passed_on(%from: memref<f32>, %to: memref<?xf32>, %n: index) {
  %one = arith.constant 1 : index
  %x = memref.load %from[] : memref<f32>
  %root = math.sqrt %x : f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %one, %gz = %one)
             threads(%tx, %ty, %tz) in (%sx = %one, %sy = %one, %sz = %one) {
    memref.store %root, %to[%bx] : memref<?xf32>
    gpu.terminator
  }
  return
}

// The host needs a size itself, so it copies that to its stack.
// CHECK-LABEL: @size_from_device(
// CHECK-SAME: %[[BUFFER:.*]]: memref<index>)
// CHECK-NOT: gpu.launch
// CHECK-DAG: %[[BYTES:.*]] = llvm.mlir.constant(8 : i64)
// CHECK-DAG: %[[HOST:.*]] = llvm.alloca
// CHECK-DAG: %[[ADDRESS:.*]] = memref.extract_aligned_pointer_as_index %[[BUFFER]] :
// CHECK-DAG: %[[BITS:.*]] = arith.index_cast %[[ADDRESS]] :
// CHECK-DAG: %[[DEVICE:.*]] = llvm.inttoptr %[[BITS]] :
// CHECK-NOT: gpu.launch
// CHECK: llvm.call @tokirRtRead(%[[HOST]], %[[DEVICE]], %[[BYTES]])
// CHECK-NEXT: %[[READ:.*]] = llvm.load %[[HOST]] :
// CHECK-NEXT: %[[SIZE:.*]] = arith.index_cast %[[READ]] :
// CHECK-NEXT: memref.alloc(%[[SIZE]])
func.func @size_from_device(%size: memref<index>) -> memref<?xf32> {
  %0 = memref.load %size[] : memref<index>
  %1 = memref.alloc(%0) : memref<?xf32>
  return %1 : memref<?xf32>
}

// The loop and the view stay on the host.
// CHECK-LABEL: @empty_block(
// CHECK: scf.forall (%[[I:.*]]) in
// CHECK-NEXT: %[[VIEW:.*]] = memref.subview %arg0[%[[I]]]
// CHECK-NEXT: gpu.launch
// CHECK-NEXT: memref.store %arg2, %[[VIEW]][]
func.func @empty_block(%buffer: memref<?xf32>, %n: index, %x: f32) {
  scf.forall (%i) in (%n) {
    %view = memref.subview %buffer[%i] [1] [1] : memref<?xf32> to memref<f32, strided<[], offset: ?>>
    memref.store %x, %view[] : memref<f32, strided<[], offset: ?>>
  }
  return
}
