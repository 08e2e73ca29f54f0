// RUN: tokir-opt %s --tok-schedule-for-cpu=cpu=haswell --canonicalize --cse \
// RUN:   | FileCheck %s --check-prefixes=CHECK,CPU
// RUN: tokir-opt %s --tok-schedule-for-gpu --canonicalize --cse \
// RUN:   | FileCheck %s --check-prefixes=CHECK,GPU --implicit-check-not=gpu.launch --implicit-check-not=gpu.barrier

// CHECK-LABEL: @router(
// CHECK-DAG: %[[INPUT:.*]] = bufferization.to_buffer %arg0
// CHECK-DAG: %[[LOGITS:.*]] = memref.collapse_shape %[[INPUT]] [
// CHECK-DAG: %[[WEIGHTS:.*]] = memref.collapse_shape %[[WEIGHTS_2D:[^ ]*]] {{.*}} : memref<?x8xf32>
// CHECK-DAG: %[[IDS:.*]] = memref.collapse_shape %[[IDS_2D:[^ ]*]] {{.*}} : memref<?x8xi32>

// A CPU transposes 8 tokens into the lanes of a tile. The bias enters only the keys, so
// the weights come from the tile of scores.
// CPU: scf.parallel
// CPU: %[[SCORES:.*]] = memref.alloca() {{.*}} memref<256x8xf32>
// CPU: %[[KEYS:.*]] = memref.alloca() {{.*}} memref<256x8xi32>
// CPU-COUNT-8: vector.load %[[LOGITS]][{{.*}} vector<8xf32>
// CPU: vector.shuffle
// CPU-COUNT-8: vector.store %{{.*}}, %[[SCORES]][
// CPU: math.exp {{.*}} : vector<
// CPU-DAG: %[[SCORE:.*]] = vector.load %[[SCORES]][%[[EXPERT:.*]], %c0]
// CPU-DAG: %[[BIAS:.*]] = tensor.extract %arg1[%[[EXPERT]]]
// CPU-DAG: %[[SPREAD:.*]] = vector.broadcast %[[BIAS]] :
// CPU: arith.addf %[[SCORE]], %[[SPREAD]] :
// CPU: vector.store %{{.*}}, %[[KEYS]][%[[EXPERT]], %c0]
// CPU: arith.maxsi {{.*}} : vector<8xi32>
// CPU: %[[TOTAL:.*]] = scf.for %[[PICK:.*]] = %c0 to %c8 {{.*}} -> (vector<8xf32>)
// CPU-NEXT: %[[ID:.*]] = memref.load %[[CHOSEN:.*]][%[[PICK]], %c0]
// CPU-NEXT: %[[EXPERT:.*]] = arith.index_cast %[[ID]] :
// CPU-NEXT: memref.load %[[SCORES]][%[[EXPERT]], %c0]
// CPU: %[[DIVISOR:.*]] = arith.addf %[[TOTAL]],
// CPU: %[[SHARE:.*]] = arith.divf %{{.*}}, %[[DIVISOR]] fastmath
// CPU: vector.store %[[SHARE]], %[[SHARES:.*]][%
// CPU-DAG: %[[WEIGHT:.*]] = memref.load %[[SHARES]][
// CPU-DAG: %[[ID:.*]] = memref.load %[[CHOSEN]][

// A warp needs no barrier or shared memory. Each pick takes two reductions, and lane k
// keeps pick k, whose logit it scores again.
// GPU: gpu.launch
// GPU-NOT: workgroup
// GPU: vector.load %[[LOGITS]][{{.*}} {alignment = 16 : i64}
// GPU-COUNT-15: gpu.subgroup_reduce maxsi
// GPU: %[[WINNER:.*]] = gpu.subgroup_reduce maxsi
// GPU-DAG: %[[IS_LAST:.*]] = arith.cmpi eq, %{{.*}}, %c7_i32 :
// GPU-DAG: %[[POSITION:.*]] = arith.xori %[[WINNER]],
// GPU: %[[ID:.*]] = arith.select %[[IS_LAST]], %[[POSITION]],
// GPU: %[[EXPERT:.*]] = arith.index_cast %[[ID]] :
// GPU: %[[AT:.*]] = arith.addi %{{.*}}, %[[EXPERT]] :
// GPU: memref.load %[[LOGITS]][%[[AT]]]
// GPU: %[[SCORE:.*]] = arith.divf
// GPU-COUNT-3: gpu.shuffle xor
// GPU: %[[WEIGHT:.*]] = arith.divf %[[SCORE]],

// CHECK: memref.store %[[WEIGHT]], %[[WEIGHTS]][%[[AT:.*]]] :
// CHECK: memref.store %[[ID]], %[[IDS]][%[[AT]]] :
// CHECK-DAG: %[[FIRST:.*]] = bufferization.to_tensor %[[WEIGHTS_2D]] restrict
// CHECK-DAG: %[[SECOND:.*]] = bufferization.to_tensor %[[IDS_2D]] restrict
// CHECK: return %[[FIRST]], %[[SECOND]] :
func.func @router(%logits: tensor<?x256xf32>, %bias: tensor<256xf32>) -> (tensor<?x8xf32>, tensor<?x8xi32>) {
  %0:2 = tok.grouped_topk %logits, %bias {top_k = 8, n_group = 8, topk_group = 4}
      : (tensor<?x256xf32>, tensor<256xf32>) -> (tensor<?x8xf32>, tensor<?x8xi32>)
  return %0#0, %0#1 : tensor<?x8xf32>, tensor<?x8xi32>
}
