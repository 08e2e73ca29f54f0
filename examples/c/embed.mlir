func.func @main(%table: tensor<4x2xf32>, %ids: tensor<?xi32>) -> tensor<?x2xf32> {
  %rows = tok.embedding %table, %ids
      : (tensor<4x2xf32>, tensor<?xi32>) -> tensor<?x2xf32>
  return %rows : tensor<?x2xf32>
}
