// Every op and attribute of release 0.2, on a grid that divides few of the sizes.
shard.grid @grid(shape = 2x2)

func.func @tables(
    %table: tensor<11x4xf32> {tok.donate, tok.sharding = #tok.sharding<@grid, [[1], []]>},
    %ids: tensor<?xi32> {tok.sharding = #tok.sharding<@grid, [[0]]>},
    %codes: tensor<3x2xi64>)
    -> (tensor<?x4xf32>, tensor<3x4xf32> {tok.sharding = #tok.sharding<@grid, [[1], []]>},
        tensor<11x4xf32>, tensor<11x4xf32>, tensor<?xi64>, tensor<?x4xf32>, tensor<11x4xf32>) {
  %rows = tok.embedding %table, %ids {pad_id = -7, vocab_size = 10}
      : (tensor<11x4xf32>, tensor<?xi32>) -> tensor<?x4xf32>
  %sums = tok.codebook_sum %table, %codes
      {pad_id = -2, codebook_offsets = array<i64: 0, 5>, codebook_sizes = array<i64: 5, 5>,
       vocab_size = 10}
      : (tensor<11x4xf32>, tensor<3x2xi64>) -> tensor<3x4xf32>
  %dense = tok.embedding_grad %rows, %ids
      {pad_id = -7, padding_idx = -1, scale_grad_by_freq = true, vocab_size = 10}
      : (tensor<?x4xf32>, tensor<?xi32>) -> tensor<11x4xf32>
  %summed = tok.codebook_sum_grad %sums, %codes
      {pad_id = -2, codebook_offsets = array<i64: 0, 5>, codebook_sizes = array<i64: 5, 5>,
       padding_idx = 1,
       scale_grad_by_freq = true, vocab_size = 10}
      : (tensor<3x4xf32>, tensor<3x2xi64>) -> tensor<11x4xf32>
  %touched, %sparse = tok.embedding_sparse_grad %rows, %ids
      {pad_id = -7, padding_idx = 9, scale_grad_by_freq = true, vocab_size = 10}
      : (tensor<?x4xf32>, tensor<?xi32>) -> (tensor<?xi64>, tensor<?x4xf32>)
  %limited = tok.embedding_renorm %table, %ids
      {max_norm = 1.5, norm_type = 1.0, pad_id = -7, vocab_size = 10}
      : (tensor<11x4xf32>, tensor<?xi32>) -> tensor<11x4xf32>
  return %rows, %sums, %dense, %summed, %touched, %sparse, %limited
      : tensor<?x4xf32>, tensor<3x4xf32>, tensor<11x4xf32>, tensor<11x4xf32>,
        tensor<?xi64>, tensor<?x4xf32>, tensor<11x4xf32>
}

func.func @vocabulary(
    %logits: tensor<3x13xf32> {tok.sharding = #tok.sharding<@grid, [[0], [1]]>},
    %bits: tensor<3x1xi32>, %targets: tensor<3xi64>)
    -> (tensor<3x13xf32>, tensor<3x13xf32>, tensor<3x2xf32>, tensor<3x2xi32>,
        tensor<3xf32>, tensor<3x13xf32>) {
  %masked = tok.vocab_mask %logits {vocab_size = 11, fill = -50.0}
      : (tensor<3x13xf32>) -> tensor<3x13xf32>
  %allowed = tok.token_mask %logits, %bits {vocab_size = 11, fill = -60.0}
      : (tensor<3x13xf32>, tensor<3x1xi32>) -> tensor<3x13xf32>
  %values, %indices = tok.topk %logits {k = 2, vocab_size = 11}
      : (tensor<3x13xf32>) -> (tensor<3x2xf32>, tensor<3x2xi32>)
  %loss, %logsumexp = tok.cross_entropy %logits, %targets
      {vocab_size = 11, ignore_index = -1, label_smoothing = 0.25}
      : (tensor<3x13xf32>, tensor<3xi64>) -> (tensor<3xf32>, tensor<3xf32>)
  %grad = tok.cross_entropy_grad %loss, %logits, %targets, %logsumexp
      {vocab_size = 11, ignore_index = -1, label_smoothing = 0.25}
      : (tensor<3xf32>, tensor<3x13xf32>, tensor<3xi64>, tensor<3xf32>) -> tensor<3x13xf32>
  return %masked, %allowed, %values, %indices, %loss, %grad
      : tensor<3x13xf32>, tensor<3x13xf32>, tensor<3x2xf32>, tensor<3x2xi32>,
        tensor<3xf32>, tensor<3x13xf32>
}

func.func @routing(%scores: tensor<3x8xf32>, %bias: tensor<8xf32>)
    -> (tensor<3x3xf32>, tensor<3x3xi32>, tensor<3x8xf32>, tensor<3x3xf32>, tensor<3x3xf32>) {
  %by_token = shard.sharding @grid split_axes = [[0, 1]] : !shard.sharding
  %logits = shard.shard %scores to %by_token : tensor<3x8xf32>
  %weights, %ids = tok.grouped_topk %logits, %bias
      {top_k = 3, n_group = 4, topk_group = 2, scoring = #tok.scoring<softmax>,
       group_score = #tok.group_score<max>, renormalize = false, scale = 2.5, score_type = f16}
      : (tensor<3x8xf32>, tensor<8xf32>) -> (tensor<3x3xf32>, tensor<3x3xi32>)
  %grad = tok.grouped_topk_grad %weights, %logits, %ids
      {top_k = 3, n_group = 4, topk_group = 2, scoring = #tok.scoring<softmax>,
       group_score = #tok.group_score<max>, renormalize = false, scale = 2.5, score_type = f16}
      : (tensor<3x3xf32>, tensor<3x8xf32>, tensor<3x3xi32>) -> tensor<3x8xf32>
  %softplus:2 = tok.grouped_topk %logits {top_k = 3, scoring = #tok.scoring<sqrt_softplus>}
      : (tensor<3x8xf32>) -> (tensor<3x3xf32>, tensor<3x3xi32>)
  %sigmoid:2 = tok.grouped_topk %logits
      {top_k = 3, n_group = 2, scoring = #tok.scoring<sigmoid>,
       group_score = #tok.group_score<top2_sum>}
      : (tensor<3x8xf32>) -> (tensor<3x3xf32>, tensor<3x3xi32>)
  return %weights, %ids, %grad, %softplus#0, %sigmoid#0
      : tensor<3x3xf32>, tensor<3x3xi32>, tensor<3x8xf32>, tensor<3x3xf32>, tensor<3x3xf32>
}

func.func @packing(
    %mask: tensor<4x5xi1> {tok.sharding = #tok.sharding<@grid, [[0], []]>}, %x: tensor<4x5xf16>)
    -> (tensor<20xi32>, tensor<6xi32>, tensor<4xi32>, tensor<i32>, tensor<20xf16>,
        tensor<4x5xf16>, tensor<20xf32>, tensor<168xf32>) {
  %indices, %totals, %lengths, %longest = tok.unpad_plan %mask
      {align = 2, min_length = 3, segments = 2}
      : (tensor<4x5xi1>) -> (tensor<20xi32>, tensor<6xi32>, tensor<4xi32>, tensor<i32>)
  %packed = tok.unpad %x, %indices {fill = -3.0, segments = 2}
      : (tensor<4x5xf16>, tensor<20xi32>) -> tensor<20xf16>
  %padded = tok.pad %packed, %indices {segments = 2}
      : (tensor<20xf16>, tensor<20xi32>) -> tensor<4x5xf16>
  %keys = tok.key_bias %mask, %indices {fill = -5.0, segments = 2}
      : (tensor<4x5xi1>, tensor<20xi32>) -> tensor<20xf32>
  %pairs = tok.pair_bias %mask, %indices, %totals {heads = 2, fill = -6.0, segments = 2}
      : (tensor<4x5xi1>, tensor<20xi32>, tensor<6xi32>) -> tensor<168xf32>
  return %indices, %totals, %lengths, %longest, %packed, %padded, %keys, %pairs
      : tensor<20xi32>, tensor<6xi32>, tensor<4xi32>, tensor<i32>, tensor<20xf16>,
        tensor<4x5xf16>, tensor<20xf32>, tensor<168xf32>
}

func.func @scores(
    %logits: tensor<3x13xf32> {tok.sharding = #tok.sharding<@grid, [[0], [1]]>},
    %ids: tensor<3x2xi32>, %targets: tensor<3xi64>)
    -> (tensor<3x2xf32>, tensor<3xf32>, tensor<3x13xf32>, tensor<3x13xf32>) {
  %picked, %level, %entropy, %rest = tok.log_probs %logits, %ids {vocab_size = 11}
      : (tensor<3x13xf32>, tensor<3x2xi32>)
      -> (tensor<3x2xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>)
  %grad = tok.log_probs_grad %picked, %level, %entropy, %logits, %ids, %level, %entropy, %rest
      {vocab_size = 11}
      : (tensor<3x2xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3x13xf32>, tensor<3x2xi32>,
         tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> tensor<3x13xf32>
  %loss:3 = tok.cross_entropy %logits, %targets
      : (tensor<3x13xf32>, tensor<3xi64>) -> (tensor<3xf32>, tensor<3xf32>, tensor<3xf32>)
  %exact = tok.cross_entropy_grad %loss#0, %logits, %targets, %loss#1, %loss#2
      : (tensor<3xf32>, tensor<3x13xf32>, tensor<3xi64>, tensor<3xf32>, tensor<3xf32>)
      -> tensor<3x13xf32>
  return %picked, %entropy, %grad, %exact
      : tensor<3x2xf32>, tensor<3xf32>, tensor<3x13xf32>, tensor<3x13xf32>
}

func.func @sampling(
    %logits: tensor<3x13xf32> {tok.sharding = #tok.sharding<@grid, [[], [1]]>},
    %ids: tensor<3x2xi32>, %values: tensor<3x2xf32>, %seeds: tensor<3xi64>,
    %counts: tensor<3xi32>, %shares: tensor<3xf32>, %least: tensor<f32>)
    -> (tensor<3x13xf32>, tensor<3xi32>, tensor<3xi32>, tensor<3xi32>) {
  %lowered = tok.penalize %logits, %ids, %ids
      repetition(%shares) frequency(%least) presence(%shares) {vocab_size = 11}
      : (tensor<3x13xf32>, tensor<3x2xi32>, tensor<3x2xi32>, tensor<3xf32>, tensor<f32>,
         tensor<3xf32>) -> tensor<3x13xf32>
  %edited = tok.logit_bias %lowered, %ids, %values {vocab_size = 11}
      : (tensor<3x13xf32>, tensor<3x2xi32>, tensor<3x2xf32>) -> tensor<3x13xf32>
  %of_kept = tok.sample %edited, %seeds, %counts
      temperature(%shares) top_k(%counts) top_p(%shares) min_p(%least)
      {vocab_size = 11, max_top_k = 6, top_p_of = #tok.top_p_of<kept>}
      : (tensor<3x13xf32>, tensor<3xi64>, tensor<3xi32>, tensor<3xf32>, tensor<3xi32>,
         tensor<3xf32>, tensor<f32>) -> tensor<3xi32>
  %of_top_k = tok.sample %logits, %seeds, %counts top_k(%counts) top_p(%shares)
      {top_p_of = #tok.top_p_of<top_k>}
      : (tensor<3x13xf32>, tensor<3xi64>, tensor<3xi32>, tensor<3xi32>, tensor<3xf32>)
      -> tensor<3xi32>
  %of_all = tok.sample %logits, %seeds, %counts top_p(%shares) {top_p_of = #tok.top_p_of<all>}
      : (tensor<3x13xf32>, tensor<3xi64>, tensor<3xi32>, tensor<3xf32>) -> tensor<3xi32>
  return %edited, %of_kept, %of_top_k, %of_all
      : tensor<3x13xf32>, tensor<3xi32>, tensor<3xi32>, tensor<3xi32>
}

func.func @experts(
    %logits: tensor<4x3xf32> {tok.sharding = #tok.sharding<@grid, [[0], []]>},
    %ids: tensor<4x2xi32> {tok.sharding = #tok.sharding<@grid, [[0], []]>})
    -> (tensor<4x2xf32>, tensor<24xi32>, tensor<4x2xi32>, tensor<8xi32>, tensor<6xi32>,
        tensor<4x3xf32>, tensor<24x3xf32>, tensor<4x2xf32>) {
  %weights = tok.route_weights %logits, %ids
      {scoring = #tok.scoring<softmax>, renormalize = false, scale = 2.5, score_type = f16}
      : (tensor<4x3xf32>, tensor<4x2xi32>) -> tensor<4x2xf32>
  %sources, %slots, %offsets, %counts = tok.dispatch_plan %ids
      {num_experts = 3, align = 2, segments = 2, capacity = 4}
      : (tensor<4x2xi32>) -> (tensor<24xi32>, tensor<4x2xi32>, tensor<8xi32>, tensor<6xi32>)
  %rows = tok.embedding %logits, %sources {pad_id = -1}
      : (tensor<4x3xf32>, tensor<24xi32>) -> tensor<24x3xf32>
  %sums = tok.combine %rows, %slots, %weights {segments = 2}
      : (tensor<24x3xf32>, tensor<4x2xi32>, tensor<4x2xf32>) -> tensor<4x3xf32>
  %grad:2 = tok.combine_grad %sums, %rows, %slots, %weights {segments = 2}
      : (tensor<4x3xf32>, tensor<24x3xf32>, tensor<4x2xi32>, tensor<4x2xf32>)
      -> (tensor<24x3xf32>, tensor<4x2xf32>)
  return %weights, %sources, %slots, %offsets, %counts, %sums, %grad#0, %grad#1
      : tensor<4x2xf32>, tensor<24xi32>, tensor<4x2xi32>, tensor<8xi32>, tensor<6xi32>,
        tensor<4x3xf32>, tensor<24x3xf32>, tensor<4x2xf32>
}

// A loop, a change of layout, a constant and a check.
func.func @others(
    %square: tensor<4x4xf32> {tok.sharding = #tok.sharding<@grid, [[0], []]>}, %steps: index)
    -> (tensor<4x4xf32> {tok.sharding = #tok.sharding<@grid, [[], [0]]>}, tensor<2xi32>, i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %doubled = scf.for %i = %c0 to %steps step %c1 iter_args(%x = %square) -> tensor<4x4xf32> {
    %sum = arith.addf %x, %x : tensor<4x4xf32>
    scf.yield %sum : tensor<4x4xf32>
  }
  %constant = arith.constant dense<[3, 4]> : tensor<2xi32>
  %is_positive = arith.cmpi sgt, %steps, %c0 : index
  %value = arith.index_cast %steps : index to i64
  %valid = tok.check %is_positive, %value {message = "{} steps are too few"} : (i1, i64) -> i1
  return %doubled, %constant, %valid : tensor<4x4xf32>, tensor<2xi32>, i1
}
