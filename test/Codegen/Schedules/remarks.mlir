// RUN: tokir-opt %s --tok-schedule-for-cpu=cpu=x86-64-v3 --verify-diagnostics -o /dev/null
// RUN: tokir-opt %s --tok-schedule-for-gpu --verify-diagnostics -o /dev/null

func.func @huge_router(%logits: tensor<?x4096xf32>) -> tensor<?x8xi32> {
  // expected-remark @below {{'tok.grouped_topk' op takes a slow form: it has more experts}}
  %0:2 = tok.grouped_topk %logits {top_k = 8} : (tensor<?x4096xf32>) -> (tensor<?x8xf32>, tensor<?x8xi32>)
  return %0#1 : tensor<?x8xi32>
}

func.func @differences(%x: tensor<1000xf32>, %initial: tensor<f32>) -> tensor<f32> {
  // expected-remark @below {{takes a slow form: its body is no known combiner}}
  %0 = linalg.reduce { arith.subf } ins(%x : tensor<1000xf32>) outs(%initial : tensor<f32>) dimensions = [0]
  return %0 : tensor<f32>
}

// So few terms lose nothing by their order.
func.func @few_differences(%x: tensor<10xf32>, %initial: tensor<f32>) -> tensor<f32> {
  %0 = linalg.reduce { arith.subf } ins(%x : tensor<10xf32>) outs(%initial : tensor<f32>) dimensions = [0]
  return %0 : tensor<f32>
}

func.func @integers(%a: tensor<8x100xi32>, %b: tensor<100x8xi32>, %c: tensor<8x8xi32>) -> tensor<8x8xi32> {
  // expected-remark @below {{takes a slow form: it is neither a product of f32, f16 or bf16}}
  %0 = linalg.matmul ins(%a, %b : tensor<8x100xi32>, tensor<100x8xi32>) outs(%c : tensor<8x8xi32>)
      -> tensor<8x8xi32>
  return %0 : tensor<8x8xi32>
}

func.func @transposed_head(%w: tensor<999x8xf32>, %x: tensor<8x64xf32>, %zeros: tensor<999x64xf32>)
    -> tensor<64x1xi32> {
  // expected-remark @below {{takes a slow form: its logits are stored whole}}
  %0 = linalg.matmul ins(%w, %x : tensor<999x8xf32>, tensor<8x64xf32>) outs(%zeros : tensor<999x64xf32>)
      -> tensor<999x64xf32>
  %empty = tensor.empty() : tensor<64x999xf32>
  %logits = linalg.transpose ins(%0 : tensor<999x64xf32>) outs(%empty : tensor<64x999xf32>) permutation = [1, 0]
  %best:2 = tok.topk %logits {k = 1} : (tensor<64x999xf32>) -> (tensor<64x1xf32>, tensor<64x1xi32>)
  return %best#1 : tensor<64x1xi32>
}
