// RUN: tokir-opt %s --tok-schedule-for-cpu=cpu=haswell --canonicalize --cse \
// RUN:   | FileCheck %s --check-prefixes=CHECK,CPU --implicit-check-not=linalg.
// RUN: tokir-opt %s --tok-schedule-for-gpu --canonicalize --cse \
// RUN:   | FileCheck %s --check-prefixes=CHECK,GPU --implicit-check-not=linalg.

#element = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>

// The temperature is loaded once for a row, and divides the logits as they are
// loaded. Only what follows the top-k is stored.
// CHECK-LABEL: @temperature(
// CHECK: %[[RESULT:.*]] = memref.alloc() : memref<4x5xf32>
// CPU: scf.for
// GPU: gpu.launch
// CHECK: %[[OWN:.*]] = tensor.extract %arg1
// CHECK: %[[LOADED:.*]] = vector.load %{{.*}} : memref<32768xbf16>, vector<8xbf16>
// CHECK: %[[WIDE:.*]] = arith.extf %[[LOADED]]
// CHECK: %[[SPREAD:.*]] = vector.broadcast %[[OWN]]
// CHECK: arith.divf %[[WIDE]], %[[SPREAD]]
// CHECK: %[[POWER:.*]] = math.exp %{{.*}} : f32
// CHECK: memref.store %[[POWER]]
// CHECK: bufferization.to_tensor %[[RESULT]]
func.func @temperature(%x: tensor<4x8192xbf16>, %t: tensor<4xf32>) -> tensor<4x5xf32> {
  %empty = tensor.empty() : tensor<4x8192xf32>
  %scaled = linalg.generic {indexing_maps = [#element, #row, #element],
                            iterator_types = ["parallel", "parallel"]}
      ins(%x, %t : tensor<4x8192xbf16>, tensor<4xf32>) outs(%empty : tensor<4x8192xf32>) {
  ^bb0(%logit: bf16, %temperature: f32, %unused: f32):
    %wide = arith.extf %logit : bf16 to f32
    %quotient = arith.divf %wide, %temperature : f32
    linalg.yield %quotient : f32
  } -> tensor<4x8192xf32>
  %best:2 = tok.topk %scaled {k = 5} : (tensor<4x8192xf32>) -> (tensor<4x5xf32>, tensor<4x5xi32>)
  %weights = math.exp %best#0 : tensor<4x5xf32>
  return %weights : tensor<4x5xf32>
}

// Neighbouring columns share the load of their word of bits.
// CHECK-LABEL: @grammar(
// CHECK: tensor.extract %arg1
// CHECK-NOT: vector.from_elements
// CHECK: tensor.extract %arg1
// CHECK-NOT: vector.from_elements
// CHECK: math.exp
func.func @grammar(%x: tensor<1x8192xf32>, %bits: tensor<1x256xi32>, %targets: tensor<1xi32>)
    -> tensor<1xf32> {
  %allowed = tok.token_mask %x, %bits : (tensor<1x8192xf32>, tensor<1x256xi32>) -> tensor<1x8192xf32>
  %loss:2 = tok.cross_entropy %allowed, %targets
      : (tensor<1x8192xf32>, tensor<1xi32>) -> (tensor<1xf32>, tensor<1xf32>)
  return %loss#0 : tensor<1xf32>
}
