// RUN: tokir-opt %s | tokir-opt | FileCheck %s
// RUN: tokir-opt %s --mlir-print-op-generic | tokir-opt | FileCheck %s
// RUN: tokir-opt %s --emit-bytecode | tokir-opt | FileCheck %s

shard.grid @grid(shape = 2x4x3)

// CHECK-LABEL: @signatures
// CHECK-SAME: tensor<8x4xf32> {tok.donate, tok.sharding = #tok.sharding<@grid, {{\[}}[2, 0], []]>}
// CHECK-SAME: tensor<f32> {tok.sharding = #tok.sharding<@grid, []>}
// CHECK-SAME: tensor<?xf32> {tok.sharding = #tok.sharding<@grid, {{\[}}[1]], partial = [0, 2]>}
func.func private @signatures(
    tensor<8x4xf32> {tok.donate, tok.sharding = #tok.sharding<@grid, [[2, 0], []]>},
    tensor<f32> {tok.sharding = #tok.sharding<@grid, []>})
  -> (tensor<?xf32> {tok.sharding = #tok.sharding<@grid, [[1]], partial = [0, 2]>})

// CHECK-LABEL: @partitioned
// CHECK-SAME: tok.global_type = tensor<7xf32>
// CHECK-SAME: attributes {tok.partitioned}
func.func private @partitioned(
    tensor<4xf32> {tok.global_type = tensor<7xf32>, tok.sharding = #tok.sharding<@grid, [[0]]>})
  attributes {tok.partitioned}

// CHECK-LABEL: @embedding
func.func @embedding(%bytes: tensor<?x4xui8>, %table: tensor<8x4xbf16>, %id: tensor<i64>,
                     %ids: tensor<?x2xi32>, %size: index, %offset: index) {
  // CHECK: tok.embedding %arg0, %arg2 : (tensor<?x4xui8>, tensor<i64>) -> tensor<4xui8>
  %0 = tok.embedding %bytes, %id : (tensor<?x4xui8>, tensor<i64>) -> tensor<4xui8>
  // CHECK: tok.embedding %arg1, %arg3, %arg5 {pad_id = -7 : i64, vocab_size = 30 : i64} :
  %1 = tok.embedding %table, %ids, %offset {pad_id = -7, vocab_size = 30}
      : (tensor<8x4xbf16>, tensor<?x2xi32>, index) -> tensor<?x2x4xbf16>
  // CHECK: tok.codebook_sum %arg1, %arg3 {codebook_offsets = array<i64: 0, 4>, pad_id = 3 : i64, vocab_size = 7 : i64} :
  %2 = tok.codebook_sum %table, %ids {codebook_offsets = array<i64: 0, 4>, pad_id = 3, vocab_size = 7}
      : (tensor<8x4xbf16>, tensor<?x2xi32>) -> tensor<?x4xbf16>
  // CHECK: tok.codebook_sum %arg1, %arg3, %arg4, %arg5 : (tensor<8x4xbf16>, tensor<?x2xi32>, index, index) -> tensor<?x4xbf16>
  %3 = tok.codebook_sum %table, %ids, %size, %offset {pad_id = -1}
      : (tensor<8x4xbf16>, tensor<?x2xi32>, index, index) -> tensor<?x4xbf16>
  return
}

// CHECK-LABEL: @vocabulary
func.func @vocabulary(%logits: tensor<?x64xf16>, %bits: tensor<?x2xi32>, %offset: index) {
  // CHECK: tok.vocab_mask %arg0 {fill = 0xFFF0000000000000 : f64, vocab_size = 50 : i64} : (tensor<?x64xf16>) -> tensor<?x64xf16>
  %0 = tok.vocab_mask %logits {vocab_size = 50, fill = 0xFFF0000000000000 : f64}
      : (tensor<?x64xf16>) -> tensor<?x64xf16>
  // CHECK: tok.token_mask %arg0, %arg1 {fill = -1.000000e+09 : f64, other.note} :
  %1 = tok.token_mask %logits, %bits {fill = -1.0e9, other.note}
      : (tensor<?x64xf16>, tensor<?x2xi32>) -> tensor<?x64xf16>
  // CHECK: tok.topk %arg0, %arg2 {k = 70 : i64, vocab_size = 100 : i64} : (tensor<?x64xf16>, index) -> (tensor<?x70xf16>, tensor<?x70xi32>)
  %2:2 = tok.topk %logits, %offset {k = 70, vocab_size = 100}
      : (tensor<?x64xf16>, index) -> (tensor<?x70xf16>, tensor<?x70xi32>)
  return
}

// CHECK-LABEL: @routing
func.func @routing(%logits: tensor<?x16xbf16>, %bias: tensor<16xf32>) {
  // CHECK: tok.grouped_topk %arg0 {top_k = 2 : i64} : (tensor<?x16xbf16>) -> (tensor<?x2xbf16>, tensor<?x2xi32>)
  %0:2 = tok.grouped_topk %logits {top_k = 2, n_group = 1, scoring = #tok.scoring<sigmoid>}
      : (tensor<?x16xbf16>) -> (tensor<?x2xbf16>, tensor<?x2xi32>)
  // CHECK: tok.grouped_topk %arg0, %arg1 {group_score = #tok.group_score<max>, n_group = 4 : i64,
  // CHECK-SAME: renormalize = false, scale = 2.500000e+00 : f64, score_type = bf16,
  // CHECK-SAME: scoring = #tok.scoring<sqrt_softplus>, top_k = 8 : i64, topk_group = 2 : i64}
  %1:2 = tok.grouped_topk %logits, %bias
      {top_k = 8, n_group = 4, topk_group = 2, scoring = #tok.scoring<sqrt_softplus>,
       group_score = #tok.group_score<max>, renormalize = false, scale = 2.5, score_type = bf16}
      : (tensor<?x16xbf16>, tensor<16xf32>) -> (tensor<?x8xf32>, tensor<?x8xi32>)
  return
}

// CHECK-LABEL: @packing
func.func @packing(%mask: tensor<4x?xi1>, %x: tensor<4x?x3xi16>, %indices: tensor<?xi64>,
                   %totals: tensor<5xi32>, %length: index) {
  // CHECK: tok.unpad_plan %arg0 {align = 8 : i64, min_length = 16 : i64, segments = 2 : i64}
  // CHECK-SAME: -> (tensor<64xi32>, tensor<6xi32>, tensor<4xi32>, tensor<i32>)
  %0:4 = tok.unpad_plan %mask {align = 8, min_length = 16, segments = 2}
      : (tensor<4x?xi1>) -> (tensor<64xi32>, tensor<6xi32>, tensor<4xi32>, tensor<i32>)
  // CHECK: %[[PACKED:.*]] = tok.unpad %arg1, %arg2 {fill = -1 : i16} : (tensor<4x?x3xi16>, tensor<?xi64>) -> tensor<?x3xi16>
  %1 = tok.unpad %x, %indices {fill = -1 : i16} : (tensor<4x?x3xi16>, tensor<?xi64>) -> tensor<?x3xi16>
  // CHECK: tok.pad %[[PACKED]], %arg2, %arg4 : (tensor<?x3xi16>, tensor<?xi64>, index) -> tensor<4x?x3xi16>
  %2 = tok.pad %1, %indices, %length : (tensor<?x3xi16>, tensor<?xi64>, index) -> tensor<4x?x3xi16>
  // CHECK: tok.key_bias %arg0, %arg2 {fill = -1.000000e+00 : f64} : (tensor<4x?xi1>, tensor<?xi64>) -> tensor<?xf16>
  %3 = tok.key_bias %mask, %indices {fill = -1.0} : (tensor<4x?xi1>, tensor<?xi64>) -> tensor<?xf16>
  // CHECK: tok.pair_bias %arg0, %arg2, %arg3 {heads = 12 : i64} : (tensor<4x?xi1>, tensor<?xi64>, tensor<5xi32>) -> tensor<?xf32>
  %4 = tok.pair_bias %mask, %indices, %totals {heads = 12}
      : (tensor<4x?xi1>, tensor<?xi64>, tensor<5xi32>) -> tensor<?xf32>
  return
}
