// RUN: tokir-opt %s --tok-schedule-for-cpu=cpu=x86-64-v3 --canonicalize | FileCheck %s --check-prefixes=CHECK,CPU
// RUN: tokir-opt %s --tok-schedule-for-gpu --canonicalize | FileCheck %s --check-prefixes=CHECK,GPU

// CHECK-LABEL: @wide_topk(
// CPU: scf.parallel
// CPU: vector.reduction <maxsi>
// GPU: gpu.launch
// GPU: vector.load {{.*}} {alignment = 16 : i64}
// GPU: gpu.launch {{.*}} workgroup
func.func @wide_topk(%x: tensor<?x152064xf32>) -> tensor<?x50xi32> {
  %0:2 = tok.topk %x {k = 50} : (tensor<?x152064xf32>) -> (tensor<?x50xf32>, tensor<?x50xi32>)
  return %0#1 : tensor<?x50xi32>
}

// CHECK-LABEL: @short_topk(
// CPU: scf.parallel
// CPU-NOT: tok.topk
// GPU: gpu.launch
func.func @short_topk(%x: tensor<?x400xf32>) -> tensor<?x50xi32> {
  %0:2 = tok.topk %x {k = 50} : (tensor<?x400xf32>) -> (tensor<?x50xf32>, tensor<?x50xi32>)
  return %0#1 : tensor<?x50xi32>
}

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

// A large k takes a radix sort, with two lists for each task.
// CHECK-LABEL: @sort(
// CPU: %[[LISTS:.*]] = memref.alloc() : memref<2x2x9000xi64>
// CPU: %[[BINS:.*]] = memref.alloca() {{.*}} : memref<3x2048xi32>
// CPU: vector.store %{{.*}}, %[[LISTS]]
// CPU: memref.load %[[BINS]]
func.func @sort(%x: tensor<2x9000xf32>) -> tensor<2x600xi32> {
  %0:2 = tok.topk %x {k = 600} : (tensor<2x9000xf32>) -> (tensor<2x600xf32>, tensor<2x600xi32>)
  return %0#1 : tensor<2x600xi32>
}
