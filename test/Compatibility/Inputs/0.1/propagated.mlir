module {
  shard.grid @grid(shape = 2x2)
  func.func @tables(%arg0: tensor<11x4xf32> {tok.donate, tok.sharding = #tok.sharding<@grid, [[1], []]>}, %arg1: tensor<?xi32> {tok.sharding = #tok.sharding<@grid, [[0]]>}, %arg2: tensor<3x2xi64> {tok.sharding = #tok.sharding<@grid, [[], []]>}) -> (tensor<?x4xf32> {tok.sharding = #tok.sharding<@grid, [[0], []]>}, tensor<3x4xf32> {tok.sharding = #tok.sharding<@grid, [[1], []]>}, tensor<11x4xf32> {tok.sharding = #tok.sharding<@grid, [[], []]>}, tensor<11x4xf32> {tok.sharding = #tok.sharding<@grid, [[], []]>}, tensor<?xi64> {tok.sharding = #tok.sharding<@grid, [[]]>}, tensor<?x4xf32> {tok.sharding = #tok.sharding<@grid, [[], []]>}, tensor<11x4xf32> {tok.sharding = #tok.sharding<@grid, [[1], []]>}) {
    %0 = tok.embedding %arg0, %arg1 {pad_id = -7 : i64, tok.result_shardings = [#tok.sharding<@grid, [[0], []]>], vocab_size = 10 : i64} : (tensor<11x4xf32>, tensor<?xi32>) -> tensor<?x4xf32>
    %1 = tok.codebook_sum %arg0, %arg2 {codebook_offsets = array<i64: 0, 5>, pad_id = -2 : i64, tok.result_shardings = [#tok.sharding<@grid, [[], []]>], vocab_size = 10 : i64} : (tensor<11x4xf32>, tensor<3x2xi64>) -> tensor<3x4xf32>
    %2 = tok.embedding_grad %0, %arg1 {pad_id = -7 : i64, padding_idx = -1 : i64, scale_grad_by_freq = true, tok.result_shardings = [#tok.sharding<@grid, [[], []]>], vocab_size = 10 : i64} : (tensor<?x4xf32>, tensor<?xi32>) -> tensor<11x4xf32>
    %3 = tok.codebook_sum_grad %1, %arg2 {codebook_offsets = array<i64: 0, 5>, pad_id = -2 : i64, padding_idx = 1 : i64, scale_grad_by_freq = true, tok.result_shardings = [#tok.sharding<@grid, [[], []]>], vocab_size = 10 : i64} : (tensor<3x4xf32>, tensor<3x2xi64>) -> tensor<11x4xf32>
    %rows, %values = tok.embedding_sparse_grad %0, %arg1 {pad_id = -7 : i64, padding_idx = 9 : i64, scale_grad_by_freq = true, tok.result_shardings = [#tok.sharding<@grid, [[]]>, #tok.sharding<@grid, [[], []]>], vocab_size = 10 : i64} : (tensor<?x4xf32>, tensor<?xi32>) -> (tensor<?xi64>, tensor<?x4xf32>)
    %4 = tok.embedding_renorm %arg0, %arg1 {max_norm = 1.500000e+00 : f64, norm_type = 1.000000e+00 : f64, pad_id = -7 : i64, tok.result_shardings = [#tok.sharding<@grid, [[1], []]>], vocab_size = 10 : i64} : (tensor<11x4xf32>, tensor<?xi32>) -> tensor<11x4xf32>
    return %0, %1, %2, %3, %rows, %values, %4 : tensor<?x4xf32>, tensor<3x4xf32>, tensor<11x4xf32>, tensor<11x4xf32>, tensor<?xi64>, tensor<?x4xf32>, tensor<11x4xf32>
  }
  func.func @vocabulary(%arg0: tensor<3x13xf32> {tok.sharding = #tok.sharding<@grid, [[0], [1]]>}, %arg1: tensor<3x1xi32> {tok.sharding = #tok.sharding<@grid, [[0], []]>}, %arg2: tensor<3xi64> {tok.sharding = #tok.sharding<@grid, [[0]]>}) -> (tensor<3x13xf32> {tok.sharding = #tok.sharding<@grid, [[0], [1]]>}, tensor<3x13xf32> {tok.sharding = #tok.sharding<@grid, [[0], [1]]>}, tensor<3x2xf32> {tok.sharding = #tok.sharding<@grid, [[0], []]>}, tensor<3x2xi32> {tok.sharding = #tok.sharding<@grid, [[0], []]>}, tensor<3xf32> {tok.sharding = #tok.sharding<@grid, [[0]]>}, tensor<3x13xf32> {tok.sharding = #tok.sharding<@grid, [[0], [1]]>}) {
    %0 = tok.vocab_mask %arg0 {fill = -5.000000e+01 : f64, tok.result_shardings = [#tok.sharding<@grid, [[0], [1]]>], vocab_size = 11 : i64} : (tensor<3x13xf32>) -> tensor<3x13xf32>
    %1 = tok.token_mask %arg0, %arg1 {fill = -6.000000e+01 : f64, tok.result_shardings = [#tok.sharding<@grid, [[0], [1]]>], vocab_size = 11 : i64} : (tensor<3x13xf32>, tensor<3x1xi32>) -> tensor<3x13xf32>
    %values, %indices = tok.topk %arg0 {k = 2 : i64, tok.result_shardings = [#tok.sharding<@grid, [[0], []]>, #tok.sharding<@grid, [[0], []]>], vocab_size = 11 : i64} : (tensor<3x13xf32>) -> (tensor<3x2xf32>, tensor<3x2xi32>)
    %loss, %logsumexp = tok.cross_entropy %arg0, %arg2 {ignore_index = -1 : i64, label_smoothing = 2.500000e-01 : f64, tok.result_shardings = [#tok.sharding<@grid, [[0]]>, #tok.sharding<@grid, [[0]]>], vocab_size = 11 : i64} : (tensor<3x13xf32>, tensor<3xi64>) -> (tensor<3xf32>, tensor<3xf32>)
    %2 = tok.cross_entropy_grad %loss, %arg0, %arg2, %logsumexp {ignore_index = -1 : i64, label_smoothing = 2.500000e-01 : f64, tok.result_shardings = [#tok.sharding<@grid, [[0], [1]]>], vocab_size = 11 : i64} : (tensor<3xf32>, tensor<3x13xf32>, tensor<3xi64>, tensor<3xf32>) -> tensor<3x13xf32>
    return %0, %1, %values, %indices, %loss, %2 : tensor<3x13xf32>, tensor<3x13xf32>, tensor<3x2xf32>, tensor<3x2xi32>, tensor<3xf32>, tensor<3x13xf32>
  }
  func.func @routing(%arg0: tensor<3x8xf32> {tok.sharding = #tok.sharding<@grid, [[0, 1], []]>}, %arg1: tensor<8xf32> {tok.sharding = #tok.sharding<@grid, [[]]>}) -> (tensor<3x3xf32> {tok.sharding = #tok.sharding<@grid, [[0, 1], []]>}, tensor<3x3xi32> {tok.sharding = #tok.sharding<@grid, [[0, 1], []]>}, tensor<3x8xf32> {tok.sharding = #tok.sharding<@grid, [[0, 1], []]>}, tensor<3x3xf32> {tok.sharding = #tok.sharding<@grid, [[0, 1], []]>}, tensor<3x3xf32> {tok.sharding = #tok.sharding<@grid, [[0, 1], []]>}) {
    %sharding = shard.sharding @grid split_axes = [[0, 1]] : !shard.sharding
    %sharding_annotated = shard.shard %arg0 to %sharding {tok.result_shardings = [#tok.sharding<@grid, [[0, 1], []]>]} : tensor<3x8xf32>
    %weights, %ids = tok.grouped_topk %sharding_annotated, %arg1 {group_score = #tok.group_score<max>, n_group = 4 : i64, renormalize = false, scale = 2.500000e+00 : f64, score_type = f16, scoring = #tok.scoring<softmax>, tok.result_shardings = [#tok.sharding<@grid, [[0, 1], []]>, #tok.sharding<@grid, [[0, 1], []]>], top_k = 3 : i64, topk_group = 2 : i64} : (tensor<3x8xf32>, tensor<8xf32>) -> (tensor<3x3xf32>, tensor<3x3xi32>)
    %0 = tok.grouped_topk_grad %weights, %sharding_annotated, %ids {group_score = #tok.group_score<max>, n_group = 4 : i64, renormalize = false, scale = 2.500000e+00 : f64, score_type = f16, scoring = #tok.scoring<softmax>, tok.result_shardings = [#tok.sharding<@grid, [[0, 1], []]>], top_k = 3 : i64, topk_group = 2 : i64} : (tensor<3x3xf32>, tensor<3x8xf32>, tensor<3x3xi32>) -> tensor<3x8xf32>
    %weights_0, %ids_1 = tok.grouped_topk %sharding_annotated {scoring = #tok.scoring<sqrt_softplus>, tok.result_shardings = [#tok.sharding<@grid, [[0, 1], []]>, #tok.sharding<@grid, [[0, 1], []]>], top_k = 3 : i64} : (tensor<3x8xf32>) -> (tensor<3x3xf32>, tensor<3x3xi32>)
    %weights_2, %ids_3 = tok.grouped_topk %sharding_annotated {n_group = 2 : i64, tok.result_shardings = [#tok.sharding<@grid, [[0, 1], []]>, #tok.sharding<@grid, [[0, 1], []]>], top_k = 3 : i64} : (tensor<3x8xf32>) -> (tensor<3x3xf32>, tensor<3x3xi32>)
    return %weights, %ids, %0, %weights_0, %weights_2 : tensor<3x3xf32>, tensor<3x3xi32>, tensor<3x8xf32>, tensor<3x3xf32>, tensor<3x3xf32>
  }
  func.func @packing(%arg0: tensor<4x5xi1> {tok.sharding = #tok.sharding<@grid, [[0], []]>}, %arg1: tensor<4x5xf16> {tok.sharding = #tok.sharding<@grid, [[0], []]>}) -> (tensor<20xi32> {tok.sharding = #tok.sharding<@grid, [[0]]>}, tensor<6xi32> {tok.sharding = #tok.sharding<@grid, [[0]]>}, tensor<4xi32> {tok.sharding = #tok.sharding<@grid, [[0]]>}, tensor<i32> {tok.sharding = #tok.sharding<@grid, []>}, tensor<20xf16> {tok.sharding = #tok.sharding<@grid, [[0]]>}, tensor<4x5xf16> {tok.sharding = #tok.sharding<@grid, [[0], []]>}, tensor<20xf32> {tok.sharding = #tok.sharding<@grid, [[0]]>}, tensor<168xf32> {tok.sharding = #tok.sharding<@grid, [[0]]>}) {
    %indices, %cu_seqlens, %lengths, %max_seqlen = tok.unpad_plan %arg0 {align = 2 : i64, min_length = 3 : i64, segments = 2 : i64, tok.result_shardings = [#tok.sharding<@grid, [[0]]>, #tok.sharding<@grid, [[0]]>, #tok.sharding<@grid, [[0]]>, #tok.sharding<@grid, []>]} : (tensor<4x5xi1>) -> (tensor<20xi32>, tensor<6xi32>, tensor<4xi32>, tensor<i32>)
    %0 = tok.unpad %arg1, %indices {fill = -3.000000e+00 : f64, segments = 2 : i64, tok.result_shardings = [#tok.sharding<@grid, [[0]]>]} : (tensor<4x5xf16>, tensor<20xi32>) -> tensor<20xf16>
    %1 = tok.pad %0, %indices {segments = 2 : i64, tok.result_shardings = [#tok.sharding<@grid, [[0], []]>]} : (tensor<20xf16>, tensor<20xi32>) -> tensor<4x5xf16>
    %2 = tok.key_bias %arg0, %indices {fill = -5.000000e+00 : f64, segments = 2 : i64, tok.result_shardings = [#tok.sharding<@grid, [[0]]>]} : (tensor<4x5xi1>, tensor<20xi32>) -> tensor<20xf32>
    %3 = tok.pair_bias %arg0, %indices, %cu_seqlens {fill = -6.000000e+00 : f64, heads = 2 : i64, segments = 2 : i64, tok.result_shardings = [#tok.sharding<@grid, [[0]]>]} : (tensor<4x5xi1>, tensor<20xi32>, tensor<6xi32>) -> tensor<168xf32>
    return %indices, %cu_seqlens, %lengths, %max_seqlen, %0, %1, %2, %3 : tensor<20xi32>, tensor<6xi32>, tensor<4xi32>, tensor<i32>, tensor<20xf16>, tensor<4x5xf16>, tensor<20xf32>, tensor<168xf32>
  }
  func.func @others(%arg0: tensor<4x4xf32> {tok.sharding = #tok.sharding<@grid, [[0], []]>}, %arg1: index) -> (tensor<4x4xf32> {tok.sharding = #tok.sharding<@grid, [[], [0]]>}, tensor<2xi32> {tok.sharding = #tok.sharding<@grid, [[]]>}, i1) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %0 = scf.for %arg2 = %c0 to %arg1 step %c1 iter_args(%arg3 = %arg0) -> (tensor<4x4xf32>) {
      %4 = arith.addf %arg3, %arg3 {tok.result_shardings = [#tok.sharding<@grid, [[0], []]>]} : tensor<4x4xf32>
      scf.yield %4 : tensor<4x4xf32>
    } {tok.iter_shardings = [#tok.sharding<@grid, [[0], []]>], tok.result_shardings = [#tok.sharding<@grid, [[0], []]>]}
    %cst = arith.constant {tok.result_shardings = [#tok.sharding<@grid, [[]]>]} dense<[3, 4]> : tensor<2xi32>
    %1 = arith.cmpi sgt, %arg1, %c0 : index
    %2 = arith.index_cast %arg1 : index to i64
    %3 = tok.check %1, %2 {message = "{} steps are too few"} : (i1, i64) -> i1
    return %0, %cst, %3 : tensor<4x4xf32>, tensor<2xi32>, i1
  }
}

