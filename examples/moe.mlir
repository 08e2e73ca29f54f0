// A mixture-of-experts layer: 64 tokens of 32 numbers each choose 2 of 8 experts.
//
// The only annotations say that the tokens and the experts are split over the
// same 4 ranks. The compiler adds one all-to-all on the way to the experts, and
// one on the way back.

shard.grid @grid(shape = 4)

#tokens = #tok.sharding<@grid, [[0], []]>
#experts = #tok.sharding<@grid, [[0], [], []]>

// [segment, expert, row, i] x [expert, i, o] -> [segment, expert, row, o]
#by_expert = [affine_map<(s, e, r, o, i) -> (s, e, r, i)>,
              affine_map<(s, e, r, o, i) -> (e, i, o)>,
              affine_map<(s, e, r, o, i) -> (s, e, r, o)>]

func.func @main(%x: tensor<64x32xf32> {tok.sharding = #tokens},
                %gate: tensor<32x8xf32>,
                %up: tensor<8x32x128xf32> {tok.sharding = #experts},
                %down: tensor<8x128x32xf32> {tok.sharding = #experts})
    -> tensor<64x32xf32> {
  %no_logits = arith.constant dense<0.0> : tensor<64x8xf32>
  %logits = linalg.matmul ins(%x, %gate : tensor<64x32xf32>, tensor<32x8xf32>)
      outs(%no_logits : tensor<64x8xf32>) -> tensor<64x8xf32>
  %weights, %ids = tok.grouped_topk %logits
      {top_k = 2, scoring = #tok.scoring<softmax>}
      : (tensor<64x8xf32>) -> (tensor<64x2xf32>, tensor<64x2xi32>)

  // Each of the 4 segments of 16 tokens has 12 rows for each expert.
  %sources, %slots, %offsets, %counts = tok.dispatch_plan %ids
      {num_experts = 8, segments = 4, capacity = 12} : (tensor<64x2xi32>)
      -> (tensor<384xi32>, tensor<64x2xi32>, tensor<36xi32>, tensor<32xi32>)
  %rows = tok.embedding %x, %sources {pad_id = -1}
      : (tensor<64x32xf32>, tensor<384xi32>) -> tensor<384x32xf32>
  %inputs = tensor.expand_shape %rows [[0, 1, 2], [3]] output_shape [4, 8, 12, 32]
      : tensor<384x32xf32> into tensor<4x8x12x32xf32>

  // Each expert is a two-layer network with a ReLU.
  %wide_zeros = arith.constant dense<0.0> : tensor<4x8x12x128xf32>
  %wide = linalg.contract indexing_maps = #by_expert
      ins(%inputs, %up : tensor<4x8x12x32xf32>, tensor<8x32x128xf32>)
      outs(%wide_zeros : tensor<4x8x12x128xf32>) -> tensor<4x8x12x128xf32>
  %active = arith.maximumf %wide, %wide_zeros : tensor<4x8x12x128xf32>
  %zeros = arith.constant dense<0.0> : tensor<4x8x12x32xf32>
  %outputs = linalg.contract indexing_maps = #by_expert
      ins(%active, %down : tensor<4x8x12x128xf32>, tensor<8x128x32xf32>)
      outs(%zeros : tensor<4x8x12x32xf32>) -> tensor<4x8x12x32xf32>

  %results = tensor.collapse_shape %outputs [[0, 1, 2], [3]]
      : tensor<4x8x12x32xf32> into tensor<384x32xf32>
  %y = tok.combine %results, %slots, %weights {segments = 4}
      : (tensor<384x32xf32>, tensor<64x2xi32>, tensor<64x2xf32>) -> tensor<64x32xf32>
  return %y : tensor<64x32xf32>
}
