// RUN: tokir-opt %s --tok-simplify | FileCheck %s

!table   = tensor<100x8xf32>
!ids     = tensor<4x16xi32>
!padded  = tensor<4x16x8xf32>
!indices = tensor<32xi32>
!packed  = tensor<32x8xf32>

// The spare slots get an id that gives zeros, not id 0.
// CHECK-LABEL: @before_a_lookup(
// CHECK: tok.unpad %arg1, %arg2 : {{.*}} -> tensor<32xi32>
// CHECK: %[[ROWS:.*]] = tok.embedding {{.*}} {pad_id = -9223372036854775808 : i64}
// CHECK-NEXT: return %[[ROWS]]
func.func @before_a_lookup(%table: !table, %ids: !ids, %indices: !indices) -> !packed {
  %0 = tok.embedding %table, %ids : (!table, !ids) -> !padded
  %1 = tok.unpad %0, %indices : (!padded, !indices) -> !packed
  return %1 : !packed
}

// A plan's indices are in range, so the unpad's own fill will do.
// CHECK-LABEL: @planned(
// CHECK: %[[IDS:.*]] = tok.unpad %arg1, {{.*}} {fill = -1 : i32}
// CHECK-NEXT: %[[ROWS:.*]] = tok.codebook_sum %arg0, %[[IDS]]
// CHECK-NEXT: return %[[ROWS]]
func.func @planned(%table: !table, %ids: tensor<4x16x3xi32>, %mask: tensor<4x16xi1>) -> !packed {
  %plan:4 = tok.unpad_plan %mask
      : (tensor<4x16xi1>) -> (!indices, tensor<5xi32>, tensor<4xi32>, tensor<i32>)
  %0 = tok.codebook_sum %table, %ids : (!table, tensor<4x16x3xi32>) -> !padded
  %1 = tok.unpad %0, %plan#0 : (!padded, !indices) -> !packed
  return %1 : !packed
}

// exp(0) is 1, so the spare slots have to be cleared again.
// CHECK-LABEL: @before_an_elementwise_op(
// CHECK: %[[X:.*]] = tok.unpad %arg0
// CHECK: %[[EXP:.*]] = math.exp %[[X]] : tensor<32x8xf32>
// CHECK: %[[CLEARED:.*]] = linalg.generic {{.*}} ins(%[[EXP]],
// CHECK: return %[[CLEARED]]
func.func @before_an_elementwise_op(%x: !padded, %indices: !indices) -> !packed {
  %0 = math.exp %x : !padded
  %1 = tok.unpad %0, %indices : (!padded, !indices) -> !packed
  return %1 : !packed
}

// CHECK-LABEL: @zero_stays_zero(
// CHECK: %[[X:.*]] = tok.unpad %arg0
// CHECK-NEXT: %[[SQUARE:.*]] = arith.mulf %[[X]], %[[X]]
// CHECK-NEXT: return %[[SQUARE]]
func.func @zero_stays_zero(%x: !padded, %indices: !indices) -> !packed {
  %0 = arith.mulf %x, %x : !padded
  %1 = tok.unpad %0, %indices : (!padded, !indices) -> !packed
  return %1 : !packed
}

// CHECK-LABEL: @before_a_projection(
// CHECK: %[[X:.*]] = tok.unpad %arg0
// CHECK: linalg.generic {{.*}}["parallel", "parallel", "reduction"]}
// CHECK-SAME: ins(%[[X]], %arg1 : tensor<32x8xf32>, tensor<8x8xf32>)
func.func @before_a_projection(%x: !padded, %w: tensor<8x8xf32>, %indices: !indices) -> !packed {
  %zeros = arith.constant dense<0.0> : !padded
  %0 = linalg.contract
      indexing_maps = [affine_map<(b, s, n, k) -> (b, s, k)>,
                       affine_map<(b, s, n, k) -> (k, n)>,
                       affine_map<(b, s, n, k) -> (b, s, n)>]
      ins(%x, %w : !padded, tensor<8x8xf32>) outs(%zeros : !padded) -> !padded
  %1 = tok.unpad %0, %indices : (!padded, !indices) -> !packed
  return %1 : !packed
}

// CHECK-LABEL: @cancels_a_pad(
// CHECK-NOT: tok.{{(un)?}}pad
// CHECK: %[[CLEARED:.*]] = linalg.generic {{.*}} ins(%arg0,
// CHECK: return %[[CLEARED]]
func.func @cancels_a_pad(%x: !packed, %indices: !indices) -> !packed {
  %0 = tok.pad %x, %indices : (!packed, !indices) -> !padded
  %1 = tok.unpad %0, %indices : (!padded, !indices) -> !packed
  return %1 : !packed
}

// An exact plan has no spare slots.
// CHECK-LABEL: @cancels_without_a_trace(
// CHECK-NOT: linalg.generic
// CHECK: return %arg0
func.func @cancels_without_a_trace(%x: tensor<?x8xf32>, %mask: tensor<4x16xi1>) -> tensor<?x8xf32> {
  %plan:4 = tok.unpad_plan %mask
      : (tensor<4x16xi1>) -> (tensor<?xi32>, tensor<5xi32>, tensor<4xi32>, tensor<i32>)
  %0 = tok.pad %x, %plan#0 : (tensor<?x8xf32>, tensor<?xi32>) -> !padded
  %1 = tok.unpad %0, %plan#0 : (!padded, tensor<?xi32>) -> tensor<?x8xf32>
  return %1 : tensor<?x8xf32>
}

// CHECK-LABEL: @other_indices(
// CHECK-NEXT: tok.pad
// CHECK-NEXT: tok.unpad
func.func @other_indices(%x: !packed, %these: !indices, %those: !indices) -> !packed {
  %0 = tok.pad %x, %these : (!packed, !indices) -> !padded
  %1 = tok.unpad %0, %those : (!padded, !indices) -> !packed
  return %1 : !packed
}

// CHECK-LABEL: @another_reader(
// CHECK-NEXT: %[[ROWS:.*]] = tok.embedding
// CHECK-NEXT: tok.unpad %[[ROWS]]
func.func @another_reader(%table: !table, %ids: !ids, %indices: !indices) -> (!padded, !packed) {
  %0 = tok.embedding %table, %ids : (!table, !ids) -> !padded
  %1 = tok.unpad %0, %indices : (!padded, !indices) -> !packed
  return %0, %1 : !padded, !packed
}

// A spare slot would divide by zero.
// CHECK-LABEL: @integer_division(
// CHECK-NEXT: %[[RATIO:.*]] = arith.divsi
// CHECK-NEXT: tok.unpad %[[RATIO]]
func.func @integer_division(%x: !ids, %indices: !indices) -> tensor<32xi32> {
  %0 = arith.divsi %x, %x : !ids
  %1 = tok.unpad %0, %indices : (!ids, !indices) -> tensor<32xi32>
  return %1 : tensor<32xi32>
}

// Upstream's fold would make a constant that has no size.
// CHECK-LABEL: @dynamic_self_xor(
// CHECK-NOT: dense<0>
// CHECK: arith.xori {{.*}} : tensor<?xi32>
func.func @dynamic_self_xor(%x: tensor<?x?xi32>, %indices: tensor<?xi32>) -> tensor<?xi32> {
  %0 = arith.xori %x, %x : tensor<?x?xi32>
  %1 = tok.unpad %0, %indices : (tensor<?x?xi32>, tensor<?xi32>) -> tensor<?xi32>
  return %1 : tensor<?xi32>
}
