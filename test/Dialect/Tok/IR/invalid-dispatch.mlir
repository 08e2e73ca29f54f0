// RUN: tokir-opt %s --split-input-file --verify-diagnostics

func.func @dynamic_choices(%ids: tensor<4x?xi32>) {
  // expected-error @below {{expects a static, positive number of choices}}
  %0:4 = tok.dispatch_plan %ids {num_experts = 3}
      : (tensor<4x?xi32>)
      -> (tensor<?xi32>, tensor<?x?xi32>, tensor<?xi32>, tensor<?xi32>)
  return
}

// -----

func.func @misaligned_capacity(%ids: tensor<4x2xi32>) {
  // expected-error @below {{expects a 'capacity' that is a multiple of 'align'}}
  %0:4 = tok.dispatch_plan %ids {num_experts = 3, align = 4, capacity = 6}
      : (tensor<4x2xi32>)
      -> (tensor<?xi32>, tensor<?x?xi32>, tensor<?xi32>, tensor<?xi32>)
  return
}

// -----

func.func @huge_alignment(%ids: tensor<4x2xi32>) {
  // expected-error @below {{expects a number of rows that fits in i32}}
  %0:4 = tok.dispatch_plan %ids {num_experts = 4, align = 4611686018427387904}
      : (tensor<4x2xi32>)
      -> (tensor<?xi32>, tensor<?x?xi32>, tensor<?xi32>, tensor<?xi32>)
  return
}

// -----

func.func @too_many_choices(%ids: tensor<1073741824x2xi32>) {
  // expected-error @below {{expects a number of rows that fits in i32}}
  %0:4 = tok.dispatch_plan %ids {num_experts = 4}
      : (tensor<1073741824x2xi32>)
      -> (tensor<?xi32>, tensor<?x?xi32>, tensor<?xi32>, tensor<?xi32>)
  return
}

// -----

func.func @uneven_segments(%ids: tensor<4x2xi32>) {
  // expected-error @below {{expects 'segments' to divide the tokens}}
  %0:4 = tok.dispatch_plan %ids {num_experts = 3, segments = 3}
      : (tensor<4x2xi32>)
      -> (tensor<?xi32>, tensor<?x?xi32>, tensor<?xi32>, tensor<?xi32>)
  return
}

// -----

func.func @too_few_rows(%ids: tensor<4x2xi32>) {
  // expected-error @below {{expects one source for each row, but 8 is not 11}}
  %0:4 = tok.dispatch_plan %ids {num_experts = 3, align = 2}
      : (tensor<4x2xi32>)
      -> (tensor<8xi32>, tensor<4x2xi32>, tensor<4xi32>, tensor<3xi32>)
  return
}

// -----

func.func @offsets_of_one_segment(%ids: tensor<4x2xi32>) {
  // expected-error @below {{but 4 is not 8}}
  %0:4 = tok.dispatch_plan %ids {num_experts = 3, segments = 2}
      : (tensor<4x2xi32>)
      -> (tensor<8xi32>, tensor<4x2xi32>, tensor<4xi32>, tensor<6xi32>)
  return
}

// -----

func.func @other_weights(%rows: tensor<6x8xf32>, %slots: tensor<4x2xi32>, %weights: tensor<4x3xf32>) {
  // expected-error @below {{expects the weights to match the slots in dimension 1}}
  %0 = tok.combine %rows, %slots, %weights
      : (tensor<6x8xf32>, tensor<4x2xi32>, tensor<4x3xf32>)
      -> (tensor<4x8xf32>)
  return
}

// -----

func.func @narrow_result(%rows: tensor<6x9xf32>, %slots: tensor<4x2xi32>, %weights: tensor<4x2xf32>) {
  // expected-error @below {{expects a result as wide as the rows}}
  %0 = tok.combine %rows, %slots, %weights
      : (tensor<6x9xf32>, tensor<4x2xi32>, tensor<4x2xf32>)
      -> (tensor<4x8xf32>)
  return
}

// -----

func.func @uneven_rows(%rows: tensor<7x8xf32>, %slots: tensor<4x2xi32>, %weights: tensor<4x2xf32>) {
  // expected-error @below {{expects 'segments' to divide the rows}}
  %0 = tok.combine %rows, %slots, %weights {segments = 2}
      : (tensor<7x8xf32>, tensor<4x2xi32>, tensor<4x2xf32>)
      -> (tensor<4x8xf32>)
  return
}

// -----

func.func @short_gradient(%grad: tensor<3x8xf32>, %rows: tensor<6x8xf32>, %slots: tensor<4x2xi32>, %weights: tensor<4x2xf32>) {
  // expected-error @below {{expects a gradient with a row for each token}}
  %0:2 = tok.combine_grad %grad, %rows, %slots, %weights
      : (tensor<3x8xf32>, tensor<6x8xf32>, tensor<4x2xi32>, tensor<4x2xf32>)
      -> (tensor<6x8xf32>, tensor<4x2xf32>)
  return
}
