// Upstream's verifier accepts these ops, on which its own patterns would crash.
// RUN: tokir-opt %s --split-input-file --verify-diagnostics --tok-shard --tok-fuse --tok-guard | FileCheck %s

// CHECK-LABEL: @output_shape_disagrees(
// CHECK: tensor.empty({{.*}}) : tensor<?x0xf32>
func.func @output_shape_disagrees(%x: tensor<?xf32>, %n: index) -> tensor<?x0xf32> {
  %0 = tensor.expand_shape %x [[0, 1]] output_shape [%n, 4] : tensor<?xf32> into tensor<?x0xf32>
  return %0 : tensor<?x0xf32>
}

// -----

// CHECK-LABEL: @missing_dimension(
// CHECK: cf.assert %false, "'tensor.dim' op expects a dimension below the rank"
func.func @missing_dimension(%x: tensor<?xf32>) -> index {
  %before = arith.constant -1 : index
  %0 = math.exp %x : tensor<?xf32>
  %1 = tensor.dim %0, %before : tensor<?xf32>
  return %1 : index
}

// -----

// CHECK-LABEL: @missing_group_member(
// CHECK: cf.assert %false, "'tensor.expand_shape' op expects groups of dimensions that exist"
shard.grid @grid(shape = 2)
func.func @missing_group_member(%x: tensor<8xf32> {tok.sharding = #tok.sharding<@grid, [[]]>}) -> tensor<4x2xf32> {
  %0 = tensor.expand_shape %x [[4294967296, 1]] output_shape [4, 2] : tensor<8xf32> into tensor<4x2xf32>
  return %0 : tensor<4x2xf32>
}

// -----

func.func @integer_softmax(%x: tensor<4xi8>) -> tensor<4xi8> {
  // expected-error @below {{expects operands of one float type}}
  %0 = linalg.softmax dimension(0) ins(%x : tensor<4xi8>) outs(%x : tensor<4xi8>) -> tensor<4xi8>
  return %0 : tensor<4xi8>
}
