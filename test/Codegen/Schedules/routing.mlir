// RUN: tokir-opt %s --tok-schedule-for-cpu=cpu=haswell --canonicalize | FileCheck %s --check-prefixes=CHECK,CPU
// RUN: tokir-opt %s --tok-schedule-for-gpu --canonicalize \
// RUN:   | FileCheck %s --check-prefixes=CHECK,GPU --implicit-check-not=gpu.launch

// CHECK-LABEL: @router(
// CPU: scf.parallel
// CPU: vector.shuffle
// CPU: math.exp {{.*}} : vector<8xf32>
// CPU: arith.maxsi {{.*}} : vector<8xi32>
// GPU: gpu.launch
// GPU-NOT: {{gpu.barrier|workgroup}}
// GPU: vector.load {{.*}} {alignment = 16 : i64}
// GPU-COUNT-16: gpu.subgroup_reduce maxsi
// GPU-NOT: gpu.barrier
func.func @router(%logits: tensor<?x256xf32>, %bias: tensor<256xf32>) -> (tensor<?x8xf32>, tensor<?x8xi32>) {
  %0:2 = tok.grouped_topk %logits, %bias {top_k = 8, n_group = 8, topk_group = 4}
      : (tensor<?x256xf32>, tensor<256xf32>) -> (tensor<?x8xf32>, tensor<?x8xi32>)
  return %0#0, %0#1 : tensor<?x8xf32>, tensor<?x8xi32>
}
