// RUN: tokir-opt %s --tok-schedule-for-cpu=cpu=x86-64-v3 --canonicalize --cse \
// RUN:   | FileCheck %s --check-prefixes=CHECK,CPU --implicit-check-not=scf.parallel
// RUN: tokir-opt %s --tok-schedule-for-gpu --canonicalize --cse \
// RUN:   | FileCheck %s --check-prefixes=CHECK,GPU --implicit-check-not=gpu.launch

// One pass summarises each leaf, which is one vector on a CPU. The search, a second
// launch on a GPU, reads the summaries before it returns to the logits.
// CHECK-LABEL: @sample(
// CHECK-DAG: %[[INPUT:.*]] = bufferization.to_buffer %arg0
// CHECK-DAG: %[[LOGITS:.*]] = memref.collapse_shape %[[INPUT]] [
// CHECK-DAG: %[[TOKENS:.*]] = memref.alloc(%{{.*}}) : memref<?xi32>
// CPU: %[[LEAVES:.*]] = memref.alloc(%{{.*}}) : memref<?x2x2376xi32>
// CPU: scf.parallel
// CPU: tensor.extract %arg1[%[[ROW:.*]]] :
// CPU: vector.load %[[LOGITS]][{{.*}} vector<64xf32>
// CPU: memref.store %{{.*}}, %[[LEAVES]][%[[ROW]], %c0, %[[LEAF:.*]]] :
// CPU: memref.store %{{.*}}, %[[LEAVES]][%[[ROW]], %c1, %[[LEAF]]] :
// GPU: %[[LEAVES:.*]] = memref.alloc(%{{.*}}) : memref<?x1188x2xi32>
// GPU: gpu.launch
// GPU: memref.load %[[LOGITS]][
// GPU: %[[SUMMARY:.*]] = vector.from_elements {{.*}} : vector<2xi32>
// GPU: vector.store %[[SUMMARY]], %[[LEAVES]][
// GPU: gpu.launch blocks(%[[ROW:[^,]*]],
// CHECK: vector.load %[[LEAVES]][%[[ROW]],
// CHECK: load %[[LOGITS]][
// CHECK: %[[IS_FINE:.*]] = tok.check {{.*}}the best logit is
// CHECK: %[[IS_DRAWN:.*]] = arith.andi %{{.*}}, %[[IS_FINE]] :
// CHECK: %[[TOKEN:.*]] = arith.select %[[IS_DRAWN]], %{{.*}}, %c-1_i32 :
// CHECK: memref.store %[[TOKEN]], %[[TOKENS]][%[[ROW]]]
// CHECK: bufferization.to_tensor %[[TOKENS]] restrict
func.func @sample(%logits: tensor<?x152064xf32>, %seeds: tensor<?xi64>, %p: tensor<f32>) -> tensor<?xi32> {
  %0 = tok.sample %logits, %seeds, %seeds top_p(%p)
      : (tensor<?x152064xf32>, tensor<?xi64>, tensor<?xi64>, tensor<f32>) -> tensor<?xi32>
  return %0 : tensor<?xi32>
}

// Each entry becomes the head of its bucket's chain, and links to the one before. The
// donated logits are then changed in place.
// CHECK-LABEL: @penalize(
// CHECK-DAG: %[[DONATED:.*]] = bufferization.to_buffer %arg0 :
// CHECK-DAG: %[[LOGITS:.*]] = memref.collapse_shape %[[DONATED]] [
// CHECK-DAG: %[[HEADS:.*]] = memref.alloc({{.*}}) : memref<?x?xi32>
// CHECK-DAG: %[[LINKS:.*]] = memref.alloc({{.*}}) : memref<?x?x2xi32>
// CPU: scf.parallel
// GPU: gpu.launch
// CHECK: %[[FACTOR:.*]] = tensor.extract %arg2[]
// CHECK: memref.store %{{.*}}, %[[LINKS]][%[[ROW:.*]], %[[ENTRY:.*]], %c0]
// CHECK: %[[NEW:.*]] = arith.index_cast %[[ENTRY]] :
// CPU: %[[OLD:.*]] = memref.load %[[HEADS]][%[[ROW]], %[[BUCKET:.*]]] :
// CPU: memref.store %[[NEW]], %[[HEADS]][%[[ROW]], %[[BUCKET]]]
// GPU: %[[OLD:.*]] = memref.atomic_rmw assign %[[NEW]], %[[HEADS]][%[[ROW]],
// CHECK: memref.store %[[OLD]], %[[LINKS]][%[[ROW]], %[[ENTRY]], %c1]
// CPU: memref.prefetch %[[LOGITS]][
// CHECK: %[[LOGIT:.*]] = memref.load %[[LOGITS]][%[[AT:.*]]] :
// CHECK: arith.divf %[[LOGIT]], %[[FACTOR]] :
// CHECK: memref.store %{{.*}}, %[[LOGITS]][%[[AT]]]
// CHECK: bufferization.to_tensor %[[DONATED]] restrict
func.func @penalize(%logits: tensor<?x152064xf32> {tok.donate}, %ids: tensor<?x?xi32>,
                    %factor: tensor<f32>) -> tensor<?x152064xf32> {
  %0 = tok.penalize %logits, %ids, %ids repetition(%factor)
      : (tensor<?x152064xf32>, tensor<?x?xi32>, tensor<?x?xi32>, tensor<f32>) -> tensor<?x152064xf32>
  return %0 : tensor<?x152064xf32>
}

// The kernel that sums a row also picks the id's logit.
// CHECK-LABEL: @log_probs(
// CHECK-DAG: %[[LOGITS:.*]] = memref.collapse_shape {{.*}} : memref<4096x32000xf32>
// CHECK-DAG: %[[IDS:.*]] = memref.collapse_shape {{.*}} : memref<4096x1xi32>
// CHECK-DAG: %[[RESULT:.*]] = memref.collapse_shape {{.*}} : memref<4096x1xf32>
// CPU: scf.parallel
// GPU: gpu.launch
// CHECK: vector.load %[[LOGITS]][
// CPU: math.exp {{.*}} : vector<64xf32>
// CHECK: %[[ID:.*]] = memref.load %[[IDS]][%[[ENTRY:.*]]] :
// CHECK: %[[COLUMN:.*]] = arith.index_cast %[[ID]] :
// CHECK: %[[LOGIT:.*]] = scf.if
// CHECK:   %[[AT:.*]] = arith.addi %{{.*}}, %[[COLUMN]] :
// CHECK:   memref.load %[[LOGITS]][%[[AT]]]
// CHECK-DAG: %[[GAP:.*]] = arith.subf %[[LOGIT]],
// CHECK-DAG: %[[LOG:.*]] = math.log
// CHECK: arith.subf %[[GAP]], %[[LOG]] :
// CHECK: memref.store %{{.*}}, %[[RESULT]][%[[ENTRY]]]
func.func @log_probs(%logits: tensor<4096x32000xf32>, %ids: tensor<4096x1xi32>) -> tensor<4096x1xf32> {
  %0:3 = tok.log_probs %logits, %ids
      : (tensor<4096x32000xf32>, tensor<4096x1xi32>) -> (tensor<4096x1xf32>, tensor<4096xf32>, tensor<4096xf32>)
  return %0#0 : tensor<4096x1xf32>
}
