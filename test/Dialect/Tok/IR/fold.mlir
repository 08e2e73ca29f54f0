// RUN: tokir-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @only_pads
// CHECK-DAG: %[[ROWS:.*]] = arith.constant dense<0.000000e+00> : tensor<2x3x4xf32>
// CHECK-DAG: %[[SUMS:.*]] = arith.constant dense<0.000000e+00> : tensor<2x4xf32>
// CHECK: return %[[ROWS]], %[[SUMS]]
func.func @only_pads(%table: tensor<8x4xf32>) -> (tensor<2x3x4xf32>, tensor<2x4xf32>) {
  %ids = arith.constant dense<-1> : tensor<2x3xi32>
  %rows = tok.embedding %table, %ids {pad_id = -1} : (tensor<8x4xf32>, tensor<2x3xi32>) -> tensor<2x3x4xf32>
  %sums = tok.codebook_sum %table, %ids : (tensor<8x4xf32>, tensor<2x3xi32>) -> tensor<2x4xf32>
  return %rows, %sums : tensor<2x3x4xf32>, tensor<2x4xf32>
}

// The id is no pad, the shape is unknown, or arith has no such constant.
// CHECK-LABEL: @lookups_that_stay
// CHECK-COUNT-4: tok.embedding
func.func @lookups_that_stay(%table: tensor<8x4xf32>, %open: tensor<8x?xf32>, %bytes: tensor<8x4xui8>)
    -> (tensor<4xf32>, tensor<4xf32>, tensor<?xf32>, tensor<4xui8>) {
  %id = arith.constant dense<-1> : tensor<i32>
  %0 = tok.embedding %table, %id : (tensor<8x4xf32>, tensor<i32>) -> tensor<4xf32>
  %1 = tok.embedding %table, %id {pad_id = 4294967295} : (tensor<8x4xf32>, tensor<i32>) -> tensor<4xf32>
  %2 = tok.embedding %open, %id {pad_id = -1} : (tensor<8x?xf32>, tensor<i32>) -> tensor<?xf32>
  %3 = tok.embedding %bytes, %id {pad_id = -1} : (tensor<8x4xui8>, tensor<i32>) -> tensor<4xui8>
  return %0, %1, %2, %3 : tensor<4xf32>, tensor<4xf32>, tensor<?xf32>, tensor<4xui8>
}

// CHECK-LABEL: @default_vocabulary_size
func.func @default_vocabulary_size(%x: tensor<8x4xf32>, %ids: tensor<2xi32>, %offset: index)
    -> (tensor<2x4xf32>, tensor<4xf32>, tensor<8x1xi32>, tensor<2x4xf32>, tensor<2x4xf32>) {
  // CHECK: tok.embedding %arg0, %arg1 :
  %0 = tok.embedding %x, %ids {vocab_size = 8} : (tensor<8x4xf32>, tensor<2xi32>) -> tensor<2x4xf32>
  // CHECK: tok.codebook_sum %arg0, %arg1 :
  %1 = tok.codebook_sum %x, %ids {vocab_size = 8} : (tensor<8x4xf32>, tensor<2xi32>) -> tensor<4xf32>
  // CHECK: tok.topk %arg0 {k = 1 : i64} :
  %2:2 = tok.topk %x {k = 1, vocab_size = 4} : (tensor<8x4xf32>) -> (tensor<8x1xf32>, tensor<8x1xi32>)
  // CHECK: tok.embedding %arg0, %arg1 {vocab_size = 7 : i64}
  %3 = tok.embedding %x, %ids {vocab_size = 7} : (tensor<8x4xf32>, tensor<2xi32>) -> tensor<2x4xf32>
  // CHECK: tok.embedding %arg0, %arg1, %arg2 {vocab_size = 8 : i64}
  %4 = tok.embedding %x, %ids, %offset {vocab_size = 8} : (tensor<8x4xf32>, tensor<2xi32>, index) -> tensor<2x4xf32>
  return %0, %1, %2#1, %3, %4 : tensor<2x4xf32>, tensor<4xf32>, tensor<8x1xi32>, tensor<2x4xf32>, tensor<2x4xf32>
}

// CHECK-LABEL: @nothing_to_mask
// CHECK-NEXT: return %arg0, %arg0
func.func @nothing_to_mask(%logits: tensor<33xf32>) -> (tensor<33xf32>, tensor<33xf32>) {
  %all = arith.constant dense<-1> : tensor<2xi32>
  %0 = tok.vocab_mask %logits {vocab_size = 33} : (tensor<33xf32>) -> tensor<33xf32>
  %1 = tok.token_mask %logits, %all : (tensor<33xf32>, tensor<2xi32>) -> tensor<33xf32>
  return %0, %1 : tensor<33xf32>, tensor<33xf32>
}

// Each of these may mask the last column.
// CHECK-LABEL: @masks_that_stay
// CHECK-COUNT-2: tok.vocab_mask
// CHECK-COUNT-2: tok.token_mask
func.func @masks_that_stay(%logits: tensor<33xf32>, %offset: index) -> tensor<33xf32> {
  %one_word = arith.constant dense<-1> : tensor<1xi32>
  %all = arith.constant dense<-1> : tensor<2xi32>
  %0 = tok.vocab_mask %logits {vocab_size = 32} : (tensor<33xf32>) -> tensor<33xf32>
  %1 = tok.vocab_mask %0, %offset {vocab_size = 33, fill = 0.0} : (tensor<33xf32>, index) -> tensor<33xf32>
  %2 = tok.token_mask %1, %one_word : (tensor<33xf32>, tensor<1xi32>) -> tensor<33xf32>
  %3 = tok.token_mask %2, %all {vocab_size = 32} : (tensor<33xf32>, tensor<2xi32>) -> tensor<33xf32>
  return %3 : tensor<33xf32>
}

// CHECK-LABEL: @repeated_masks
// CHECK-NEXT: %[[A:.*]] = tok.vocab_mask %arg0 {vocab_size = 6 : i64}
// CHECK-NEXT: %[[B:.*]] = tok.vocab_mask %[[A]] {fill = 0.000000e+00 : f64, vocab_size = 6 : i64}
// CHECK-NEXT: %[[C:.*]] = tok.token_mask %[[B]], %arg1
// CHECK-NEXT: %[[D:.*]] = tok.token_mask %[[C]], %arg2
// CHECK-NEXT: return %[[D]]
func.func @repeated_masks(%logits: tensor<8xf32>, %bits: tensor<1xi32>, %others: tensor<1xi32>) -> tensor<8xf32> {
  %0 = tok.vocab_mask %logits {vocab_size = 6} : (tensor<8xf32>) -> tensor<8xf32>
  %1 = tok.vocab_mask %0 {vocab_size = 6} : (tensor<8xf32>) -> tensor<8xf32>
  %2 = tok.vocab_mask %1 {vocab_size = 6, fill = 0.0} : (tensor<8xf32>) -> tensor<8xf32>
  %3 = tok.token_mask %2, %bits : (tensor<8xf32>, tensor<1xi32>) -> tensor<8xf32>
  %4 = tok.token_mask %3, %bits : (tensor<8xf32>, tensor<1xi32>) -> tensor<8xf32>
  %5 = tok.token_mask %4, %others : (tensor<8xf32>, tensor<1xi32>) -> tensor<8xf32>
  return %5 : tensor<8xf32>
}

// CHECK-LABEL: @zero_bias
func.func @zero_bias(%logits: tensor<4xf32>) -> (tensor<2xi32>, tensor<2xi32>) {
  %zeros = arith.constant dense<0.0> : tensor<4xf32>
  %some = arith.constant dense<[0.0, 0.0, 0.0, 1.0]> : tensor<4xf32>
  // CHECK: tok.grouped_topk %arg0 {top_k
  %0:2 = tok.grouped_topk %logits, %zeros {top_k = 2} : (tensor<4xf32>, tensor<4xf32>) -> (tensor<2xf32>, tensor<2xi32>)
  // CHECK: tok.grouped_topk %arg0, %{{.*}} {top_k
  %1:2 = tok.grouped_topk %logits, %some {top_k = 2} : (tensor<4xf32>, tensor<4xf32>) -> (tensor<2xf32>, tensor<2xi32>)
  return %0#1, %1#1 : tensor<2xi32>, tensor<2xi32>
}

// CHECK-LABEL: @only_spare_slots
// CHECK-DAG: %[[FILL:.*]] = arith.constant dense<7> : tensor<4xi8>
// CHECK-DAG: %[[ZEROS:.*]] = arith.constant dense<0> : tensor<2x3xi8>
// CHECK: return %[[FILL]], %[[ZEROS]]
func.func @only_spare_slots(%x: tensor<2x3xi8>, %packed: tensor<4xi8>) -> (tensor<4xi8>, tensor<2x3xi8>) {
  %spare = arith.constant dense<-1> : tensor<4xi64>
  %0 = tok.unpad %x, %spare {fill = 7} : (tensor<2x3xi8>, tensor<4xi64>) -> tensor<4xi8>
  %1 = tok.pad %packed, %spare : (tensor<4xi8>, tensor<4xi64>) -> tensor<2x3xi8>
  return %0, %1 : tensor<4xi8>, tensor<2x3xi8>
}

// CHECK-LABEL: @one_real_slot
// CHECK: tok.unpad
// CHECK: tok.pad
func.func @one_real_slot(%x: tensor<2x3xi8>) -> tensor<2x3xi8> {
  %indices = arith.constant dense<[-1, 0]> : tensor<2xi64>
  %0 = tok.unpad %x, %indices : (tensor<2x3xi8>, tensor<2xi64>) -> tensor<2xi8>
  %1 = tok.pad %0, %indices : (tensor<2xi8>, tensor<2xi64>) -> tensor<2x3xi8>
  return %1 : tensor<2x3xi8>
}

// CHECK-LABEL: @unused
// CHECK-NEXT: return
func.func @unused(%mask: tensor<2x3xi1>) {
  %0:4 = tok.unpad_plan %mask : (tensor<2x3xi1>) -> (tensor<?xi32>, tensor<3xi32>, tensor<2xi32>, tensor<i32>)
  %1 = tok.key_bias %mask, %0#0 : (tensor<2x3xi1>, tensor<?xi32>) -> tensor<?xf32>
  return
}
