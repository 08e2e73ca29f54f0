// RUN: tokir-opt %s --tok-shard | FileCheck %s --implicit-check-not=shard.all_ --implicit-check-not=shard.reduce_

// A partial sum is finished once, where it is smallest.

shard.grid @g(shape = 4)

#rows  = #tok.sharding<@g, [[0], []]>
#whole = #tok.sharding<@g, [[], []]>
#owed  = #tok.sharding<@g, [[], []], partial = [0]>
!table = tensor<100x64xf32>
!ids   = tensor<32xi32>
!out   = tensor<32x64xf32>

// CHECK-LABEL: @three_tables(
// CHECK-COUNT-3: tok.embedding
// CHECK: %[[SUM:.*]] = arith.subf
// CHECK: shard.all_reduce %[[SUM]]
func.func @three_tables(%a: !table {tok.sharding = #rows}, %b: !table {tok.sharding = #rows},
                        %c: !table {tok.sharding = #rows}, %ids: !ids) -> !out {
  %0 = tok.embedding %a, %ids : (!table, !ids) -> !out
  %1 = tok.embedding %b, %ids : (!table, !ids) -> !out
  %2 = tok.embedding %c, %ids : (!table, !ids) -> !out
  %3 = arith.addf %0, %1 : !out
  %4 = arith.subf %3, %2 : !out
  return %4 : !out
}

// CHECK-LABEL: @two_tables_to_a_split_result(
// CHECK: %[[SUM:.*]] = arith.addf
// CHECK: shard.reduce_scatter %[[SUM]] {{.*}} -> tensor<8x64xf32>
func.func @two_tables_to_a_split_result(
    %a: !table {tok.sharding = #rows}, %b: !table {tok.sharding = #rows}, %ids: !ids)
    -> (!out {tok.sharding = #rows}) {
  %0 = tok.embedding %a, %ids : (!table, !ids) -> !out
  %1 = tok.embedding %b, %ids : (!table, !ids) -> !out
  %2 = arith.addf %0, %1 : !out
  return %2 : !out
}

// CHECK-LABEL: @after_a_slice(
// CHECK: shard.all_reduce {{.*}} -> tensor<64xf32>
func.func @after_a_slice(%table: !table {tok.sharding = #rows}, %ids: !ids)
    -> tensor<64xf32> {
  %0 = tok.embedding %table, %ids : (!table, !ids) -> !out
  %1 = tensor.extract_slice %0[31, 0] [1, 64] [1, 1] : !out to tensor<64xf32>
  return %1 : tensor<64xf32>
}

// CHECK-LABEL: @before_a_widening(
// CHECK: shard.all_reduce {{.*}} -> tensor<32x64xbf16>
// CHECK: arith.extf
func.func @before_a_widening(%x: tensor<32x64xbf16> {tok.sharding = #owed}) -> !out {
  %0 = arith.extf %x : tensor<32x64xbf16> to !out
  return %0 : !out
}

// It would be cheaper afterwards, but rounding is not linear.
// CHECK-LABEL: @before_a_narrowing(
// CHECK: shard.all_reduce {{.*}} -> tensor<32x64xf32>
// CHECK: arith.truncf
func.func @before_a_narrowing(%x: !out {tok.sharding = #owed}) -> tensor<32x64xbf16> {
  %0 = arith.truncf %x : !out to tensor<32x64xbf16>
  return %0 : tensor<32x64xbf16>
}

// CHECK-LABEL: @through_a_finite_factor(
func.func @through_a_finite_factor(%x: !out {tok.sharding = #owed})
    -> (!out {tok.sharding = #owed}) {
  %scale = arith.constant dense<8.0> : !out
  %0 = arith.mulf %x, %scale : !out
  return %0 : !out
}

// The factor could be infinite, and some terms are zero.
// CHECK-LABEL: @not_through_an_unknown_factor(
// CHECK: shard.all_reduce %arg0
// CHECK: arith.mulf
func.func @not_through_an_unknown_factor(%x: !out {tok.sharding = #owed}, %scale: !out)
    -> (!out {tok.sharding = #owed}) {
  %0 = arith.mulf %x, %scale : !out
  return %0 : !out
}

// CHECK-LABEL: @a_whole_addend_counts_once(
// CHECK: %[[IS_FIRST:.*]] = arith.cmpi eq
// CHECK: %[[ONCE:.*]] = linalg.generic {{.*}} ins(%arg1 :
// CHECK: arith.select %[[IS_FIRST]]
// CHECK: arith.addf %arg0, %[[ONCE]]
func.func @a_whole_addend_counts_once(
    %x: !out {tok.sharding = #owed}, %y: !out {tok.sharding = #whole})
    -> (!out {tok.sharding = #owed}) {
  %0 = arith.addf %x, %y : !out
  return %0 : !out
}

// CHECK-LABEL: @once_for_two_users(
// CHECK: shard.all_reduce
func.func @once_for_two_users(%x: !out {tok.sharding = #owed}) -> (!out, !out) {
  %0 = arith.negf %x : !out
  %1 = math.exp %x : !out
  return %0, %1 : !out, !out
}

// CHECK-LABEL: @after_a_loop(
// CHECK: %[[SUM:.*]] = scf.for
// CHECK: scf.yield
// CHECK: shard.all_reduce %[[SUM]]
func.func @after_a_loop(%table: !table {tok.sharding = #rows}, %ids: !ids, %n: index)
    -> !out {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zeros = arith.constant dense<0.0> : !out
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%total = %zeros) -> !out {
    %0 = tok.embedding %table, %ids : (!table, !ids) -> !out
    %1 = arith.addf %total, %0 : !out
    scf.yield %1 : !out
  }
  return %sum : !out
}

// CHECK-LABEL: @look_up(
// CHECK-LABEL: @after_the_calls(
// CHECK: %[[SUM:.*]] = arith.addf
// CHECK: shard.all_reduce %[[SUM]]
func.func private @look_up(%table: !table, %ids: !ids) -> !out {
  %0 = tok.embedding %table, %ids : (!table, !ids) -> !out
  return %0 : !out
}
func.func @after_the_calls(%table: !table {tok.sharding = #rows}, %a: !ids, %b: !ids)
    -> !out {
  %0 = call @look_up(%table, %a) : (!table, !ids) -> !out
  %1 = call @look_up(%table, %b) : (!table, !ids) -> !out
  %2 = arith.addf %0, %1 : !out
  return %2 : !out
}
