// RUN: tokir-opt %s --split-input-file --verify-diagnostics

func.func @narrow_result(%grad: tensor<2x4xf32>, %ids: tensor<2xi32>) {
  // expected-error @below {{expects a result that is f32 or of the gradient's type, but got 'f16'}}
  %0 = tok.embedding_grad %grad, %ids : (tensor<2x4xf32>, tensor<2xi32>) -> tensor<8x4xf16>
  return
}

// -----

func.func @gradient_rank(%grad: tensor<4xf32>, %ids: tensor<2xi32>) {
  // expected-error @below {{expects a gradient of rank 2, but got 'tensor<4xf32>'}}
  %0 = tok.embedding_grad %grad, %ids : (tensor<4xf32>, tensor<2xi32>) -> tensor<8x4xf32>
  return
}

// -----

func.func @gradient_tokens(%grad: tensor<3x4xf32>, %ids: tensor<2xi32>) {
  // expected-error @below {{expects the gradient to match the ids in dimension 0, but 3 is not 2}}
  %0 = tok.embedding_grad %grad, %ids : (tensor<3x4xf32>, tensor<2xi32>) -> tensor<8x4xf32>
  return
}

// -----

func.func @gradient_width(%grad: tensor<2x4xf32>, %ids: tensor<2xi32>) {
  // expected-error @below {{expects the result to be as wide as the gradient, but 5 is not 4}}
  %0 = tok.embedding_grad %grad, %ids : (tensor<2x4xf32>, tensor<2xi32>) -> tensor<8x5xf32>
  return
}

// -----

func.func @result_rank(%grad: tensor<2x4xf32>, %ids: tensor<2xi32>) {
  // expected-error @below {{result #0 must be 2D tensor}}
  %0 = tok.embedding_grad %grad, %ids : (tensor<2x4xf32>, tensor<2xi32>) -> tensor<f32>
  return
}

// -----

func.func @missing_rows(%grad: tensor<2x4xf32>, %ids: tensor<2xi32>) {
  // expected-error @below {{expects an index operand for the result's dynamic number of rows}}
  %0 = tok.embedding_grad %grad, %ids : (tensor<2x4xf32>, tensor<2xi32>) -> tensor<?x4xf32>
  return
}

// -----

func.func @offset_without_size(%grad: tensor<2x4xf32>, %ids: tensor<2xi32>, %rows: index, %offset: index) {
  // expected-error @below {{expects the size of the whole vocabulary beside a shard's offset}}
  %0 = tok.embedding_grad %grad, %ids, %rows, %offset : (tensor<2x4xf32>, tensor<2xi32>, index, index) -> tensor<?x4xf32>
  return
}

// -----

func.func @vocabulary_too_large(%grad: tensor<2x4xf32>, %ids: tensor<2xi32>) {
  // expected-error @below {{expects 'vocab_size' to be at most the number of rows, but 9 exceeds 8}}
  %0 = tok.embedding_grad %grad, %ids {vocab_size = 9} : (tensor<2x4xf32>, tensor<2xi32>) -> tensor<8x4xf32>
  return
}

// -----

func.func @padding_idx_too_high(%grad: tensor<2x4xf32>, %ids: tensor<2xi32>) {
  // expected-error @below {{expects 'padding_idx' to name a row of the vocabulary, but 6 exceeds 5}}
  %0 = tok.embedding_grad %grad, %ids {padding_idx = 6, vocab_size = 6} : (tensor<2x4xf32>, tensor<2xi32>) -> tensor<8x4xf32>
  return
}

// -----

func.func @padding_idx_too_low(%grad: tensor<2x4xf32>, %ids: tensor<2xi32>) {
  // expected-error @below {{expects 'padding_idx' to name a row of the vocabulary, but -8 exceeds -9}}
  %0 = tok.embedding_grad %grad, %ids {padding_idx = -9} : (tensor<2x4xf32>, tensor<2xi32>) -> tensor<8x4xf32>
  return
}

// -----

func.func @dynamic_codebooks(%grad: tensor<2x4xf32>, %ids: tensor<2x?xi32>) {
  // expected-error @below {{expects a static, positive number of codebooks}}
  %0 = tok.codebook_sum_grad %grad, %ids : (tensor<2x4xf32>, tensor<2x?xi32>) -> tensor<8x4xf32>
  return
}

// -----

func.func @offset_count(%grad: tensor<2x4xf32>, %ids: tensor<2x3xi32>) {
  // expected-error @below {{expects one offset for each of the 3 codebooks, but got 1}}
  %0 = tok.codebook_sum_grad %grad, %ids {codebook_offsets = array<i64: 0>} : (tensor<2x4xf32>, tensor<2x3xi32>) -> tensor<8x4xf32>
  return
}

// -----

func.func @gradient_for_each_codebook(%grad: tensor<2x3x4xf32>, %ids: tensor<2x3xi32>) {
  // expected-error @below {{expects a gradient of rank 2}}
  %0 = tok.codebook_sum_grad %grad, %ids : (tensor<2x3x4xf32>, tensor<2x3xi32>) -> tensor<8x4xf32>
  return
}

// -----

func.func @sparse_without_vocabulary(%grad: tensor<2x4xf32>, %ids: tensor<2xi32>) {
  // expected-error @below {{requires attribute 'vocab_size'}}
  %0:2 = tok.embedding_sparse_grad %grad, %ids : (tensor<2x4xf32>, tensor<2xi32>) -> (tensor<?xi64>, tensor<?x4xf32>)
  return
}

// -----

func.func @sparse_lengths(%grad: tensor<2x4xf32>, %ids: tensor<2xi32>) {
  // expected-error @below {{expects rows and values of the same static length, or both of a dynamic one}}
  %0:2 = tok.embedding_sparse_grad %grad, %ids {vocab_size = 8} : (tensor<2x4xf32>, tensor<2xi32>) -> (tensor<2xi64>, tensor<?x4xf32>)
  return
}

// -----

func.func @negative_max_norm(%table: tensor<8x4xf32>, %ids: tensor<2xi32>) {
  // expected-error @below {{expects a 'max_norm' of at least 0}}
  %0 = tok.embedding_renorm %table, %ids {max_norm = -1.0} : (tensor<8x4xf32>, tensor<2xi32>) -> tensor<8x4xf32>
  return
}

// -----

func.func @nan_norm_type(%table: tensor<8x4xf32>, %ids: tensor<2xi32>) {
  // expected-error @below {{expects a 'norm_type' that is not NaN}}
  %0 = tok.embedding_renorm %table, %ids {max_norm = 1.0, norm_type = 0x7FF8000000000000 : f64} : (tensor<8x4xf32>, tensor<2xi32>) -> tensor<8x4xf32>
  return
}

// -----

func.func @renorm_result(%table: tensor<8x4xf32>, %ids: tensor<2xi32>) {
  // expected-error @below {{expects the result to match the table in dimension 0, but 7 is not 8}}
  %0 = tok.embedding_renorm %table, %ids {max_norm = 1.0} : (tensor<8x4xf32>, tensor<2xi32>) -> tensor<7x4xf32>
  return
}

// -----

func.func @late_norms(%table: tensor<8x4xf32>, %ids: tensor<2xi32>, %size: index, %norms: tensor<2xf32>) {
  // expected-error @below {{expects the norms just after the ids}}
  %0 = tok.embedding_renorm %table, %ids, %size, %norms {max_norm = 1.0} : (tensor<8x4xf32>, tensor<2xi32>, index, tensor<2xf32>) -> tensor<8x4xf32>
  return
}

// -----

func.func @norms_rank(%table: tensor<8x4xf32>, %ids: tensor<2xi32>, %norms: tensor<f32>) {
  // expected-error @below {{expects norms of rank 1}}
  %0 = tok.embedding_renorm %table, %ids, %norms {max_norm = 1.0} : (tensor<8x4xf32>, tensor<2xi32>, tensor<f32>) -> tensor<8x4xf32>
  return
}

// -----

func.func @norms_length(%table: tensor<8x4xf32>, %ids: tensor<2xi32>, %norms: tensor<3xf32>) {
  // expected-error @below {{expects the norms to match the ids in dimension 0, but 3 is not 2}}
  %0 = tok.embedding_renorm %table, %ids, %norms {max_norm = 1.0} : (tensor<8x4xf32>, tensor<2xi32>, tensor<3xf32>) -> tensor<8x4xf32>
  return
}

// -----

func.func @dynamic_experts(%grad: tensor<3x2xf32>, %logits: tensor<3x?xf32>, %ids: tensor<3x2xi32>) {
  // expected-error @below {{expects a static, positive number of experts that fits in i32}}
  %0 = tok.grouped_topk_grad %grad, %logits, %ids {top_k = 2} : (tensor<3x2xf32>, tensor<3x?xf32>, tensor<3x2xi32>) -> tensor<3x?xf32>
  return
}

// -----

func.func @weights_rank(%grad: tensor<2xf32>, %logits: tensor<3x8xf32>, %ids: tensor<3x2xi32>) {
  // expected-error @below {{expects a gradient of rank 2}}
  %0 = tok.grouped_topk_grad %grad, %logits, %ids {top_k = 2} : (tensor<2xf32>, tensor<3x8xf32>, tensor<3x2xi32>) -> tensor<3x8xf32>
  return
}

// -----

func.func @ids_rank(%grad: tensor<3x2xf32>, %logits: tensor<3x8xf32>, %ids: tensor<2xi32>) {
  // expected-error @below {{expects ids of rank 2}}
  %0 = tok.grouped_topk_grad %grad, %logits, %ids {top_k = 2} : (tensor<3x2xf32>, tensor<3x8xf32>, tensor<2xi32>) -> tensor<3x8xf32>
  return
}

// -----

func.func @too_few_experts(%grad: tensor<3x2xf32>, %logits: tensor<3x1xf32>, %ids: tensor<3x2xi32>) {
  // expected-error @below {{expects 'top_k' to be at most the number of experts, but 2 exceeds 1}}
  %0 = tok.grouped_topk_grad %grad, %logits, %ids {top_k = 2} : (tensor<3x2xf32>, tensor<3x1xf32>, tensor<3x2xi32>) -> tensor<3x1xf32>
  return
}

// -----

func.func @router_tokens(%grad: tensor<3x2xf32>, %logits: tensor<3x8xf32>, %ids: tensor<4x2xi32>) {
  // expected-error @below {{expects the gradient and the ids to match the logits in dimension 0, but 4 is not 3}}
  %0 = tok.grouped_topk_grad %grad, %logits, %ids {top_k = 2} : (tensor<3x2xf32>, tensor<3x8xf32>, tensor<4x2xi32>) -> tensor<3x8xf32>
  return
}

// -----

func.func @router_columns(%grad: tensor<3x1xf32>, %logits: tensor<3x8xf32>, %ids: tensor<3x2xi32>) {
  // expected-error @below {{expects the gradient and the ids to have 'top_k' columns, but 1 is not 2}}
  %0 = tok.grouped_topk_grad %grad, %logits, %ids {top_k = 2} : (tensor<3x1xf32>, tensor<3x8xf32>, tensor<3x2xi32>) -> tensor<3x8xf32>
  return
}

// -----

func.func @router_result(%grad: tensor<3x2xf32>, %logits: tensor<3x8xf32>, %ids: tensor<3x2xi32>) {
  // expected-error @below {{expects the result to match the logits in dimension 1, but 2 is not 8}}
  %0 = tok.grouped_topk_grad %grad, %logits, %ids {top_k = 2} : (tensor<3x2xf32>, tensor<3x8xf32>, tensor<3x2xi32>) -> tensor<3x2xf32>
  return
}

// -----

func.func @smoothing(%logits: tensor<3x8xf16>, %targets: tensor<3xi64>) {
  // expected-error @below {{expects a 'label_smoothing' from 0 to 1}}
  %0:2 = tok.cross_entropy %logits, %targets {label_smoothing = 1.5} : (tensor<3x8xf16>, tensor<3xi64>) -> (tensor<3xf32>, tensor<3xf32>)
  return
}

// -----

func.func @targets_rank(%logits: tensor<3x8xf16>, %targets: tensor<3x1xi64>) {
  // expected-error @below {{expects targets of rank 1}}
  %0:2 = tok.cross_entropy %logits, %targets : (tensor<3x8xf16>, tensor<3x1xi64>) -> (tensor<3xf32>, tensor<3xf32>)
  return
}

// -----

func.func @targets_length(%logits: tensor<3x8xf16>, %targets: tensor<4xi64>) {
  // expected-error @below {{expects the targets to match the logits in dimension 0, but 4 is not 3}}
  %0:2 = tok.cross_entropy %logits, %targets : (tensor<3x8xf16>, tensor<4xi64>) -> (tensor<3xf32>, tensor<3xf32>)
  return
}

// -----

func.func @too_few_columns(%logits: tensor<3x8xf16>, %targets: tensor<3xi64>) {
  // expected-error @below {{expects 'vocab_size' to be at most the number of columns, but 9 exceeds 8}}
  %0:2 = tok.cross_entropy %logits, %targets {vocab_size = 9} : (tensor<3x8xf16>, tensor<3xi64>) -> (tensor<3xf32>, tensor<3xf32>)
  return
}

// -----

func.func @mean_loss(%logits: tensor<3x8xf16>, %targets: tensor<3xi64>) {
  // expected-error @below {{expects a result of rank 1}}
  %0:2 = tok.cross_entropy %logits, %targets : (tensor<3x8xf16>, tensor<3xi64>) -> (tensor<f32>, tensor<3xf32>)
  return
}

// -----

func.func @loss_length(%logits: tensor<3x8xf16>, %targets: tensor<3xi64>) {
  // expected-error @below {{expects the results to match the logits in dimension 0, but 2 is not 3}}
  %0:2 = tok.cross_entropy %logits, %targets : (tensor<3x8xf16>, tensor<3xi64>) -> (tensor<3xf32>, tensor<2xf32>)
  return
}

// -----

func.func @scalar_grad_loss(%grad: tensor<f32>, %logits: tensor<3x8xf16>, %targets: tensor<3xi64>, %logsumexp: tensor<3xf32>) {
  // expected-error @below {{expects a gradient of rank 1}}
  %0 = tok.cross_entropy_grad %grad, %logits, %targets, %logsumexp : (tensor<f32>, tensor<3x8xf16>, tensor<3xi64>, tensor<3xf32>) -> tensor<3x8xf16>
  return
}

// -----

func.func @logsumexp_rank(%grad: tensor<3xf32>, %logits: tensor<3x8xf16>, %targets: tensor<3xi64>, %logsumexp: tensor<3x1xf32>) {
  // expected-error @below {{expects a logsumexp of rank 1}}
  %0 = tok.cross_entropy_grad %grad, %logits, %targets, %logsumexp : (tensor<3xf32>, tensor<3x8xf16>, tensor<3xi64>, tensor<3x1xf32>) -> tensor<3x8xf16>
  return
}

// -----

func.func @grad_loss_length(%grad: tensor<2xf32>, %logits: tensor<3x8xf16>, %targets: tensor<3xi64>, %logsumexp: tensor<3xf32>) {
  // expected-error @below {{expects the gradient to match the logits in dimension 0, but 2 is not 3}}
  %0 = tok.cross_entropy_grad %grad, %logits, %targets, %logsumexp : (tensor<2xf32>, tensor<3x8xf16>, tensor<3xi64>, tensor<3xf32>) -> tensor<3x8xf16>
  return
}

// -----

func.func @logsumexp_length(%grad: tensor<3xf32>, %logits: tensor<3x8xf16>, %targets: tensor<3xi64>, %logsumexp: tensor<2xf32>) {
  // expected-error @below {{expects the logsumexp to match the logits in dimension 0, but 2 is not 3}}
  %0 = tok.cross_entropy_grad %grad, %logits, %targets, %logsumexp : (tensor<3xf32>, tensor<3x8xf16>, tensor<3xi64>, tensor<2xf32>) -> tensor<3x8xf16>
  return
}

// -----

func.func @unpadded_gradient(%grad: tensor<3xf32>, %logits: tensor<3x8xf16>, %targets: tensor<3xi64>, %logsumexp: tensor<3xf32>) {
  // expected-error @below {{expects the result to match the logits in dimension 1, but 6 is not 8}}
  %0 = tok.cross_entropy_grad %grad, %logits, %targets, %logsumexp {vocab_size = 6} : (tensor<3xf32>, tensor<3x8xf16>, tensor<3xi64>, tensor<3xf32>) -> tensor<3x6xf16>
  return
}
