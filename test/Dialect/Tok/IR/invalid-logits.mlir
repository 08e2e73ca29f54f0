// RUN: tokir-opt %s --split-input-file --verify-diagnostics

func.func @no_size(%logits: tensor<2x8xf32>) {
  // expected-error @below {{requires attribute 'vocab_size'}}
  %0 = tok.vocab_mask %logits : (tensor<2x8xf32>) -> tensor<2x8xf32>
  return
}

// -----

func.func @size_too_large(%logits: tensor<2x8xf32>) {
  // expected-error @below {{expects 'vocab_size' to be at most the number of columns, but 9 exceeds 8}}
  %0 = tok.vocab_mask %logits {vocab_size = 9} : (tensor<2x8xf32>) -> tensor<2x8xf32>
  return
}

// -----

func.func @narrower_result(%logits: tensor<2x8xf32>) {
  // expected-error @below {{expects the result to match the logits in dimension 1, but 6 is not 8}}
  %0 = tok.vocab_mask %logits {vocab_size = 6} : (tensor<2x8xf32>) -> tensor<2x6xf32>
  return
}

// -----

func.func @result_rank(%logits: tensor<2x8xf32>) {
  // expected-error @below {{expects a result of rank 2}}
  %0 = tok.vocab_mask %logits {vocab_size = 6} : (tensor<2x8xf32>) -> tensor<16xf32>
  return
}

// -----

func.func @fill_type(%logits: tensor<2x8xf32>) {
  // expected-error @below {{attribute 'fill' failed to satisfy constraint: 64-bit float attribute}}
  %0 = tok.vocab_mask %logits {vocab_size = 6, fill = 0} : (tensor<2x8xf32>) -> tensor<2x8xf32>
  return
}

// -----

func.func @bits_rank(%logits: tensor<2x8xf32>, %bits: tensor<1xi32>) {
  // expected-error @below {{expects bits of rank 2, but got 'tensor<1xi32>'}}
  %0 = tok.token_mask %logits, %bits : (tensor<2x8xf32>, tensor<1xi32>) -> tensor<2x8xf32>
  return
}

// -----

func.func @bits_rows(%logits: tensor<2x8xf32>, %bits: tensor<3x1xi32>) {
  // expected-error @below {{expects the bits to match the logits in dimension 0, but 3 is not 2}}
  %0 = tok.token_mask %logits, %bits : (tensor<2x8xf32>, tensor<3x1xi32>) -> tensor<2x8xf32>
  return
}

// -----

func.func @masked_rows(%logits: tensor<2x8xf32>, %bits: tensor<2x1xi32>) {
  // expected-error @below {{expects the result to match the logits in dimension 0, but 3 is not 2}}
  %0 = tok.token_mask %logits, %bits : (tensor<2x8xf32>, tensor<2x1xi32>) -> tensor<3x8xf32>
  return
}

// -----

func.func @no_k(%logits: tensor<2x8xf32>) {
  // expected-error @below {{requires attribute 'k'}}
  %0:2 = tok.topk %logits : (tensor<2x8xf32>) -> (tensor<2x1xf32>, tensor<2x1xi32>)
  return
}

// -----

func.func @k_of_zero(%logits: tensor<2x8xf32>) {
  // expected-error @below {{attribute 'k' failed to satisfy constraint}}
  %0:2 = tok.topk %logits {k = 0} : (tensor<2x8xf32>) -> (tensor<2x0xf32>, tensor<2x0xi32>)
  return
}

// -----

func.func @k_above_columns(%logits: tensor<2x8xf32>) {
  // expected-error @below {{expects 'k' to be at most the number of candidates, but 9 exceeds 8}}
  %0:2 = tok.topk %logits {k = 9} : (tensor<2x8xf32>) -> (tensor<2x9xf32>, tensor<2x9xi32>)
  return
}

// -----

func.func @k_above_vocabulary(%logits: tensor<2x8xf32>) {
  // expected-error @below {{expects 'k' to be at most the number of candidates, but 7 exceeds 6}}
  %0:2 = tok.topk %logits {k = 7, vocab_size = 6}
      : (tensor<2x8xf32>) -> (tensor<2x7xf32>, tensor<2x7xi32>)
  return
}

// -----

func.func @top_rows(%logits: tensor<2x8xf32>) {
  // expected-error @below {{expects the results to match the input in dimension 0, but 4 is not 2}}
  %0:2 = tok.topk %logits {k = 3} : (tensor<2x8xf32>) -> (tensor<2x3xf32>, tensor<4x3xi32>)
  return
}

// -----

func.func @top_columns(%logits: tensor<2x8xf32>) {
  // expected-error @below {{expects the results to have 'k' columns, but 4 is not 3}}
  %0:2 = tok.topk %logits {k = 3} : (tensor<2x8xf32>) -> (tensor<2x4xf32>, tensor<2x3xi32>)
  return
}

// -----

func.func @top_rank(%logits: tensor<2x8xf32>) {
  // expected-error @below {{expects a result of rank 2, but got 'tensor<2xi32>'}}
  %0:2 = tok.topk %logits {k = 1} : (tensor<2x8xf32>) -> (tensor<2x1xf32>, tensor<2xi32>)
  return
}

// -----

func.func @too_many_columns(%logits: tensor<2147483648xf32>) {
  // expected-error @below {{expects indices that fit in i32, but 2147483648 exceeds 2147483647}}
  %0:2 = tok.topk %logits {k = 1} : (tensor<2147483648xf32>) -> (tensor<1xf32>, tensor<1xi32>)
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

// -----

func.func @remainder_length(%grad: tensor<3xf32>, %logits: tensor<3x8xf16>, %targets: tensor<3xi64>, %other: tensor<2xf32>) {
  // expected-error @below {{expects the remainder to match the logits in dimension 0, but 2 is not 3}}
  %0 = tok.cross_entropy_grad %grad, %logits, %targets, %grad, %other : (tensor<3xf32>, tensor<3x8xf16>, tensor<3xi64>, tensor<3xf32>, tensor<2xf32>) -> tensor<3x8xf16>
  return
}

// -----

func.func @remainder_rank(%grad: tensor<3xf32>, %logits: tensor<3x8xf16>, %targets: tensor<3xi64>, %other: tensor<f32>) {
  // expected-error @below {{expects a remainder of rank 1}}
  %0 = tok.cross_entropy_grad %grad, %logits, %targets, %grad, %other : (tensor<3xf32>, tensor<3x8xf16>, tensor<3xi64>, tensor<3xf32>, tensor<f32>) -> tensor<3x8xf16>
  return
}

// -----

func.func @late_remainder(%grad: tensor<3xf32>, %logits: tensor<3x8xf16>, %targets: tensor<3xi64>, %other: index) {
  // expected-error @below {{expects at most one remainder, just after the logsumexp}}
  %0 = tok.cross_entropy_grad %grad, %logits, %targets, %grad, %other, %grad : (tensor<3xf32>, tensor<3x8xf16>, tensor<3xi64>, tensor<3xf32>, index, tensor<3xf32>) -> tensor<3x8xf16>
  return
}
