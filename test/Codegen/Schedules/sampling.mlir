// RUN: tokir-opt %s --tok-schedule-for-cpu=cpu=x86-64-v3 --canonicalize | FileCheck %s --check-prefixes=CHECK,CPU --implicit-check-not=scf.parallel
// RUN: tokir-opt %s --tok-schedule-for-gpu --canonicalize | FileCheck %s --check-prefixes=CHECK,GPU --implicit-check-not=gpu.launch

// A leaf is one vector on a CPU. A GPU summarises in one launch, and searches in another.
// CHECK-LABEL: @sample(
// CPU: scf.parallel
// CPU: vector.load {{.*}} vector<64xf32>
// GPU-COUNT-2: gpu.launch
func.func @sample(%logits: tensor<?x152064xf32>, %seeds: tensor<?xi64>, %p: tensor<f32>) -> tensor<?xi32> {
  %0 = tok.sample %logits, %seeds, %seeds top_p(%p)
      : (tensor<?x152064xf32>, tensor<?xi64>, tensor<?xi64>, tensor<f32>) -> tensor<?xi32>
  return %0 : tensor<?xi32>
}

// CHECK-LABEL: @penalize(
// CPU: scf.parallel
// CPU: memref.prefetch
// GPU: gpu.launch
// GPU: memref.atomic_rmw assign
func.func @penalize(%logits: tensor<?x152064xf32> {tok.donate}, %ids: tensor<?x?xi32>,
                    %factor: tensor<f32>) -> tensor<?x152064xf32> {
  %0 = tok.penalize %logits, %ids, %ids repetition(%factor)
      : (tensor<?x152064xf32>, tensor<?x?xi32>, tensor<?x?xi32>, tensor<f32>) -> tensor<?x152064xf32>
  return %0 : tensor<?x152064xf32>
}

// CHECK-LABEL: @log_probs(
// CPU: scf.parallel
// CPU: math.exp {{.*}} : vector<64xf32>
// GPU: gpu.launch
func.func @log_probs(%logits: tensor<4096x32000xf32>, %ids: tensor<4096x1xi32>) -> tensor<4096x1xf32> {
  %0:3 = tok.log_probs %logits, %ids
      : (tensor<4096x32000xf32>, tensor<4096x1xi32>) -> (tensor<4096x1xf32>, tensor<4096xf32>, tensor<4096xf32>)
  return %0#0 : tensor<4096x1xf32>
}
