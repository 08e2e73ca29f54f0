// RUN: tokir-opt %s --tok-simplify | FileCheck %s

!logits = tensor<2x64xf32>
!values = tensor<2x4xf32>
!ids    = tensor<2x4xi32>

// CHECK-LABEL: @mask_becomes_vocab_size(
// CHECK-NEXT: tok.topk %arg0 {k = 4 : i64, vocab_size = 50 : i64}
func.func @mask_becomes_vocab_size(%x: !logits) -> !ids {
  %0 = tok.vocab_mask %x {vocab_size = 50} : (!logits) -> !logits
  %1:2 = tok.topk %0 {k = 4} : (!logits) -> (!values, !ids)
  return %1#1 : !ids
}

// CHECK-LABEL: @past_a_token_mask(
// CHECK-NEXT: %[[ALLOWED:.*]] = tok.token_mask %arg0
// CHECK-NEXT: tok.topk %[[ALLOWED]] {k = 4 : i64, vocab_size = 50 : i64}
func.func @past_a_token_mask(%x: !logits, %bits: tensor<2x2xi32>) -> !ids {
  %0 = tok.vocab_mask %x {vocab_size = 50} : (!logits) -> !logits
  %1 = tok.token_mask %0, %bits : (!logits, tensor<2x2xi32>) -> !logits
  %2:2 = tok.topk %1 {k = 4} : (!logits) -> (!values, !ids)
  return %2#1 : !ids
}

// CHECK-LABEL: @masked_columns_are_never_read(
// CHECK-NEXT: tok.topk %arg0 {k = 4 : i64, vocab_size = 40 : i64}
func.func @masked_columns_are_never_read(%x: !logits) -> !ids {
  %0 = tok.vocab_mask %x {vocab_size = 50, fill = 7.0} : (!logits) -> !logits
  %1:2 = tok.topk %0 {k = 4, vocab_size = 40} : (!logits) -> (!values, !ids)
  return %1#1 : !ids
}

// CHECK-LABEL: @another_reader_keeps_the_mask(
// CHECK-NEXT: tok.vocab_mask
// CHECK-NEXT: tok.topk %arg0
func.func @another_reader_keeps_the_mask(%x: !logits) -> (!logits, !ids) {
  %0 = tok.vocab_mask %x {vocab_size = 50} : (!logits) -> !logits
  %1:2 = tok.topk %0 {k = 4} : (!logits) -> (!values, !ids)
  return %0, %1#1 : !logits, !ids
}

// CHECK-LABEL: @a_finite_fill_could_win(
// CHECK-NEXT: %[[MASKED:.*]] = tok.vocab_mask
// CHECK-NEXT: tok.topk %[[MASKED]] {k = 4 : i64}
func.func @a_finite_fill_could_win(%x: !logits) -> !ids {
  %0 = tok.vocab_mask %x {vocab_size = 50, fill = -1.0e4} : (!logits) -> !logits
  %1:2 = tok.topk %0 {k = 4} : (!logits) -> (!values, !ids)
  return %1#1 : !ids
}

// CHECK-LABEL: @too_few_columns_remain(
// CHECK-NEXT: %[[MASKED:.*]] = tok.vocab_mask
// CHECK-NEXT: tok.topk %[[MASKED]] {k = 4 : i64}
func.func @too_few_columns_remain(%x: !logits) -> !ids {
  %0 = tok.vocab_mask %x {vocab_size = 3} : (!logits) -> !logits
  %1:2 = tok.topk %0 {k = 4} : (!logits) -> (!values, !ids)
  return %1#1 : !ids
}
