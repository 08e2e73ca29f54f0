// RUN: tokir-opt %s --split-input-file --verify-diagnostics

func.func @seeds_of_another_rank(%logits: tensor<2x8xf32>, %seeds: tensor<2x1xi64>, %at: tensor<i32>) {
  // expected-error @below {{expects a seed for each row or for all, but got 'tensor<2x1xi64>'}}
  %0 = tok.sample %logits, %seeds, %at : (tensor<2x8xf32>, tensor<2x1xi64>, tensor<i32>) -> tensor<2xi32>
  return
}

// -----

func.func @other_rows(%logits: tensor<2x8xf32>, %seed: tensor<i64>, %p: tensor<3xf32>) {
  // expected-error @below {{expects a top_p to match the logits}}
  %0 = tok.sample %logits, %seed, %seed top_p(%p)
      : (tensor<2x8xf32>, tensor<i64>, tensor<i64>, tensor<3xf32>) -> tensor<2xi32>
  return
}

// -----

func.func @size_too_large(%logits: tensor<2x8xf32>, %seed: tensor<i64>) {
  // expected-error @below {{expects 'vocab_size' to be at most the number of columns, but 9 exceeds 8}}
  %0 = tok.sample %logits, %seed, %seed {vocab_size = 9}
      : (tensor<2x8xf32>, tensor<i64>, tensor<i64>) -> tensor<2xi32>
  return
}

// -----

func.func @no_room_for_a_top_k(%logits: tensor<2x8xf32>, %seed: tensor<i64>) {
  // expected-error @below {{attribute 'max_top_k' failed to satisfy constraint}}
  %0 = tok.sample %logits, %seed, %seed top_k(%seed) {max_top_k = 0}
      : (tensor<2x8xf32>, tensor<i64>, tensor<i64>, tensor<i64>) -> tensor<2xi32>
  return
}

// -----

func.func @lists_of_other_rows(%logits: tensor<2x8xf32>, %prompt: tensor<2x4xi32>, %output: tensor<3x4xi32>) {
  // expected-error @below {{expects an output to match the logits}}
  %0 = tok.penalize %logits, %prompt, %output
      : (tensor<2x8xf32>, tensor<2x4xi32>, tensor<3x4xi32>) -> tensor<2x8xf32>
  return
}

// -----

func.func @too_few_values(%logits: tensor<2x8xf32>, %ids: tensor<2x4xi32>, %values: tensor<2x3xf32>) {
  // expected-error @below {{expects a value for each id}}
  %0 = tok.logit_bias %logits, %ids, %values
      : (tensor<2x8xf32>, tensor<2x4xi32>, tensor<2x3xf32>) -> tensor<2x8xf32>
  return
}

// -----

func.func @ids_without_a_list(%logits: tensor<2x8xf32>, %ids: tensor<2xi32>) {
  // expected-error @below {{rank}}
  %0:3 = tok.log_probs %logits, %ids
      : (tensor<2x8xf32>, tensor<2xi32>) -> (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>)
  return
}
