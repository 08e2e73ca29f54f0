// Both ends of GPT-2, with its 50257 tokens split over three ranks. They do not
// divide, so the last rank holds a row of padding. gpt2.py runs this on the
// published weights.

shard.grid @grid(shape = 3)

#by_vocab = #tok.sharding<@grid, [[0], []]>
#whole    = #tok.sharding<@grid, [[], []]>

// Each token's row, plus the row of its position.
func.func @embed(%wte: tensor<50257x768xf32> {tok.sharding = #by_vocab},
                 %wpe: tensor<1024x768xf32>, %ids: tensor<?xi64>)
    -> (tensor<?x768xf32> {tok.sharding = #whole}) {
  %c0 = arith.constant 0 : index
  %length = tensor.dim %ids, %c0 : tensor<?xi64>
  %counting = tensor.generate %length {
  ^bb0(%i: index):
    %position = arith.index_cast %i : index to i64
    tensor.yield %position : i64
  } : tensor<?xi64>

  %tokens = tok.embedding %wte, %ids
      : (tensor<50257x768xf32>, tensor<?xi64>) -> tensor<?x768xf32>
  %positions = tok.embedding %wpe, %counting
      : (tensor<1024x768xf32>, tensor<?xi64>) -> tensor<?x768xf32>
  %sum = arith.addf %tokens, %positions : tensor<?x768xf32>
  return %sum : tensor<?x768xf32>
}

// The five likeliest tokens after each position. The head is the same table, so
// each rank computes a third of the logits, and sends only its five best.
func.func @pick(%wte: tensor<50257x768xf32> {tok.sharding = #by_vocab},
                %states: tensor<?x768xf32>)
    -> (tensor<?x5xf32>, tensor<?x5xi32>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %length = tensor.dim %states, %c0 : tensor<?x768xf32>
  %empty = tensor.empty(%length) : tensor<?x50257xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x50257xf32>)
      -> tensor<?x50257xf32>

  %logits = linalg.matmul
      indexing_maps = [affine_map<(n, v, h) -> (n, h)>,
                       affine_map<(n, v, h) -> (v, h)>,
                       affine_map<(n, v, h) -> (n, v)>]
      ins(%states, %wte : tensor<?x768xf32>, tensor<50257x768xf32>)
      outs(%zeros : tensor<?x50257xf32>) -> tensor<?x50257xf32>
  %scores, %next = tok.topk %logits {k = 5}
      : (tensor<?x50257xf32>) -> (tensor<?x5xf32>, tensor<?x5xi32>)
  return %scores, %next : tensor<?x5xf32>, tensor<?x5xi32>
}
