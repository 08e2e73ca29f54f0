// RUN: tokir-opt %s --tok-prepare-collectives --canonicalize --cse -o %t
// RUN: FileCheck %s --check-prefix=TENSORS < %t
// RUN: tokir-opt %t --tok-bufferize --canonicalize --tok-free-buffers -o %t.buffers
// RUN: FileCheck %s --check-prefix=BUFFERS < %t.buffers
// RUN: tokir-opt %t.buffers --tok-lower-collectives | FileCheck %s --check-prefix=CALLS --implicit-check-not=tok_rt

// Calls that are made before bufferization keep their buffers alive too.
// RUN: tokir-opt %s --tok-lower-collectives --tok-bufferize --canonicalize --tok-free-buffers \
// RUN:   | FileCheck %s --check-prefix=EARLY

shard.grid @grid(shape = 2x4)

// The two share one tensor.empty, but not a buffer. The last write is in place.
// TENSORS-LABEL: @twice(
// TENSORS: %[[EMPTY:.*]] = tensor.empty()
// TENSORS: %[[SUM:.*]] = tok_rt.exchange all_reduce by sum along [1] of [2, 4] count %c8 ins(%arg0 : {{.*}}) outs(%[[EMPTY]] :
// TENSORS: tok_rt.exchange all_reduce by max along [0] of [2, 4] count %c8 ins(%[[SUM]] : {{.*}}) outs(%[[EMPTY]] :
// BUFFERS-LABEL: @twice(
// BUFFERS: tok_rt.exchange {{.*}} ins(%arg0 : {{.*}}) outs(%[[SUM:.*]] : memref<8xf32>)
// BUFFERS: tok_rt.exchange {{.*}} ins(%[[SUM]] : {{.*}}) outs(%[[MAX:.*]] : memref<8xf32>)
// BUFFERS-NEXT: memref.dealloc %[[SUM]]
// BUFFERS-NEXT: memref.store %arg1, %[[MAX]]
// BUFFERS-NEXT: return %[[MAX]]
// CALLS-LABEL: @twice(
// CALLS-COUNT-2: llvm.call @tokirRtAllReduce(
// CALLS-NEXT: memref.dealloc
// EARLY-LABEL: @twice(
// EARLY-NOT: memref.dealloc
// EARLY: llvm.call @tokirRtAllReduce(
// EARLY-NOT: memref.dealloc
// EARLY: llvm.call @tokirRtAllReduce(
// EARLY-NEXT: memref.dealloc
func.func @twice(%x: tensor<8xf32>, %y: f32, %i: index) -> tensor<8xf32> {
  %0 = shard.all_reduce %x on @grid grid_axes = [1] : tensor<8xf32> -> tensor<8xf32>
  %1 = shard.all_reduce %0 on @grid grid_axes = [0] reduction = max : tensor<8xf32> -> tensor<8xf32>
  %2 = tensor.insert %y into %1[%i] : tensor<8xf32>
  return %2 : tensor<8xf32>
}

// The runtime knows no strides.
// BUFFERS-LABEL: @view(
// BUFFERS: %[[VIEW:.*]] = memref.subview %arg0
// BUFFERS: memref.copy %[[VIEW]], %[[PACKED:.*]] : {{.*}} to memref<3x2xi32>
// BUFFERS-NEXT: tok_rt.exchange all_gather along [0] of [2, 4] count %c6 ins(%[[PACKED]] :
// CALLS-LABEL: @view(
// CALLS: llvm.call @tokirRtAllGather(
func.func @view(%x: tensor<3x8xi32>) -> tensor<6x2xi32> {
  %0 = tensor.extract_slice %x[0, 1] [3, 2] [1, 1] : tensor<3x8xi32> to tensor<3x2xi32>
  %1 = shard.all_gather %0 on @grid grid_axes = [0] gather_axis = 0 : tensor<3x2xi32> -> tensor<6x2xi32>
  return %1 : tensor<6x2xi32>
}
