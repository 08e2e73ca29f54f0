// RUN: tokir-opt %s --split-input-file --verify-diagnostics

func.func @dynamic_experts(%logits: tensor<3x?xf32>) {
  // expected-error @below {{expects a static, positive number of experts that fits in i32}}
  %0:2 = tok.grouped_topk %logits {top_k = 2}
      : (tensor<3x?xf32>) -> (tensor<3x2xf32>, tensor<3x2xi32>)
  return
}

// -----

func.func @no_experts(%logits: tensor<3x0xf32>) {
  // expected-error @below {{expects a static, positive number of experts that fits in i32}}
  %0:2 = tok.grouped_topk %logits {top_k = 2}
      : (tensor<3x0xf32>) -> (tensor<3x2xf32>, tensor<3x2xi32>)
  return
}

// -----

func.func @too_many_experts(%logits: tensor<3x2147483648xf32>) {
  // expected-error @below {{expects a static, positive number of experts that fits in i32}}
  %0:2 = tok.grouped_topk %logits {top_k = 2}
      : (tensor<3x2147483648xf32>) -> (tensor<3x2xf32>, tensor<3x2xi32>)
  return
}

// -----

func.func @bias_type(%logits: tensor<3x8xbf16>, %bias: tensor<8xf16>) {
  // expected-error @below {{expects the bias to be f32 or of the logits' type, but got 'f16'}}
  %0:2 = tok.grouped_topk %logits, %bias {top_k = 2}
      : (tensor<3x8xbf16>, tensor<8xf16>) -> (tensor<3x2xf32>, tensor<3x2xi32>)
  return
}

// -----

func.func @weight_type(%logits: tensor<3x8xbf16>) {
  // expected-error @below {{expects the weights to be f32 or of the logits' type, but got 'f16'}}
  %0:2 = tok.grouped_topk %logits {top_k = 2}
      : (tensor<3x8xbf16>) -> (tensor<3x2xf16>, tensor<3x2xi32>)
  return
}

// -----

func.func @score_type(%logits: tensor<3x8xbf16>) {
  // expected-error @below {{attribute 'score_type' failed to satisfy constraint}}
  %0:2 = tok.grouped_topk %logits {top_k = 2, score_type = f64}
      : (tensor<3x8xbf16>) -> (tensor<3x2xf32>, tensor<3x2xi32>)
  return
}

// -----

func.func @bias_size(%logits: tensor<3x8xbf16>, %bias: tensor<4xf32>) {
  // expected-error @below {{expects one bias for each expert, but 4 is not 8}}
  %0:2 = tok.grouped_topk %logits, %bias {top_k = 2}
      : (tensor<3x8xbf16>, tensor<4xf32>) -> (tensor<3x2xf32>, tensor<3x2xi32>)
  return
}

// -----

func.func @more_than_all_experts(%logits: tensor<3x8xbf16>) {
  // expected-error @below {{expects 'top_k' to be at most the number of experts that remain, but 9 exceeds 8}}
  %0:2 = tok.grouped_topk %logits {top_k = 9}
      : (tensor<3x8xbf16>) -> (tensor<3x9xf32>, tensor<3x9xi32>)
  return
}

// -----

func.func @more_than_the_kept_experts(%logits: tensor<3x8xbf16>) {
  // expected-error @below {{expects 'top_k' to be at most the number of experts that remain, but 3 exceeds 2}}
  %0:2 = tok.grouped_topk %logits {top_k = 3, n_group = 4}
      : (tensor<3x8xbf16>) -> (tensor<3x3xf32>, tensor<3x3xi32>)
  return
}

// -----

func.func @result_rank(%logits: tensor<3x8xbf16>) {
  // expected-error @below {{expects a result of rank 2, but got 'tensor<6xi32>'}}
  %0:2 = tok.grouped_topk %logits {top_k = 2}
      : (tensor<3x8xbf16>) -> (tensor<3x2xf32>, tensor<6xi32>)
  return
}

// -----

func.func @result_tokens(%logits: tensor<3x8xbf16>) {
  // expected-error @below {{expects the results to match the logits in dimension 0, but 4 is not 3}}
  %0:2 = tok.grouped_topk %logits {top_k = 2}
      : (tensor<3x8xbf16>) -> (tensor<4x2xf32>, tensor<3x2xi32>)
  return
}

// -----

func.func @result_columns(%logits: tensor<3x8xbf16>) {
  // expected-error @below {{expects the results to have 'top_k' columns, but 1 is not 2}}
  %0:2 = tok.grouped_topk %logits {top_k = 2}
      : (tensor<3x8xbf16>) -> (tensor<3x2xf32>, tensor<3x1xi32>)
  return
}

// -----

func.func @uneven_groups(%logits: tensor<3x8xbf16>) {
  // expected-warning @below {{'n_group' = 3 does not divide the 8 experts, so they are not grouped}}
  %0:2 = tok.grouped_topk %logits {top_k = 8, n_group = 3}
      : (tensor<3x8xbf16>) -> (tensor<3x8xf32>, tensor<3x8xi32>)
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

func.func @replay_of_other_tokens(%logits: tensor<3x8xf32>, %ids: tensor<4x2xi32>) {
  // expected-error @below {{expects the ids to match the logits}}
  %0 = tok.route_weights %logits, %ids
      : (tensor<3x8xf32>, tensor<4x2xi32>)
      -> (tensor<4x2xf32>)
  return
}

// -----

func.func @replay_of_dynamic_choices(%logits: tensor<3x8xf32>, %ids: tensor<3x?xi32>) {
  // expected-error @below {{expects a static, positive number of choices}}
  %0 = tok.route_weights %logits, %ids
      : (tensor<3x8xf32>, tensor<3x?xi32>)
      -> (tensor<3x?xf32>)
  return
}
