// A lookup of ours, then the host's op. Neither size divides by its axis.
shard.grid @grid(shape = 2x2)

func.func @main(
    %table: tensor<11x5xf32> {tok.sharding = #tok.sharding<@grid, [[0], [1]]>},
    %ids: tensor<3xi32>)
    -> (tensor<3x11xf32> {tok.sharding = #tok.sharding<@grid, [[], [0]]>}) {
  %states = tok.embedding %table, %ids
      : (tensor<11x5xf32>, tensor<3xi32>) -> tensor<3x5xf32>
  %logits = host.logits %states, %table
      : (tensor<3x5xf32>, tensor<11x5xf32>) -> tensor<3x11xf32>
  return %logits : tensor<3x11xf32>
}
