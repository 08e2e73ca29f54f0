// 40 steps of SGD on a tied embedding and head. No size divides evenly: 101 rows
// and 63 tokens are each split two ways.

shard.grid @grid(shape = 2x2)  // axis 0: batch, axis 1: vocabulary

!table = tensor<101x32xf32>
!batches = tensor<40x63xi64>
!tokens = tensor<63xi64>
!scalars = tensor<63xf32>
!states = tensor<63x32xf32>
!logits = tensor<63x101xf32>

// Returns the gradient of the summed loss, and each token's loss.
func.func private @gradient(%table: !table, %ids: !tokens, %targets: !tokens)
    -> (!table, !scalars) {
  %no_logits = arith.constant dense<0.0> : !logits
  %no_states = arith.constant dense<0.0> : !states
  %ones = arith.constant dense<1.0> : !scalars

  %states = tok.embedding %table, %ids : (!table, !tokens) -> !states
  %logits = linalg.contract indexing_maps = [
      affine_map<(t, v, h) -> (t, h)>, affine_map<(t, v, h) -> (v, h)>,
      affine_map<(t, v, h) -> (t, v)>]
      ins(%states, %table : !states, !table) outs(%no_logits : !logits) -> !logits
  %loss, %logsumexp = tok.cross_entropy %logits, %targets
      : (!logits, !tokens) -> (!scalars, !scalars)

  %grad_logits = tok.cross_entropy_grad %ones, %logits, %targets, %logsumexp
      : (!scalars, !logits, !tokens, !scalars) -> !logits
  %grad_states = linalg.matmul ins(%grad_logits, %table : !logits, !table)
      outs(%no_states : !states) -> !states
  %as_embedding = tok.embedding_grad %grad_states, %ids : (!states, !tokens) -> !table
  // The head's share joins the embedding's before the batch is summed over.
  %grad_table = linalg.contract indexing_maps = [
      affine_map<(v, h, t) -> (t, v)>, affine_map<(v, h, t) -> (t, h)>,
      affine_map<(v, h, t) -> (v, h)>]
      ins(%grad_logits, %states : !logits, !states)
      outs(%as_embedding : !table) -> !table
  return %grad_table, %loss : !table, !scalars
}

func.func @train(
    %initial: !table {tok.sharding = #tok.sharding<@grid, [[1], []]>},
    %all_ids: !batches {tok.sharding = #tok.sharding<@grid, [[], [0]]>},
    %all_targets: !batches {tok.sharding = #tok.sharding<@grid, [[], [0]]>},
    %rate: f32)
    -> (!table {tok.sharding = #tok.sharding<@grid, [[1], []]>},
        tensor<40x63xf32> {tok.sharding = #tok.sharding<@grid, [[], [0]]>}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %steps = arith.constant 40 : index
  %rates = tensor.splat %rate : !table
  %no_losses = tensor.empty() : tensor<40x63xf32>
  %trained, %all_losses = scf.for %step = %c0 to %steps step %c1
      iter_args(%table = %initial, %losses = %no_losses)
      -> (!table, tensor<40x63xf32>) {
    %ids = tensor.extract_slice %all_ids[%step, 0] [1, 63] [1, 1]
        : !batches to !tokens
    %targets = tensor.extract_slice %all_targets[%step, 0] [1, 63] [1, 1]
        : !batches to !tokens
    %grad, %loss = func.call @gradient(%table, %ids, %targets)
        : (!table, !tokens, !tokens) -> (!table, !scalars)
    %change = arith.mulf %grad, %rates : !table
    %next = arith.subf %table, %change : !table
    %logged = tensor.insert_slice %loss into %losses[%step, 0] [1, 63] [1, 1]
        : !scalars into tensor<40x63xf32>
    scf.yield %next, %logged : !table, tensor<40x63xf32>
  }
  return %trained, %all_losses : !table, tensor<40x63xf32>
}
