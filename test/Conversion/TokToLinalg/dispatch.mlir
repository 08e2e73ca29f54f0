// RUN: tokir-opt %s --tok-to-linalg --canonicalize --cse | FileCheck %s --implicit-check-not='= tok.'

// One loop counts, one adds up the aligned counts, and one places the choices.
// CHECK-LABEL: @plan(
// CHECK: %[[COUNTS:.*]] = scf.for
// CHECK: %[[OFFSETS:.*]] = scf.for
// CHECK:   tensor.extract %[[COUNTS]]
// CHECK: %[[PLACED:.*]]:3 = scf.for {{.*}} = %[[OFFSETS]])
// CHECK: return %[[PLACED]]#0, %[[PLACED]]#1, %[[OFFSETS]], %[[COUNTS]]
func.func @plan(%ids: tensor<3x2xi32>)
    -> (tensor<9xi32>, tensor<3x2xi32>, tensor<4xi32>, tensor<3xi32>) {
  %0:4 = tok.dispatch_plan %ids {num_experts = 3, align = 2} : (tensor<3x2xi32>)
      -> (tensor<9xi32>, tensor<3x2xi32>, tensor<4xi32>, tensor<3xi32>)
  return %0#0, %0#1, %0#2, %0#3
      : tensor<9xi32>, tensor<3x2xi32>, tensor<4xi32>, tensor<3xi32>
}

// Neither the row nor the weight of a slot of -1 reaches the sum.
// CHECK-LABEL: @combine(
// CHECK-SAME: %[[ROWS:[a-z0-9_]+]]: tensor<?x8xbf16>, %{{[a-z0-9_]+}}: tensor<?x1xi32>, %[[WEIGHTS:[a-z0-9_]+]]:
// CHECK: %[[ROW:.*]] = scf.if %[[LIVE:.*]] -> (bf16)
// CHECK-NEXT: tensor.extract %[[ROWS]]
// CHECK-DAG: %[[GIVEN:.*]] = tensor.extract %[[WEIGHTS]]
// CHECK-DAG: %[[WEIGHT:.*]] = arith.select %[[LIVE]], %[[GIVEN]]
// CHECK-DAG: %[[WIDE:.*]] = arith.extf %[[ROW]]
// CHECK: arith.mulf %[[WIDE]], %[[WEIGHT]] : f32
func.func @combine(%rows: tensor<?x8xbf16>, %slots: tensor<?x1xi32>,
                   %weights: tensor<?x1xf32>) -> tensor<?x8xbf16> {
  %0 = tok.combine %rows, %slots, %weights
      : (tensor<?x8xbf16>, tensor<?x1xi32>, tensor<?x1xf32>) -> tensor<?x8xbf16>
  return %0 : tensor<?x8xbf16>
}

// A row sums the weighted gradients of the choices that took it, which a sort has
// brought together. A weight's gradient is the dot product of its token's and its row.
// CHECK-LABEL: @combine_grad(
// CHECK-SAME: %[[GRAD:.*]]: tensor<4x64xf32>, %[[ROWS:.*]]: tensor<8x64xf32>,
// CHECK-SAME: %[[SLOTS:.*]]: tensor<4x2xi32>, %[[WEIGHTS:.*]]: tensor<4x2xf32>)
// CHECK: %[[SORTED:.*]]:2 = scf.for
// CHECK: %[[OF_ROWS:.*]] = linalg.generic {{.*}} outs(%{{.*}} : tensor<8x64xf32>)
// CHECK:   %[[COLUMN:.*]] = linalg.index 1
// CHECK:   %[[ENTRY:.*]] = tensor.extract %[[SORTED]]#0[
// CHECK:   %[[CHOICE:.*]] = arith.index_cast %[[ENTRY]] :
// CHECK-DAG: %[[TOKEN:.*]] = arith.divui %[[CHOICE]], %c2 :
// CHECK-DAG: %[[PICK:.*]] = arith.remui %[[CHOICE]], %c2 :
// CHECK-DAG: %[[INCOMING:.*]] = tensor.extract %[[GRAD]][%[[TOKEN]], %[[COLUMN]]]
// CHECK-DAG: %[[WEIGHT:.*]] = tensor.extract %[[WEIGHTS]][%[[TOKEN]], %[[PICK]]]
// CHECK:   arith.mulf %[[INCOMING]], %[[WEIGHT]] :
// CHECK: %[[OF_WEIGHTS:.*]] = linalg.generic {{.*}} ins(%[[SLOTS]] :
// CHECK-NEXT: ^bb0(%[[SLOT:[^:]*]]:
// CHECK:   %[[TOKEN:.*]] = linalg.index 0
// CHECK:   %[[ROW:.*]] = arith.index_cast %[[SLOT]] :
// CHECK:   %[[DOT:.*]] = scf.for %[[COLUMN:.*]] = %c0 to
// CHECK-DAG: %[[INCOMING:.*]] = tensor.extract %[[GRAD]][%[[TOKEN]], %[[COLUMN]]]
// CHECK-DAG: %[[ELEMENT:.*]] = tensor.extract %[[ROWS]][%[[ROW]], %[[COLUMN]]]
// CHECK:   arith.mulf %[[INCOMING]], %[[ELEMENT]] :
// CHECK:   linalg.yield %[[DOT]] :
// CHECK: return %[[OF_ROWS]], %[[OF_WEIGHTS]] :
func.func @combine_grad(%grad: tensor<4x64xf32>, %rows: tensor<8x64xf32>, %slots: tensor<4x2xi32>,
                        %weights: tensor<4x2xf32>) -> (tensor<8x64xf32>, tensor<4x2xf32>) {
  %0:2 = tok.combine_grad %grad, %rows, %slots, %weights
      : (tensor<4x64xf32>, tensor<8x64xf32>, tensor<4x2xi32>, tensor<4x2xf32>)
      -> (tensor<8x64xf32>, tensor<4x2xf32>)
  return %0#0, %0#1 : tensor<8x64xf32>, tensor<4x2xf32>
}
