// RUN: tokir-opt %s --tok-to-linalg --canonicalize --cse | FileCheck %s --implicit-check-not='= tok.'

// Only the tail is written.
// CHECK-LABEL: @vocab_mask(
// CHECK: %[[MINUS_INF:.*]] = arith.constant 0xFF800000
// CHECK: %[[TAIL:.*]] = linalg.fill ins(%[[MINUS_INF]] :
// CHECK: %[[MASKED:.*]] = tensor.insert_slice %[[TAIL]] into %arg0[0, 13] [2, 3]
// CHECK: return %[[MASKED]] :
func.func @vocab_mask(%logits: tensor<2x16xf32> {tok.donate}) -> tensor<2x16xf32> {
  %0 = tok.vocab_mask %logits {vocab_size = 13} : (tensor<2x16xf32>) -> tensor<2x16xf32>
  return %0 : tensor<2x16xf32>
}

// A column's bit selects the logit itself, or -inf.
// CHECK-LABEL: @token_mask(
// CHECK: %[[MINUS_INF:.*]] = arith.constant 0xFF800000
// CHECK: linalg.generic {{.*}} ins(%arg0 :
// CHECK-NEXT: ^bb0(%[[LOGIT:[^:]*]]:
// CHECK: %[[ROW:.*]] = linalg.index 0
// CHECK-DAG: %[[HIGH:.*]] = arith.shrsi %[[COLUMN:.*]], %c5_i32 :
// CHECK-DAG: %[[LOW:.*]] = arith.andi %[[COLUMN]], %c31_i32 :
// CHECK-DAG: %[[AT:.*]] = arith.index_cast %[[HIGH]] :
// CHECK-DAG: %[[WORD:.*]] = tensor.extract %arg1[%[[ROW]], %[[AT]]]
// CHECK: %[[SHIFTED:.*]] = arith.shrsi %[[WORD]], %[[LOW]] :
// CHECK: %[[BIT:.*]] = arith.andi %[[SHIFTED]], %c1_i32 :
// CHECK: %[[IS_SET:.*]] = arith.cmpi ne, %[[BIT]], %c0_i32 :
// CHECK: %[[ALLOWED:.*]] = arith.andi %{{.*}}, %[[IS_SET]] :
// CHECK: %[[MASKED:.*]] = arith.select %[[ALLOWED]], %[[LOGIT]], %[[MINUS_INF]] :
// CHECK: linalg.yield %[[MASKED]] :
func.func @token_mask(%logits: tensor<2x40xf32>, %bits: tensor<2x1xi32>) -> tensor<2x40xf32> {
  %0 = tok.token_mask %logits, %bits : (tensor<2x40xf32>, tensor<2x1xi32>) -> tensor<2x40xf32>
  return %0 : tensor<2x40xf32>
}

// Each round takes the best candidate below the last round's. A candidate holds both
// a value and its position.
// CHECK-LABEL: @topk(
// CHECK: %[[CANDIDATES:.*]] = linalg.generic {{.*}} ins(%arg0 :
// CHECK: %[[ROUNDS:.*]] = scf.for %[[ROUND:.*]] = %c0 to %c3 {{.*}} iter_args(%[[FOUND:.*]] = %
// CHECK:   "reduction"]} ins(%[[CANDIDATES]] :
// CHECK-NEXT: ^bb0(%[[CANDIDATE:.*]]: i64, %[[BEST:.*]]: i64)
// CHECK-DAG: %[[LAST:.*]] = tensor.extract %[[FOUND]][%{{.*}}, %[[ROUND]]]
// CHECK-DAG: %[[IS_BELOW:.*]] = arith.cmpi slt, %[[CANDIDATE]], %[[LAST]] :
// CHECK-DAG: %[[BETTER:.*]] = arith.maxsi %[[BEST]], %[[CANDIDATE]] :
// CHECK:   arith.select %[[IS_BELOW]], %[[BETTER]], %[[BEST]] :
// CHECK:   %[[NEXT:.*]] = arith.addi %[[ROUND]], %c1 :
// CHECK:   tensor.insert_slice %{{.*}} into %[[FOUND]][0, %[[NEXT]]]
// CHECK: %[[WINNERS:.*]] = tensor.extract_slice %[[ROUNDS]][0, 1] [2, 3]
// CHECK-DAG: %[[VALUES:.*]] = linalg.generic {{.*}} ins(%[[WINNERS]] : {{.*}} : tensor<2x3xf16>)
// CHECK-DAG: %[[INDICES:.*]] = linalg.generic {{.*}} ins(%[[WINNERS]] : {{.*}} : tensor<2x3xi32>)
// CHECK: return %[[VALUES]], %[[INDICES]] :
func.func @topk(%x: tensor<2x?xf16>) -> (tensor<2x3xf16>, tensor<2x3xi32>) {
  %0:2 = tok.topk %x {k = 3} : (tensor<2x?xf16>) -> (tensor<2x3xf16>, tensor<2x3xi32>)
  return %0#0, %0#1 : tensor<2x3xf16>, tensor<2x3xi32>
}

// One reduction gives a row's peak and total, from which both results follow. Only the
// gradient is as large as the logits.
// CHECK-LABEL: @loss(
// CHECK-NOT: tensor.empty() : tensor<4x1000x
// CHECK: %[[SUMS:.*]]:4 = linalg.generic {{.*}} ["parallel", "reduction"]} ins(%arg0 :
// CHECK-NOT: "reduction"
// CHECK: %[[LOSS:.*]] = linalg.generic {{.*}} ["parallel"]} ins(%[[SUMS]]#0, %[[SUMS]]#1, {{.*}}, %arg1 :
// CHECK-NEXT: ^bb0(%[[PEAK:[^:]*]]: {{.*}}, %[[TARGET:[^:]*]]: i64,
// CHECK:   %[[COLUMN:.*]] = arith.index_cast %[[TARGET]] :
// CHECK:   %[[LOGIT:.*]] = tensor.extract %arg0[%{{.*}}, %[[COLUMN]]]
// CHECK:   %[[WIDE:.*]] = arith.extf %[[LOGIT]] :
// CHECK:   arith.subf %[[PEAK]], %[[WIDE]] :
// CHECK: %[[LOGSUMEXP:.*]] = linalg.generic {{.*}} ["parallel"]} ins(%[[SUMS]]#0, %[[SUMS]]#1,
// CHECK-NEXT: ^bb0(%[[PEAK:[^:]*]]: f32, %[[TOTAL:[^:]*]]: f32,
// CHECK:   %[[LOG:.*]] = math.log %[[TOTAL]] :
// CHECK:   arith.addf %[[PEAK]], %[[LOG]] :
// CHECK-NOT: "reduction"
// CHECK: tensor.empty() : tensor<4x1000xf16>
// CHECK-NEXT: %[[RESULT:.*]] = linalg.generic {{.*}} ins(%[[LOSS]], %arg0, %arg1, %[[LOGSUMEXP]] :
// CHECK-NEXT: ^bb0(%[[GRAD:[^:]*]]:
// CHECK:   %[[SHARE:.*]] = math.exp
// CHECK:   %[[LESS_ONE:.*]] = arith.subf %[[SHARE]],
// CHECK:   %[[SLOPE:.*]] = arith.select %{{.*}}, %[[LESS_ONE]], %[[SHARE]] :
// CHECK:   arith.mulf %[[SLOPE]], %[[GRAD]] :
// CHECK-NOT: tensor.empty
// CHECK: return %[[RESULT]] :
func.func @loss(%logits: tensor<4x1000xf16>, %targets: tensor<4xi64>) -> tensor<4x1000xf16> {
  %loss, %logsumexp = tok.cross_entropy %logits, %targets
      : (tensor<4x1000xf16>, tensor<4xi64>) -> (tensor<4xf32>, tensor<4xf32>)
  %0 = tok.cross_entropy_grad %loss, %logits, %targets, %logsumexp
      : (tensor<4xf32>, tensor<4x1000xf16>, tensor<4xi64>, tensor<4xf32>) -> tensor<4x1000xf16>
  return %0 : tensor<4x1000xf16>
}

// A log-probability is the id's logit, less the row's peak and the log of its total.
// CHECK-LABEL: @log_probs(
// CHECK: %[[SUMS:.*]]:4 = linalg.generic {{.*}}"reduction"]} ins(%arg0 :
// CHECK: %[[RESULT:.*]] = linalg.generic {{.*}} ins(%[[SUMS]]#0, %[[SUMS]]#1, {{.*}}, %arg1 :
// CHECK-NEXT: ^bb0(%[[PEAK:[^:]*]]: f32, %[[TOTAL:[^:]*]]: f32, {{.*}}, %[[ID:[^:]*]]: i32,
// CHECK: %[[ROW:.*]] = linalg.index 0
// CHECK: %[[COLUMN:.*]] = arith.index_cast %[[ID]] :
// CHECK: scf.if
// CHECK-NEXT: %[[LOGIT:.*]] = tensor.extract %arg0[%[[ROW]], %[[COLUMN]]]
// CHECK-DAG: %[[GAP:.*]] = arith.subf %[[LOGIT]], %[[PEAK]] :
// CHECK-DAG: %[[LOG:.*]] = math.log %[[TOTAL]] :
// CHECK: arith.subf %[[GAP]], %[[LOG]] :
// CHECK: return %[[RESULT]] :
func.func @log_probs(%logits: tensor<2x40xf32>, %ids: tensor<2x1xi32>) -> tensor<2x1xf32> {
  %0:3 = tok.log_probs %logits, %ids
      : (tensor<2x40xf32>, tensor<2x1xi32>) -> (tensor<2x1xf32>, tensor<2xf32>, tensor<2xf32>)
  return %0#0 : tensor<2x1xf32>
}

!rows = tensor<2xf32>

// The ids' gradients are summed once for each row. A column gets its probability's
// share of the row's gradient, plus the gradients of the ids that name it.
// CHECK-LABEL: @log_probs_grad(
// CHECK: %[[LISTED:.*]]:2 = linalg.generic {{.*}}"reduction"]} ins(%arg4 :
// CHECK:   tensor.extract %arg0[
// CHECK: linalg.generic {{.*}} ins(%[[LISTED]]#0, %[[LISTED]]#1, %arg3 :
// CHECK-NEXT: ^bb0(%[[SUM:[^:]*]]:
// CHECK-DAG: %[[ROW:.*]] = linalg.index 0
// CHECK-DAG: %[[COLUMN:.*]] = linalg.index 1
// CHECK-DAG: %[[OF_LOGSUMEXP:.*]] = tensor.extract %arg1[%[[ROW]]]
// CHECK-DAG: %[[OF_ENTROPY:.*]] = tensor.extract %arg2[%[[ROW]]]
// CHECK-DAG: %[[ENTROPY:.*]] = tensor.extract %arg6[%[[ROW]]]
// CHECK-DAG: %[[REST:.*]] = arith.subf %[[OF_LOGSUMEXP]], %[[SUM]] :
// CHECK-DAG: %[[PRODUCT:.*]] = arith.mulf %[[OF_ENTROPY]], %[[ENTROPY]] :
// CHECK: %[[OF_ROW:.*]] = arith.subf %[[REST]], %[[PRODUCT]] :
// CHECK: %[[OWN:.*]] = scf.for %[[ENTRY:.*]] = %c0 to %c3
// CHECK-DAG: %[[ID:.*]] = tensor.extract %arg4[%[[ROW]], %[[ENTRY]]]
// CHECK-DAG: %[[NAMED:.*]] = arith.index_cast %[[ID]] :
// CHECK-DAG: %[[IS_OWN:.*]] = arith.cmpi eq, %[[NAMED]], %[[COLUMN]] :
// CHECK-DAG: %[[GRAD:.*]] = tensor.extract %arg0[%[[ROW]], %[[ENTRY]]]
// CHECK:   arith.select %[[IS_OWN]], %[[GRAD]],
// CHECK-DAG: %[[PROBABILITY:.*]] = math.exp
// CHECK-DAG: %[[FACTOR:.*]] = arith.subf %[[OF_ROW]],
// CHECK: %[[SPREAD:.*]] = arith.mulf %[[PROBABILITY]], %[[FACTOR]] :
// CHECK: arith.addf %[[SPREAD]], %[[OWN]] :
func.func @log_probs_grad(%grad: tensor<2x3xf32>, %grad_logsumexp: !rows, %grad_entropy: !rows,
                          %logits: tensor<2x40xf32>, %ids: tensor<2x3xi32>,
                          %logsumexp: !rows, %entropy: !rows, %remainder: !rows) -> tensor<2x40xf32> {
  %0 = tok.log_probs_grad %grad, %grad_logsumexp, %grad_entropy, %logits, %ids, %logsumexp, %entropy, %remainder
      : (tensor<2x3xf32>, !rows, !rows, tensor<2x40xf32>, tensor<2x3xi32>, !rows, !rows, !rows) -> tensor<2x40xf32>
  return %0 : tensor<2x40xf32>
}
