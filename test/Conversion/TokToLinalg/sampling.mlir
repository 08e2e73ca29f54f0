// RUN: tokir-opt %s --tok-to-linalg --canonicalize | FileCheck %s --implicit-check-not='= tok.'

// Scores are f64, and masses are integers.
// CHECK-LABEL: @sample(
// CHECK: linalg.generic
// CHECK: arith.bitcast {{.*}} : f64 to i64
// CHECK: math.fma {{.*}} : f64
func.func @sample(%logits: tensor<2x40xf32>, %seeds: tensor<2xi64>, %p: tensor<f32>) -> tensor<2xi32> {
  %0 = tok.sample %logits, %seeds, %seeds top_p(%p)
      : (tensor<2x40xf32>, tensor<2xi64>, tensor<2xi64>, tensor<f32>) -> tensor<2xi32>
  return %0 : tensor<2xi32>
}

// CHECK-LABEL: @edits(
// CHECK: arith.divf {{.*}} : f32
// CHECK: arith.addf {{.*}} : f32
func.func @edits(%logits: tensor<2x40xf16>, %ids: tensor<2x3xi32>, %values: tensor<2x3xf32>,
                 %factor: tensor<f32>) -> tensor<2x40xf16> {
  %0 = tok.penalize %logits, %ids, %ids repetition(%factor)
      : (tensor<2x40xf16>, tensor<2x3xi32>, tensor<2x3xi32>, tensor<f32>) -> tensor<2x40xf16>
  %1 = tok.logit_bias %0, %ids, %values
      : (tensor<2x40xf16>, tensor<2x3xi32>, tensor<2x3xf32>) -> tensor<2x40xf16>
  return %1 : tensor<2x40xf16>
}

// CHECK-LABEL: @log_probs(
// CHECK: math.exp
// CHECK: math.log
func.func @log_probs(%logits: tensor<2x40xf32>, %ids: tensor<2x1xi32>) -> tensor<2x1xf32> {
  %0:3 = tok.log_probs %logits, %ids
      : (tensor<2x40xf32>, tensor<2x1xi32>) -> (tensor<2x1xf32>, tensor<2xf32>, tensor<2xf32>)
  return %0#0 : tensor<2x1xf32>
}
