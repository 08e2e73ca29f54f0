// RUN: tokir-opt %s --tok-move-scalars-to-device --canonicalize | FileCheck %s

// CHECK-LABEL: @stays_on_device(
// CHECK: gpu.launch
// CHECK-NEXT: memref.load %arg0
// CHECK-NEXT: memref.store
// CHECK-NEXT: gpu.terminator
// CHECK-NEXT: }
// CHECK-NEXT: return
func.func @stays_on_device(%from: memref<f32>, %to: memref<f32>) {
  %0 = memref.load %from[] : memref<f32>
  memref.store %0, %to[] : memref<f32>
  return
}

// CHECK-LABEL: @size_from_device(
// CHECK-NOT: gpu.launch
// CHECK: llvm.call @tokirRtRead(
// CHECK: memref.alloc(%
func.func @size_from_device(%size: memref<index>) -> memref<?xf32> {
  %0 = memref.load %size[] : memref<index>
  %1 = memref.alloc(%0) : memref<?xf32>
  return %1 : memref<?xf32>
}

// CHECK-LABEL: @empty_block(
// CHECK: scf.forall
// CHECK: gpu.launch
func.func @empty_block(%buffer: memref<?xf32>, %n: index, %x: f32) {
  scf.forall (%i) in (%n) {
    %view = memref.subview %buffer[%i] [1] [1] : memref<?xf32> to memref<f32, strided<[], offset: ?>>
    memref.store %x, %view[] : memref<f32, strided<[], offset: ?>>
  }
  return
}
