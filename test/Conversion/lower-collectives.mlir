// RUN: tokir-opt %s --tok-lower-collectives --canonicalize | FileCheck %s --implicit-check-not='= shard.'

shard.grid @grid(shape = 2x4)

// The runtime gets the input's address, then the output's, the count and TokirTypeF32.
// CHECK-LABEL: func.func @all_reduce(
// CHECK: %[[F32:.*]] = llvm.mlir.constant(13 : i64)
// CHECK-DAG: %[[SUM:.*]] = memref.alloc() : memref<3x8xf32>
// CHECK-DAG: %[[X:.*]] = bufferization.to_buffer %arg0 read_only
// CHECK-DAG: %[[X_ADDRESS:.*]] = memref.extract_aligned_pointer_as_index %[[X]] :
// CHECK-DAG: %[[X_BITS:.*]] = arith.index_cast %[[X_ADDRESS]] :
// CHECK-DAG: %[[INPUT:.*]] = llvm.inttoptr %[[X_BITS]] :
// CHECK-DAG: %[[SUM_ADDRESS:.*]] = memref.extract_aligned_pointer_as_index %[[SUM]] :
// CHECK-DAG: %[[SUM_BITS:.*]] = arith.index_cast %[[SUM_ADDRESS]] :
// CHECK-DAG: %[[OUTPUT:.*]] = llvm.inttoptr %[[SUM_BITS]] :
// CHECK: llvm.call @tokirRtAllReduce(%{{[0-9]+}}, %[[INPUT]], %[[OUTPUT]], %c24_i64, %[[F32]],
// CHECK: %[[RESULT:.*]] = bufferization.to_tensor %[[SUM]] restrict
// CHECK: return %[[RESULT]] :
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
// CHECK: %[[BUFFER:.*]] = memref.alloc() : memref<2x3x8xf32>
// CHECK: llvm.call @tokirRtAllGather(
// CHECK: %[[BLOCKS:.*]] = bufferization.to_tensor %[[BUFFER]] restrict
// CHECK: %[[ROWS:.*]] = linalg.transpose ins(%[[BLOCKS]] : {{.*}} permutation = [1, 0, 2]
// CHECK: %[[RESULT:.*]] = tensor.collapse_shape %[[ROWS]] {{.*}} into tensor<3x16xf32>
// CHECK: return %[[RESULT]] :
func.func @gather_columns(%x: tensor<3x8xf32>) -> tensor<3x16xf32> {
  %0 = shard.all_gather %x on @grid grid_axes = [0] gather_axis = 1 : tensor<3x8xf32> -> tensor<3x16xf32>
  return %0 : tensor<3x16xf32>
}

// CHECK-LABEL: func.func @scatter_columns(
// CHECK: %[[CUT:.*]] = tensor.expand_shape %arg0 {{.*}} into tensor<3x4x2xf32>
// CHECK: %[[BLOCKS:.*]] = linalg.transpose ins(%[[CUT]] : {{.*}} permutation = [1, 0, 2]
// CHECK: bufferization.to_buffer %[[BLOCKS]] read_only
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
