// One step of a language model that reads and writes both text and audio. The
// transformer's layers are left out: this is all that happens around them.
//
// The program is written on whole tensors. Only its signature says how they are
// split. `./dev demo` runs it.

shard.grid @grid(shape = 2x2) // axis 0: batch, axis 1: vocabulary

#by_batch    = #tok.sharding<@grid, [[0], []]>
#by_batch_3d = #tok.sharding<@grid, [[0], [], []]>
#by_vocab    = #tok.sharding<@grid, [[1], []]>

func.func @decode_step(
    // Four prompts, padded on the left to 16 positions.
    %mask: tensor<4x16xi1> {tok.sharding = #by_batch},
    // A position holds a text token or three audio codes, and -1 elsewhere.
    %ids: tensor<4x16x4xi32> {tok.sharding = #by_batch_3d},
    // 1000 text tokens, three codebooks of 256 codes, and 24 rows of padding.
    %table: tensor<1792x128xbf16> {tok.sharding = #by_vocab},
    %gate: tensor<128x256xbf16>,
    %expert_bias: tensor<256xf32>)
    -> (tensor<48x8xf32>, tensor<48x8xi32>,
        tensor<4x5xf32> {tok.sharding = #by_batch},
        tensor<4x5xi32> {tok.sharding = #by_batch}) {
  // Pack the real tokens into 48 slots. Each half of the batch has its own 24,
  // so no token changes its device.
  %slots, %cu_seqlens, %lengths, %max_seqlen = tok.unpad_plan %mask {segments = 2}
      : (tensor<4x16xi1>)
      -> (tensor<48xi32>, tensor<6xi32>, tensor<4xi32>, tensor<i32>)
  %tokens = tok.unpad %ids, %slots {fill = -1, segments = 2}
      : (tensor<4x16x4xi32>, tensor<48xi32>) -> tensor<48x4xi32>

  // Embed text and audio alike, as the sum of a position's rows.
  %states = tok.codebook_sum %table, %tokens
      {codebook_offsets = array<i64: 0, 1000, 1256, 1512>, vocab_size = 1768}
      : (tensor<1792x128xbf16>, tensor<48x4xi32>) -> tensor<48x128xbf16>

  // DeepSeek-V3's router: 8 of 256 experts, from the best 4 of 8 groups.
  %no_affinity = arith.constant dense<0.0> : tensor<48x256xf32>
  %affinity = linalg.matmul
      ins(%states, %gate : tensor<48x128xbf16>, tensor<128x256xbf16>)
      outs(%no_affinity : tensor<48x256xf32>) -> tensor<48x256xf32>
  %weights, %experts = tok.grouped_topk %affinity, %expert_bias
      {top_k = 8, n_group = 8, topk_group = 4, scale = 2.5}
      : (tensor<48x256xf32>, tensor<256xf32>)
      -> (tensor<48x8xf32>, tensor<48x8xi32>)

  // Restore the batch, and take each prompt's last state.
  %batch = tok.pad %states, %slots {segments = 2}
      : (tensor<48x128xbf16>, tensor<48xi32>) -> tensor<4x16x128xbf16>
  %last = tensor.extract_slice %batch[0, 15, 0] [4, 1, 128] [1, 1, 1]
      : tensor<4x16x128xbf16> to tensor<4x128xbf16>

  // The head is the table again, so the logits are split by vocabulary too.
  %no_logits = arith.constant dense<0.0> : tensor<4x1792xf32>
  %logits = linalg.matmul
      indexing_maps = [affine_map<(b, v, h) -> (b, h)>,
                       affine_map<(b, v, h) -> (v, h)>,
                       affine_map<(b, v, h) -> (b, v)>]
      ins(%last, %table : tensor<4x128xbf16>, tensor<1792x128xbf16>)
      outs(%no_logits : tensor<4x1792xf32>) -> tensor<4x1792xf32>

  // The five best next tokens, of which none is padding.
  %masked = tok.vocab_mask %logits {vocab_size = 1768}
      : (tensor<4x1792xf32>) -> tensor<4x1792xf32>
  %scores, %next = tok.topk %masked {k = 5}
      : (tensor<4x1792xf32>) -> (tensor<4x5xf32>, tensor<4x5xi32>)

  return %weights, %experts, %scores, %next
      : tensor<48x8xf32>, tensor<48x8xi32>, tensor<4x5xf32>, tensor<4x5xi32>
}
