// RUN: tokir-opt %s --tok-schedule-for-cpu=cpu=haswell --canonicalize --cse \
// RUN:   | FileCheck %s --check-prefixes=CHECK,CPU --implicit-check-not=linalg.
// RUN: tokir-opt %s --tok-schedule-for-gpu --canonicalize --cse \
// RUN:   | FileCheck %s --check-prefixes=CHECK,GPU --implicit-check-not=linalg.

// The transpose is not made: the weights are read where they lie.
// CHECK-LABEL: @few_rows(
// CHECK: %[[WEIGHTS:.*]] = bufferization.to_buffer %arg1
// CPU: memref.prefetch %[[WEIGHTS]]
// CPU: %[[NARROW:.*]] = vector.load %[[WEIGHTS]]{{.*}} vector<8xbf16>
// CPU: %[[WIDE:.*]] = arith.extf %[[NARROW]]
// CPU: vector.fma %{{.*}}, %[[WIDE]]
// GPU-COUNT-4: vector.load %[[WEIGHTS]]{{.*}} {alignment = 16 : i64}
// GPU-COUNT-4: nvvm.mma.sync {{.*}}mma_type<bf16>
// GPU-NOT: {{nvvm.mma.sync|gpu.barrier}}
func.func @few_rows(%x: tensor<4x64xbf16>, %w: tensor<960x64xbf16>, %bias: tensor<4x960xf32>)
    -> tensor<4x960xf32> {
  %empty = tensor.empty() : tensor<64x960xbf16>
  %t = linalg.transpose ins(%w : tensor<960x64xbf16>) outs(%empty : tensor<64x960xbf16>) permutation = [1, 0]
  %0 = linalg.matmul ins(%x, %t : tensor<4x64xbf16>, tensor<64x960xbf16>)
      outs(%bias : tensor<4x960xf32>) -> tensor<4x960xf32>
  return %0 : tensor<4x960xf32>
}

// Only the epilogue's result is stored.
// CHECK-LABEL: @many_rows(
// CHECK: %[[RESULT:.*]] = memref.alloc() : memref<2x32x96xf32>
// CHECK-NOT: memref.alloc()
// CPU: %[[PANEL:.*]] = memref.alloca() {{.*}} memref<192x24xf32>
// CPU: vector.store %{{.*}}, %[[PANEL]]
// CPU: vector.load %[[PANEL]]
// CPU-COUNT-12: vector.fma
// GPU: llvm.intr.fma
// CHECK: %[[CAPPED:.*]] = math.tanh {{.*}} : vector<
// CHECK: vector.store %[[CAPPED]]
// CHECK: bufferization.to_tensor %[[RESULT]]
func.func @many_rows(%x: tensor<2x32x64xf32>, %w: tensor<2x64x96xf32>, %bias: tensor<2x32x96xf32>)
    -> tensor<2x32x96xf32> {
  %0 = linalg.batch_matmul ins(%x, %w : tensor<2x32x64xf32>, tensor<2x64x96xf32>)
      outs(%bias : tensor<2x32x96xf32>) -> tensor<2x32x96xf32>
  %1 = math.tanh %0 : tensor<2x32x96xf32>
  return %1 : tensor<2x32x96xf32>
}

// Slabs of columns take turns in one buffer, after the 5 winners.
// CHECK-LABEL: @head(
// CHECK-NOT: memref.alloc() : memref<64x15360xf32>
// CPU: %[[SLAB:.*]] = memref.alloc() : memref<87040xf32>
// CPU: scf.for %{{.*}} = %c0 to %c15360 step %c1344
// GPU: %[[SLAB:.*]] = memref.alloc() : memref<68608xf32>
// GPU: scf.for %{{.*}} = %c0 to %c15360 step %c1056
// CHECK: vector.store %{{.*}}, %[[SLAB]]
// CHECK: load %[[SLAB]]
func.func @head(%x: tensor<64x32xf16>, %w: tensor<32x15360xf16>) -> tensor<64x5xi32> {
  %zeros = arith.constant dense<0.0> : tensor<64x15360xf32>
  %logits = linalg.matmul ins(%x, %w : tensor<64x32xf16>, tensor<32x15360xf16>)
      outs(%zeros : tensor<64x15360xf32>) -> tensor<64x15360xf32>
  %best:2 = tok.topk %logits {k = 5} : (tensor<64x15360xf32>) -> (tensor<64x5xf32>, tensor<64x5xi32>)
  return %best#1 : tensor<64x5xi32>
}
