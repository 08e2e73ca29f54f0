// RUN: tokir-opt %s --tok-raise | FileCheck %s

// CHECK-LABEL: @last_token(
// CHECK: %[[LAST:.*]] = tensor.extract_slice %arg0[0, 6, 0] [2, 1, 64] [1, 1, 1]
// CHECK: %[[COOLED:.*]] = arith.divf %[[LAST]], %{{.*}} : tensor<2x64xf32>
// CHECK: tok.topk %[[COOLED]] {k = 3 : i64, vocab_size = 50 : i64}
func.func @last_token(%x: tensor<2x7x64xf32>) -> tensor<2x3xi32> {
  %cut = tensor.extract_slice %x[0, 6, 0] [2, 1, 50] [1, 1, 1]
      : tensor<2x7x64xf32> to tensor<2x50xf32>
  %temperature = arith.constant dense<0.7> : tensor<2x50xf32>
  %cooled = arith.divf %cut, %temperature : tensor<2x50xf32>
  %0:2 = tok.topk %cooled {k = 3} : (tensor<2x50xf32>) -> (tensor<2x3xf32>, tensor<2x3xi32>)
  return %0#1 : tensor<2x3xi32>
}

// CHECK-LABEL: @cut_weights(
// CHECK: %[[LOGITS:.*]] = linalg.matmul ins(%arg0, %arg1 : {{.*}} -> tensor<2x64xf32>
// CHECK: tok.cross_entropy %[[LOGITS]], %arg2 {vocab_size = 50 : i64}
func.func @cut_weights(%h: tensor<2x8xf32>, %w: tensor<8x64xf32>, %targets: tensor<2xi32>)
    -> tensor<2xf32> {
  %cut = tensor.extract_slice %w[0, 0] [8, 50] [1, 1] : tensor<8x64xf32> to tensor<8x50xf32>
  %zero = arith.constant dense<0.0> : tensor<2x50xf32>
  %logits = linalg.matmul ins(%h, %cut : tensor<2x8xf32>, tensor<8x50xf32>)
      outs(%zero : tensor<2x50xf32>) -> tensor<2x50xf32>
  %0:2 = tok.cross_entropy %logits, %targets
      : (tensor<2x50xf32>, tensor<2xi32>) -> (tensor<2xf32>, tensor<2xf32>)
  return %0#0 : tensor<2xf32>
}

// CHECK-LABEL: @also_returned(
// CHECK: %[[CUT:.*]] = tensor.extract_slice %arg0[0, 0] [50, 8]
// CHECK: %[[ROWS:.*]] = tok.embedding %arg0, %arg1 {vocab_size = 50 : i64}
// CHECK: return %[[ROWS]], %[[CUT]]
func.func @also_returned(%t: tensor<64x8xf32>, %ids: tensor<2xi32>)
    -> (tensor<2x8xf32>, tensor<50x8xf32>) {
  %cut = tensor.extract_slice %t[0, 0] [50, 8] [1, 1] : tensor<64x8xf32> to tensor<50x8xf32>
  %rows = tok.embedding %cut, %ids : (tensor<50x8xf32>, tensor<2xi32>) -> tensor<2x8xf32>
  return %rows, %cut : tensor<2x8xf32>, tensor<50x8xf32>
}

// CHECK-LABEL: @no_prefix(
// CHECK: %[[CUT:.*]] = tensor.extract_slice %arg0[1] [50]
// CHECK: tok.topk %[[CUT]] {k = 3 : i64} :
func.func @no_prefix(%x: tensor<64xf32>) -> tensor<3xi32> {
  %cut = tensor.extract_slice %x[1] [50] [1] : tensor<64xf32> to tensor<50xf32>
  %0:2 = tok.topk %cut {k = 3} : (tensor<50xf32>) -> (tensor<3xf32>, tensor<3xi32>)
  return %0#1 : tensor<3xi32>
}
