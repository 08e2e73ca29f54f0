// RUN: tokir-opt %s --tok-to-linalg --canonicalize --cse | FileCheck %s --implicit-check-not='= tok.'

// Top-p turns the row's mass, an integer, into a limit, and the limit into a floor. The
// token is the column from that floor up with the best score, which is an f64.
// CHECK-LABEL: @sample(
// CHECK: %[[P:.*]] = tensor.extract %arg3[]
// CHECK: %[[FLOOR:.*]] = scf.if %{{.*}} -> (i64)
// CHECK-NEXT: %[[TOTAL:.*]] = scf.for {{.*}} to %c40 {{.*}} -> (i64)
// CHECK-DAG: %[[MASS:.*]] = arith.sitofp %[[TOTAL]] : i64 to f64
// CHECK-DAG: %[[SAFE_P:.*]] = arith.select %{{.*}}, %[[P]],
// CHECK-DAG: %[[WIDE_P:.*]] = arith.extf %[[SAFE_P]] :
// CHECK:   arith.mulf %[[MASS]], %[[WIDE_P]] :
// CHECK:   %[[LIMIT:.*]] = arith.maxsi %{{.*}}, %c1_i64 :
// CHECK:   %[[HIGHEST:.*]] = scf.for {{.*}} to %c64
// CHECK:     %[[KEPT:.*]] = scf.for {{.*}} to %c40
// CHECK:     arith.cmpi sge, %[[KEPT]], %[[LIMIT]] :
// CHECK:   %[[CUT:.*]] = arith.maxsi {{.*}}%[[HIGHEST]]{{[, ]}}
// CHECK-NEXT: scf.yield %[[CUT]] :
// CHECK: %[[WINNER:.*]]:2 = scf.for {{.*}} to %c40 {{.*}} -> (f64, i64)
// CHECK-DAG: math.fma {{.*}} : f64
// CHECK-DAG: arith.cmpi sge, %{{.*}}, %[[FLOOR]] :
// CHECK: %[[LOW:.*]] = arith.trunci %[[WINNER]]#1 :
// CHECK: %[[COLUMN:.*]] = arith.xori %[[LOW]],
// CHECK: %[[TOKEN:.*]] = arith.select %{{.*}}, %[[COLUMN]], %c-1_i32 :
// CHECK: linalg.yield %[[TOKEN]] :
func.func @sample(%logits: tensor<2x40xf32>, %seeds: tensor<2xi64>, %positions: tensor<2xi32>,
                  %p: tensor<f32>) -> tensor<2xi32> {
  %0 = tok.sample %logits, %seeds, %positions top_p(%p)
      : (tensor<2x40xf32>, tensor<2xi64>, tensor<2xi32>, tensor<f32>) -> tensor<2xi32>
  return %0 : tensor<2xi32>
}

// Entry 0 is the best column, numbered in the whole vocabulary. Each later one is the
// winner from a floor up, and then raises that floor above itself.
// CHECK-LABEL: @sample_records(
// CHECK: %[[ENTRY:.*]] = linalg.index 1
// CHECK: %[[BEST:.*]] = scf.for %[[COLUMN:.*]] = %c0 to
// CHECK:   tensor.extract %arg0[%{{.*}}, %[[COLUMN]]]
// CHECK:   arith.addi %[[COLUMN]], %arg4 :
// CHECK: %[[LAST:.*]]:2 = scf.for %{{.*}} = %c0 to %[[ENTRY]] step
// CHECK-SAME: iter_args(%{{.*}} = %[[BEST]], %[[FLOOR:.*]] = %
// CHECK:   %[[RECORD:.*]] = scf.if
// CHECK-NEXT: %[[WINNER:.*]]:2 = scf.for
// CHECK:       arith.cmpi sge, %{{.*}}, %[[FLOOR]] :
// CHECK:     scf.yield %[[WINNER]]#1 :
// CHECK:   %[[ABOVE:.*]] = arith.addi %[[RECORD]], %c1_i64 :
// CHECK:   %[[RAISED:.*]] = arith.maxsi %[[FLOOR]], %[[ABOVE]] :
// CHECK:   scf.yield %[[RECORD]], %[[RAISED]] :
// CHECK: %[[RESULT:.*]] = arith.select %{{.*}}, %[[LAST]]#0,
// CHECK: linalg.yield %[[RESULT]] :
func.func @sample_records(%logits: tensor<2x40xf32>, %seeds: tensor<2xi64>, %positions: tensor<2xi32>,
                          %t: tensor<f32>, %offset: index) -> tensor<2x8xi64> {
  %0 = tok.sample_records %logits, %seeds, %positions, %t, %offset {vocab_size = 80}
      : (tensor<2x40xf32>, tensor<2xi64>, tensor<2xi32>, tensor<f32>, index) -> tensor<2x8xi64>
  return %0 : tensor<2x8xi64>
}

// The columns above a place are counted for entry 0, and weighed against the peak for
// entry 1.
// CHECK-LABEL: @mass_ahead(
// CHECK: linalg.generic {{.*}} ins(%arg1 :
// CHECK-NEXT: ^bb0(%[[PLACE:[^:]*]]:
// CHECK-DAG: %[[ROW:.*]] = linalg.index 0
// CHECK-DAG: %[[PEAK:.*]] = tensor.extract %arg2[%[[ROW]]]
// CHECK-DAG: %[[ENTRY:.*]] = linalg.index 2
// CHECK-DAG: %[[IS_COUNT:.*]] = arith.cmpi eq, %[[ENTRY]], %c0 :
// CHECK-DAG: %[[CLAMPED:.*]] = arith.minsi %[[PLACE]],
// CHECK-DAG: %[[ABOVE:.*]] = arith.addi %[[CLAMPED]], %c1_i64 :
// CHECK-DAG: %[[FLOOR:.*]] = arith.maxsi %[[ABOVE]],
// CHECK: %[[COUNT:.*]] = scf.for
// CHECK:   %[[IS_AHEAD:.*]] = arith.cmpi sge, %{{.*}}, %[[FLOOR]] :
// CHECK:   arith.extui %[[IS_AHEAD]] :
// CHECK: %[[MASS:.*]] = scf.for
// CHECK:   %[[IS_AHEAD:.*]] = arith.cmpi sge, %{{.*}}, %[[FLOOR]] :
// CHECK:   arith.subf %{{.*}}, %[[PEAK]] :
// CHECK:   %[[POWER:.*]] = math.exp
// CHECK:   arith.select %[[IS_AHEAD]], %[[POWER]],
// CHECK: arith.select %[[IS_COUNT]], %[[COUNT]], %[[MASS]] :
func.func @mass_ahead(%logits: tensor<2x40xf32>, %places: tensor<2x3xi64>, %peaks: tensor<2xf32>,
                      %t: tensor<f32>) -> tensor<2x3x2xi64> {
  %0 = tok.mass_ahead %logits, %places, %peaks, %t
      : (tensor<2x40xf32>, tensor<2x3xi64>, tensor<2xf32>, tensor<f32>) -> tensor<2x3x2xi64>
  return %0 : tensor<2x3x2xi64>
}

// Each op carries the logits through its loops, and puts an edited logit back where
// it was.
// CHECK-LABEL: @edits(
// CHECK: %[[PENALIZED:.*]] = scf.for %[[ROW:.*]] = %c0 to %c2 {{.*}} = %arg0)
// CHECK:   %[[FACTOR:.*]] = tensor.extract %arg3[]
// CHECK:   %[[LOGIT:.*]] = tensor.extract %[[LOGITS:.*]][%[[ROW]], %[[COLUMN:.*]]] : tensor<2x40xf16>
// CHECK:   %[[WIDE:.*]] = arith.extf %[[LOGIT]] :
// CHECK-DAG: %[[IS_POSITIVE:.*]] = arith.cmpf ogt, %[[WIDE]],
// CHECK-DAG: %[[QUOTIENT:.*]] = arith.divf %[[WIDE]], %[[FACTOR]] :
// CHECK-DAG: %[[PRODUCT:.*]] = arith.mulf %[[WIDE]], %[[FACTOR]] :
// CHECK:   arith.select %[[IS_POSITIVE]], %[[QUOTIENT]], %[[PRODUCT]] :
// CHECK:   %[[ROUNDED:.*]] = arith.truncf
// CHECK:   tensor.insert %[[ROUNDED]] into %[[LOGITS]][%[[ROW]], %[[COLUMN]]]
// CHECK: %[[BIASED:.*]] = scf.for %[[ROW:.*]] = %c0 to %c2 {{.*}} = %[[PENALIZED]])
// CHECK:   %[[ID:.*]] = tensor.extract %arg1[%[[ROW]], %[[ENTRY:.*]]] :
// CHECK:   %[[COLUMN:.*]] = arith.index_cast %[[ID]] :
// CHECK-DAG: %[[LOGIT:.*]] = tensor.extract %[[LOGITS:.*]][%[[ROW]], %[[COLUMN]]] : tensor<2x40xf16>
// CHECK-DAG: %[[WIDE:.*]] = arith.extf %[[LOGIT]] :
// CHECK-DAG: %[[BIAS:.*]] = tensor.extract %arg2[%[[ROW]], %[[ENTRY]]]
// CHECK:   %[[SUM:.*]] = arith.addf %[[WIDE]], %[[BIAS]] :
// CHECK:   %[[ROUNDED:.*]] = arith.truncf %[[SUM]] :
// CHECK:   tensor.insert %[[ROUNDED]] into %[[LOGITS]][%[[ROW]], %[[COLUMN]]]
// CHECK: return %[[BIASED]] :
func.func @edits(%logits: tensor<2x40xf16>, %ids: tensor<2x3xi32>, %values: tensor<2x3xf32>,
                 %factor: tensor<f32>) -> tensor<2x40xf16> {
  %0 = tok.penalize %logits, %ids, %ids repetition(%factor)
      : (tensor<2x40xf16>, tensor<2x3xi32>, tensor<2x3xi32>, tensor<f32>) -> tensor<2x40xf16>
  %1 = tok.logit_bias %0, %ids, %values
      : (tensor<2x40xf16>, tensor<2x3xi32>, tensor<2x3xf32>) -> tensor<2x40xf16>
  return %1 : tensor<2x40xf16>
}
