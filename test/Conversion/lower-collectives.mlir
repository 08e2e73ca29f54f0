// RUN: tokir-opt %s --tok-lower-collectives --canonicalize | FileCheck %s --implicit-check-not='= shard.'

shard.grid @grid(shape = 2x4)

// CHECK-LABEL: func.func @all_reduce(
// CHECK: %[[SUM:.*]] = memref.alloc() : memref<3x8xf32>
// CHECK: bufferization.to_buffer %arg0 read_only
// CHECK: llvm.call @tokirRtAllReduce(
// CHECK: bufferization.to_tensor %[[SUM]]
func.func @all_reduce(%x: tensor<3x8xf32>) -> tensor<3x8xf32> {
  %0 = shard.all_reduce %x on @grid grid_axes = [1] : tensor<3x8xf32> -> tensor<3x8xf32>
  return %0 : tensor<3x8xf32>
}

// CHECK-LABEL: func.func @gather_rows(
// CHECK-NOT: linalg.
// CHECK: llvm.call @tokirRtAllGather(
// CHECK-NOT: linalg.
// CHECK: return
func.func @gather_rows(%x: tensor<3x8xf32>) -> tensor<6x8xf32> {
  %0 = shard.all_gather %x on @grid grid_axes = [0] gather_axis = 0 : tensor<3x8xf32> -> tensor<6x8xf32>
  return %0 : tensor<6x8xf32>
}

// The runtime lays the ranks' blocks end to end.
// CHECK-LABEL: func.func @gather_columns(
// CHECK: llvm.call @tokirRtAllGather(
// CHECK: linalg.transpose
func.func @gather_columns(%x: tensor<3x8xf32>) -> tensor<3x16xf32> {
  %0 = shard.all_gather %x on @grid grid_axes = [0] gather_axis = 1 : tensor<3x8xf32> -> tensor<3x16xf32>
  return %0 : tensor<3x16xf32>
}

// CHECK-LABEL: func.func @scatter_columns(
// CHECK: linalg.transpose
// CHECK: llvm.call @tokirRtReduceScatter(
func.func @scatter_columns(%x: tensor<3x8xf32>) -> tensor<3x2xf32> {
  %0 = shard.reduce_scatter %x on @grid grid_axes = [1] scatter_axis = 1 : tensor<3x8xf32> -> tensor<3x2xf32>
  return %0 : tensor<3x2xf32>
}

// CHECK-LABEL: func.func @all_to_all(
// CHECK: llvm.call @tokirRtAllToAll(
func.func @all_to_all(%x: tensor<4x8xi32>) -> tensor<2x16xi32> {
  %0 = shard.all_to_all %x on @grid grid_axes = [0] split_axis = 0 concat_axis = 1
      : tensor<4x8xi32> -> tensor<2x16xi32>
  return %0 : tensor<2x16xi32>
}

// CHECK-LABEL: func.func @place(
// CHECK: llvm.call @tokirRtGetRank
func.func @place() -> index {
  %0 = shard.process_multi_index on @grid axes = [1] : index
  return %0 : index
}
