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
