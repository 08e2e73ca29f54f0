func.func @main(%table: tensor<?x768xbf16>, %ids: tensor<?xi32>) -> tensor<?x768xbf16> {
  %rows = tok.embedding %table, %ids
      : (tensor<?x768xbf16>, tensor<?xi32>) -> tensor<?x768xbf16>
  %negated = arith.negf %rows : tensor<?x768xbf16>
  return %negated : tensor<?x768xbf16>
}
