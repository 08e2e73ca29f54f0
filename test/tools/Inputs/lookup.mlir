shard.grid @grid(shape = 2)

func.func @main(%table: tensor<5x4xbf16>, %ids: tensor<?xi32>)
    -> (tensor<?x4xbf16>, tensor<?xi32>) {
  %rows = tok.embedding %table, %ids
      : (tensor<5x4xbf16>, tensor<?xi32>) -> tensor<?x4xbf16>
  return %rows, %ids : tensor<?x4xbf16>, tensor<?xi32>
}

func.func @split(
    %table: tensor<5x4xbf16> {tok.sharding = #tok.sharding<@grid, [[0], []]>},
    %ids: tensor<?xi32>)
    -> (tensor<?x4xbf16> {tok.sharding = #tok.sharding<@grid, [[], []]>}) {
  %rows = tok.embedding %table, %ids
      : (tensor<5x4xbf16>, tensor<?xi32>) -> tensor<?x4xbf16>
  return %rows : tensor<?x4xbf16>
}
