// RUN: tokir-opt %s --tok-schedule-for-cpu=cpu=x86-64-v3 --canonicalize | FileCheck %s --check-prefixes=CHECK,CPU
// RUN: tokir-opt %s --tok-schedule-for-gpu --canonicalize | FileCheck %s --check-prefixes=CHECK,GPU

// CHECK-LABEL: @loss(
// CPU: scf.parallel
// CPU-COUNT-2: memref.prefetch
// CPU: vector.load {{.*}} vector<64xbf16>
// CPU: math.exp %{{.*}} : vector<64xf32>
// GPU: gpu.launch
// GPU: vector.load {{.*}} {alignment = 16 : i64} {{.*}} vector<8xbf16>
// GPU: gpu.shuffle xor
// GPU: gpu.barrier
// CHECK: math.log
func.func @loss(%logits: tensor<?x50257xbf16>, %targets: tensor<?xi64>) -> tensor<?xf32> {
  %loss, %logsumexp = tok.cross_entropy %logits, %targets
      : (tensor<?x50257xbf16>, tensor<?xi64>) -> (tensor<?xf32>, tensor<?xf32>)
  return %loss : tensor<?xf32>
}

// CHECK-LABEL: @gradient_in_place(
// CHECK-NOT: memref.alloc
// CHECK: %[[BUFFER:.*]] = bufferization.to_buffer %arg1 :
// CHECK: vector.store
// CHECK: bufferization.to_tensor %[[BUFFER]]
func.func @gradient_in_place(%grad: tensor<4xf32>, %logits: tensor<4x999xf32> {tok.donate},
                             %targets: tensor<4xi64>, %logsumexp: tensor<4xf32>)
    -> tensor<4x999xf32> {
  %0 = tok.cross_entropy_grad %grad, %logits, %targets, %logsumexp
      : (tensor<4xf32>, tensor<4x999xf32>, tensor<4xi64>, tensor<4xf32>) -> tensor<4x999xf32>
  return %0 : tensor<4x999xf32>
}

// CHECK-LABEL: @large_gradient(
// CPU: vector.store {{.*}}nontemporal = true
// CPU: llvm.fence seq_cst
func.func @large_gradient(%grad: tensor<256xf32>, %logits: tensor<256x50257xf32>,
                          %targets: tensor<256xi64>, %logsumexp: tensor<256xf32>)
    -> tensor<256x50257xf32> {
  %0 = tok.cross_entropy_grad %grad, %logits, %targets, %logsumexp
      : (tensor<256xf32>, tensor<256x50257xf32>, tensor<256xi64>, tensor<256xf32>) -> tensor<256x50257xf32>
  return %0 : tensor<256x50257xf32>
}

// Only the sort differs between the targets.
// CHECK-LABEL: @table_gradient(
// CPU: scf.for
// GPU: gpu.launch
// CHECK-NOT: atomic
// CHECK: linalg.generic {{.*}} outs(%{{.*}} : tensor<1000x8xf32>)
func.func @table_gradient(%grad: tensor<?x8xf32>, %ids: tensor<?xi32>) -> tensor<1000x8xf32> {
  %0 = tok.embedding_grad %grad, %ids : (tensor<?x8xf32>, tensor<?xi32>) -> tensor<1000x8xf32>
  return %0 : tensor<1000x8xf32>
}
