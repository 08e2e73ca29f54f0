// RUN: tokir-opt %s --tok-to-linalg --canonicalize --cse | FileCheck %s --implicit-check-not='= tok.'

// The biased scores choose the groups and then the experts. The weights are the
// scores without the bias, divided by their sum.
// CHECK-LABEL: @grouped_topk(
// CHECK: %[[SCORES:.*]] = linalg.generic {{.*}} ins(%arg0 :
// CHECK: %[[KEYS:.*]] = linalg.generic {{.*}} ins(%[[SCORES]] :
// CHECK-NEXT: ^bb0(%[[SCORE:[^:]*]]:
// CHECK:   %[[EXPERT:.*]] = linalg.index 1
// CHECK:   %[[BIAS:.*]] = tensor.extract %arg1[%[[EXPERT]]]
// CHECK:   arith.addf %[[SCORE]], %[[BIAS]] :
// CHECK: %[[GROUPS:.*]] = linalg.generic {{.*}} outs(%{{.*}} : tensor<?x4xi64>)
// CHECK:   tensor.extract %[[KEYS]][
// CHECK: %[[ROUNDS:.*]] = scf.for {{.*}} -> (tensor<?x3xi64>)
// CHECK:   "reduction"]} ins(%[[GROUPS]] :
// CHECK: %[[KEPT:.*]] = tensor.extract_slice %[[ROUNDS]][0, 1]
// CHECK: %[[CANDIDATES:.*]] = linalg.generic {{.*}} ins(%[[KEYS]] :
// CHECK-DAG: %[[GROUP:.*]] = tensor.extract %[[GROUPS]][
// CHECK-DAG: %[[WORST_KEPT:.*]] = tensor.extract %[[KEPT]][%{{.*}}, %c1]
// CHECK:   arith.cmpi sge, %[[GROUP]], %[[WORST_KEPT]] :
// CHECK: %[[ROUNDS:.*]] = scf.for
// CHECK:   "reduction"]} ins(%[[CANDIDATES]] :
// CHECK: %[[BEST:.*]] = tensor.extract_slice %[[ROUNDS]][0, 1]
// CHECK: %[[IDS:.*]] = linalg.generic {{.*}} ins(%[[BEST]] :
// CHECK: %[[TOTALS:.*]] = linalg.generic {{.*}}"reduction"]} ins(%[[IDS]] :
// CHECK:   tensor.extract %[[SCORES]][
// CHECK: %[[WEIGHTS:.*]] = linalg.generic {{.*}} ins(%[[IDS]] :
// CHECK-DAG: %[[OWN:.*]] = tensor.extract %[[SCORES]][
// CHECK-DAG: %[[TOTAL:.*]] = tensor.extract %[[TOTALS]][
// CHECK-DAG: %[[DIVISOR:.*]] = arith.addf %[[TOTAL]],
// CHECK:   arith.divf %[[OWN]], %[[DIVISOR]] fastmath
// CHECK: return %[[WEIGHTS]], %[[IDS]] :
func.func @grouped_topk(%logits: tensor<?x16xbf16>, %bias: tensor<16xf32>)
    -> (tensor<?x2xf32>, tensor<?x2xi32>) {
  %0:2 = tok.grouped_topk %logits, %bias {top_k = 2, n_group = 4, topk_group = 2}
      : (tensor<?x16xbf16>, tensor<16xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return %0#0, %0#1 : tensor<?x2xf32>, tensor<?x2xi32>
}

// Only the chosen logits are scored. An id that names no expert reads expert 0, and
// weighs nothing.
// CHECK-LABEL: @route_weights(
// CHECK: %[[SCALE:.*]] = arith.constant 2.5
// CHECK: linalg.generic {{.*}} ins(%arg1 :
// CHECK-NEXT: ^bb0(%[[ID:[^:]*]]:
// CHECK: %[[TOKEN:.*]] = linalg.index 0
// CHECK: %[[SAFE:.*]] = arith.select %[[IS_LIVE:.*]], %[[ID]], %c0_i32 :
// CHECK: %[[EXPERT:.*]] = arith.index_cast %[[SAFE]] :
// CHECK: %[[LOGIT:.*]] = tensor.extract %arg0[%[[TOKEN]], %[[EXPERT]]]
// CHECK: %[[NEGATED:.*]] = arith.negf %[[LOGIT]] :
// CHECK: %[[POWER:.*]] = math.exp %[[NEGATED]] fastmath
// CHECK: %[[SUM:.*]] = arith.addf %[[POWER]], %[[ONE:.*]] :
// CHECK: %[[SCORE:.*]] = arith.divf %[[ONE]], %[[SUM]] fastmath
// CHECK: %[[TOTAL:.*]] = scf.for %[[PICK:.*]] = %c0 to %c2
// CHECK:   tensor.extract %arg1[%[[TOKEN]], %[[PICK]]]
// CHECK: %[[DIVISOR:.*]] = arith.addf %[[TOTAL]],
// CHECK: %[[SHARE:.*]] = arith.divf %[[SCORE]], %[[DIVISOR]] fastmath
// CHECK: %[[SCALED:.*]] = arith.mulf %[[SHARE]], %[[SCALE]] :
// CHECK: %[[WEIGHT:.*]] = arith.select %[[IS_LIVE]], %[[SCALED]],
// CHECK: linalg.yield %[[WEIGHT]] :
func.func @route_weights(%logits: tensor<4x8xf32>, %ids: tensor<4x2xi32>) -> tensor<4x2xf32> {
  %0 = tok.route_weights %logits, %ids {scale = 2.5} : (tensor<4x8xf32>, tensor<4x2xi32>) -> tensor<4x2xf32>
  return %0 : tensor<4x2xf32>
}

// In one op, each logit finds the weighted mean of its token's gradients, and sums
// what its own picks have above that mean.
// CHECK-LABEL: @router_gradient(
// CHECK: %[[RESULT:.*]] = linalg.generic {{.*}} ins(%arg1 :
// CHECK: %[[TOKEN:.*]] = linalg.index 0
// CHECK: %[[SUMS:.*]]:2 = scf.for
// CHECK: %[[DIVISOR:.*]] = arith.addf %[[SUMS]]#0,
// CHECK: %[[MEAN:.*]] = arith.divf %[[SUMS]]#1, %[[DIVISOR]] :
// CHECK: %[[OF_SCORE:.*]] = scf.for %[[PICK:.*]] = %c0 to %c2
// CHECK:   %[[GRAD:.*]] = tensor.extract %arg0[%[[TOKEN]], %[[PICK]]]
// CHECK:   arith.subf %[[GRAD]], %[[MEAN]] :
// CHECK: %[[OF_LOGIT:.*]] = arith.mulf %[[OF_SCORE]],
// CHECK: %[[GUARDED:.*]] = arith.select %{{.*}}, %[[OF_LOGIT]] :
// CHECK-NEXT: linalg.yield %[[GUARDED]] :
// CHECK-NEXT: }
// CHECK-NEXT: return %[[RESULT]] :
func.func @router_gradient(%grad: tensor<4x2xf32>, %logits: tensor<4x8xf32>, %ids: tensor<4x2xi32>)
    -> tensor<4x8xf32> {
  %0 = tok.grouped_topk_grad %grad, %logits, %ids {top_k = 2}
      : (tensor<4x2xf32>, tensor<4x8xf32>, tensor<4x2xi32>) -> tensor<4x8xf32>
  return %0 : tensor<4x8xf32>
}
