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

// What fits no schedule is left to the linalg form.
// CHECK-LABEL: @huge_router(
// CHECK-NOT: tok.grouped_topk
// CHECK: linalg.generic
// GPU-COUNT-1: gpu.launch
func.func @huge_router(%logits: tensor<?x4096xf32>) -> tensor<?x8xi32> {
  %0:2 = tok.grouped_topk %logits {top_k = 8} : (tensor<?x4096xf32>) -> (tensor<?x8xf32>, tensor<?x8xi32>)
  return %0#1 : tensor<?x8xi32>
}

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

// Count, scan and scatter.
// CHECK-LABEL: @plan(
// CPU: %[[BYTES:.*]] = vector.load {{.*}} memref<32x512xi8>, vector<32xi8>
// CPU: %[[REAL:.*]] = arith.cmpi ne, %[[BYTES]]
// CPU: vector.bitcast %[[REAL]] : vector<32xi1> to vector<1xi32>
// CPU: math.ctpop
// CPU: %[[INDICES:.*]] = memref.alloc() : memref<9000xi32>
// CPU: vector.store %{{.*}}, %[[INDICES]]{{.*}} vector<32xi32>
// CPU: math.cttz
// CPU: bufferization.to_tensor %[[INDICES]]
// GPU: gpu.launch
// GPU: gpu.subgroup_reduce add
// GPU: gpu.launch
// GPU: gpu.shuffle up
// GPU: gpu.launch
// GPU: nvvm.vote.sync ballot
func.func @plan(%mask: tensor<32x512xi1>) -> tensor<9000xi32> {
  %0:4 = tok.unpad_plan %mask
      : (tensor<32x512xi1>) -> (tensor<9000xi32>, tensor<33xi32>, tensor<32xi32>, tensor<i32>)
  return %0#0 : tensor<9000xi32>
}

// CHECK-LABEL: @pad(
// CPU: linalg.generic
// GPU: gpu.launch
// GPU: memref.atomic_rmw assign
// GPU: linalg.generic
func.func @pad(%packed: tensor<6x8xf16>, %indices: tensor<6xi32>) -> tensor<2x4x8xf16> {
  %0 = tok.pad %packed, %indices : (tensor<6x8xf16>, tensor<6xi32>) -> tensor<2x4x8xf16>
  return %0 : tensor<2x4x8xf16>
}
