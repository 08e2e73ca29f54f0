// RUN: tokir-opt %s --split-input-file --verify-diagnostics --tok-outline-kernels | FileCheck %s

// The kernel is named after its op and line. Its constant is not passed, and a view
// of the buffer that it writes is not read-only.
// CHECK-LABEL: func.func @main(
// CHECK-SAME: %[[IN:.*]]: memref<?xf32>, %[[OUT:.*]]: memref<?xf32>, %[[BLOCKS:.*]]: index, %[[THREADS:.*]]: index)
// CHECK: %[[VIEW:.*]] = memref.cast %[[OUT]] :
// CHECK-NEXT: gpu.launch_func @[[KERNELS:.*]]::@embedding_line12
// CHECK-SAME: blocks in (%[[BLOCKS]], %c1, %c1) threads in (%[[THREADS]], %c1, %c1)
// CHECK-SAME: args(%[[IN]] : memref<?xf32>, %[[VIEW]] : memref<8xf32>, %[[OUT]] : memref<?xf32>)
// CHECK: gpu.module @[[KERNELS]] {
// CHECK-NEXT: gpu.func @embedding_line12(%[[FROM:.*]]: memref<?xf32> {llvm.readonly},
// CHECK-SAME: %[[ALIAS:.*]]: memref<8xf32>, %[[TO:.*]]: memref<?xf32>) kernel
// CHECK-DAG: %[[BLOCK:.*]] = gpu.block_id x
// CHECK-DAG: %[[THREAD:.*]] = gpu.thread_id x
// CHECK-DAG: %[[TWO:.*]] = arith.constant 2.0
// CHECK: %[[X:.*]] = memref.load %[[FROM]][%[[BLOCK]]]
// CHECK-NEXT: %[[Y:.*]] = memref.load %[[ALIAS]][%[[THREAD]]]
// CHECK-NEXT: %[[Z:.*]] = math.fma %[[X]], %[[TWO]], %[[Y]] :
// CHECK-NEXT: memref.store %[[Z]], %[[TO]][%[[THREAD]]]
func.func @main(%in: memref<?xf32>, %out: memref<?xf32>, %blocks: index, %threads: index) {
  %one = arith.constant 1 : index
  %two = arith.constant 2.0 : f32
  %view = memref.cast %out : memref<?xf32> to memref<8xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %one, %gz = %one)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %one, %sz = %one) {
    %x = memref.load %in[%bx] : memref<?xf32> loc("tok.embedding")
    %y = memref.load %view[%tx] : memref<8xf32>
    %z = math.fma %x, %two, %y : f32
    memref.store %z, %out[%tx] : memref<?xf32>
    gpu.terminator
  } loc("model.mlir":12:3)
  return
}

// -----

func.func private @on_the_host()
func.func @calls(%n: index) {
  gpu.launch blocks(%a, %b, %c) in (%d = %n, %e = %n, %f = %n) threads(%g, %h, %i) in (%j = %n, %k = %n, %l = %n) {
    // expected-error @below {{needs --tok-inline-calls first}}
    func.call @on_the_host() : () -> ()
    gpu.terminator
  }
  return
}

// -----

gpu.module @tokir.kernels {}
func.func @too_late(%n: index) {
  // expected-error @below {{this launch comes after the kernels were outlined}}
  gpu.launch blocks(%a, %b, %c) in (%d = %n, %e = %n, %f = %n) threads(%g, %h, %i) in (%j = %n, %k = %n, %l = %n) {
    gpu.terminator
  }
  return
}
