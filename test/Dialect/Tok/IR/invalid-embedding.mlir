// RUN: tokir-opt %s --split-input-file --verify-diagnostics

func.func @table_rank(%table: tensor<8xf32>, %ids: tensor<2xi32>) {
  // expected-error @below {{operand #0 must be 2D tensor}}
  %0 = tok.embedding %table, %ids : (tensor<8xf32>, tensor<2xi32>) -> tensor<2xf32>
  return
}

// -----

func.func @id_type(%table: tensor<8x4xf32>, %ids: tensor<2xi16>) {
  // expected-error @below {{operand #1 must be ranked tensor of 32-bit signless integer or 64-bit signless integer values}}
  %0 = tok.embedding %table, %ids : (tensor<8x4xf32>, tensor<2xi16>) -> tensor<2x4xf32>
  return
}

// -----

func.func @element_type(%table: tensor<8x4xf32>, %ids: tensor<2xi32>) {
  // expected-error @below {{all of {table, result} have same element type}}
  %0 = tok.embedding %table, %ids : (tensor<8x4xf32>, tensor<2xi32>) -> tensor<2x4xf16>
  return
}

// -----

func.func @result_rank(%table: tensor<8x4xf32>, %ids: tensor<2xi32>) {
  // expected-error @below {{expects a result of rank 2, but got 'tensor<8xf32>'}}
  %0 = tok.embedding %table, %ids : (tensor<8x4xf32>, tensor<2xi32>) -> tensor<8xf32>
  return
}

// -----

func.func @result_tokens(%table: tensor<8x4xf32>, %ids: tensor<2xi32>) {
  // expected-error @below {{expects the result to match the ids in dimension 0, but 3 is not 2}}
  %0 = tok.embedding %table, %ids : (tensor<8x4xf32>, tensor<2xi32>) -> tensor<3x4xf32>
  return
}

// -----

func.func @result_width(%table: tensor<8x4xf32>, %ids: tensor<2xi32>) {
  // expected-error @below {{expects the result to be as wide as the table, but 5 is not 4}}
  %0 = tok.embedding %table, %ids : (tensor<8x4xf32>, tensor<2xi32>) -> tensor<2x5xf32>
  return
}

// -----

func.func @vocabulary_too_large(%table: tensor<8x4xf32>, %ids: tensor<2xi32>) {
  // expected-error @below {{expects 'vocab_size' to be at most the number of rows, but 9 exceeds 8}}
  %0 = tok.embedding %table, %ids {vocab_size = 9}
      : (tensor<8x4xf32>, tensor<2xi32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @vocabulary_negative(%table: tensor<8x4xf32>, %ids: tensor<2xi32>) {
  // expected-error @below {{attribute 'vocab_size' failed to satisfy constraint}}
  %0 = tok.embedding %table, %ids {vocab_size = -1}
      : (tensor<8x4xf32>, tensor<2xi32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @misspelt_attribute(%table: tensor<8x4xf32>, %ids: tensor<2xi32>) {
  // expected-error @below {{has no attribute 'padding_id'; it takes pad_id, vocab_size}}
  %0 = tok.embedding %table, %ids {padding_id = 0}
      : (tensor<8x4xf32>, tensor<2xi32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @offset_without_size(%table: tensor<8x4xf32>, %ids: tensor<2xi32>, %offset: index) {
  // expected-error @below {{expects the size of the whole vocabulary beside a shard's offset}}
  %0 = tok.embedding %table, %ids, %offset
      : (tensor<8x4xf32>, tensor<2xi32>, index) -> tensor<2x4xf32>
  return
}

// -----

func.func @two_sizes(%table: tensor<8x4xf32>, %ids: tensor<2xi32>, %size: index, %offset: index) {
  // expected-error @below {{expects the vocabulary's size as 'vocab_size' or as an operand, not both}}
  %0 = tok.embedding %table, %ids, %size, %offset {vocab_size = 16}
      : (tensor<8x4xf32>, tensor<2xi32>, index, index) -> tensor<2x4xf32>
  return
}

// -----

func.func @three_index_operands(%table: tensor<8x4xf32>, %ids: tensor<2xi32>, %a: index, %b: index, %c: index) {
  // expected-error @below {{expects at most two index operands}}
  %0 = tok.embedding %table, %ids, %a, %b, %c
      : (tensor<8x4xf32>, tensor<2xi32>, index, index, index) -> tensor<2x4xf32>
  return
}

// -----

func.func @sum_of_integers(%table: tensor<8x4xi32>, %ids: tensor<2x3xi32>) {
  // expected-error @below {{operand #0 must be 2D tensor of 32-bit float or 16-bit float or bfloat16 type values}}
  %0 = tok.codebook_sum %table, %ids : (tensor<8x4xi32>, tensor<2x3xi32>) -> tensor<2x4xi32>
  return
}

// -----

func.func @no_codebook_dimension(%table: tensor<8x4xf32>, %ids: tensor<i32>) {
  // expected-error @below {{operand #1 must be tensor with 1 or more dimensions}}
  %0 = tok.codebook_sum %table, %ids : (tensor<8x4xf32>, tensor<i32>) -> tensor<4xf32>
  return
}

// -----

func.func @dynamic_codebooks(%table: tensor<8x4xf32>, %ids: tensor<2x?xi32>) {
  // expected-error @below {{expects a static, positive number of codebooks}}
  %0 = tok.codebook_sum %table, %ids : (tensor<8x4xf32>, tensor<2x?xi32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @no_codebooks(%table: tensor<8x4xf32>, %ids: tensor<2x0xi32>) {
  // expected-error @below {{expects a static, positive number of codebooks}}
  %0 = tok.codebook_sum %table, %ids : (tensor<8x4xf32>, tensor<2x0xi32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @offset_count(%table: tensor<8x4xf32>, %ids: tensor<2x3xi32>) {
  // expected-error @below {{expects one offset for each of the 3 codebooks, but got 2}}
  %0 = tok.codebook_sum %table, %ids {codebook_offsets = array<i64: 0, 4>}
      : (tensor<8x4xf32>, tensor<2x3xi32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @negative_offset(%table: tensor<8x4xf32>, %ids: tensor<2x3xi32>) {
  // expected-error @below {{expects codebook offsets that are not negative}}
  %0 = tok.codebook_sum %table, %ids {codebook_offsets = array<i64: 0, -4, 4>}
      : (tensor<8x4xf32>, tensor<2x3xi32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @codebooks_kept(%table: tensor<8x4xf32>, %ids: tensor<2x3xi32>) {
  // expected-error @below {{expects a result of rank 2, but got 'tensor<2x3x4xf32>'}}
  %0 = tok.codebook_sum %table, %ids : (tensor<8x4xf32>, tensor<2x3xi32>) -> tensor<2x3x4xf32>
  return
}

// -----

func.func @sum_tokens(%table: tensor<8x4xf32>, %ids: tensor<2x3xi32>) {
  // expected-error @below {{expects the result to match the ids in dimension 0, but 3 is not 2}}
  %0 = tok.codebook_sum %table, %ids : (tensor<8x4xf32>, tensor<2x3xi32>) -> tensor<3x4xf32>
  return
}

// -----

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

func.func @size_count(%table: tensor<8x4xf32>, %ids: tensor<3x2xi32>) {
  // expected-error @below {{expects one size for each of the 2 codebooks, but got 1}}
  %0 = tok.codebook_sum %table, %ids {codebook_sizes = array<i64: 4>}
      : (tensor<8x4xf32>, tensor<3x2xi32>) -> tensor<3x4xf32>
  return
}

// -----

func.func @empty_codebook(%table: tensor<8x4xf32>, %ids: tensor<3x2xi32>) {
  // expected-error @below {{expects codebook sizes that are positive}}
  %0 = tok.codebook_sum %table, %ids {codebook_sizes = array<i64: 4, 0>}
      : (tensor<8x4xf32>, tensor<3x2xi32>) -> tensor<3x4xf32>
  return
}

// -----

func.func @codebook_past_the_table(%table: tensor<8x4xf32>, %ids: tensor<3x2xi32>) {
  // expected-error @below {{expects codebooks that end within the vocabulary, but 9 exceeds 8}}
  %0 = tok.codebook_sum %table, %ids {codebook_offsets = array<i64: 0, 4>, codebook_sizes = array<i64: 4, 5>}
      : (tensor<8x4xf32>, tensor<3x2xi32>) -> tensor<3x4xf32>
  return
}
