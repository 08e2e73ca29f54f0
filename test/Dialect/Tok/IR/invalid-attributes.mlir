// RUN: tokir-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{grid axis -1 is negative}}
func.func private @negative_axis(tensor<4xf32> {tok.sharding = #tok.sharding<@grid, [[-1]]>})

// -----

// expected-error @below {{grid axis 0 is used twice}}
func.func private @axis_twice(tensor<4x4xf32> {tok.sharding = #tok.sharding<@grid, [[0], [1, 0]]>})

// -----

// expected-error @below {{grid axis 1 is used twice}}
func.func private @split_and_partial(tensor<4xf32> {tok.sharding = #tok.sharding<@grid, [[1]], partial = [1]>})

// -----

// expected-error @below {{integer value too large}}
func.func private @axis_too_large(tensor<4xf32> {tok.sharding = #tok.sharding<@grid, [[65536]]>})

// -----

// expected-error @below {{expected 'partial'}}
func.func private @unknown_keyword(tensor<4xf32> {tok.sharding = #tok.sharding<@grid, [[]], owed = [0]>})

// -----

// expected-error @below {{'tok.sharding' on argument 0: there is no grid @grid}}
func.func private @no_grid(tensor<4xf32> {tok.sharding = #tok.sharding<@grid, [[0]]>})

// -----

shard.grid @grid(shape = 2x2)
// expected-error @below {{'tok.sharding' on result 0: grid @grid has no axis 2}}
func.func private @unknown_axis() -> (tensor<4xf32> {tok.sharding = #tok.sharding<@grid, [[2]]>})

// -----

shard.grid @grid(shape = 2x2)
// expected-error @below {{grid @grid has no axis 2}}
func.func private @unknown_partial_axis() -> (tensor<4xf32> {tok.sharding = #tok.sharding<@grid, [[]], partial = [2]>})

// -----

shard.grid @grid(shape = 2x2)
// expected-error @below {{on argument 1: the sharding has rank 1, but 'tensor<4x4xf32>' has rank 2}}
func.func private @rank(index, tensor<4x4xf32> {tok.sharding = #tok.sharding<@grid, [[0]]>})

// -----

shard.grid @grid(shape = 2x2)
// expected-error @below {{only a ranked tensor can be sharded, not 'index'}}
func.func private @scalar(index {tok.sharding = #tok.sharding<@grid, []>})

// -----

// expected-error @below {{expected a #tok.sharding}}
func.func private @no_sharding(tensor<4xf32> {tok.sharding = [[0]]})

// -----

// expected-error @below {{'tok.donate' on result 0: expected a unit attribute of a tensor argument}}
func.func private @donated_result() -> (tensor<4xf32> {tok.donate})

// -----

// expected-error @below {{expected a unit attribute of a tensor argument}}
func.func private @donated_scalar(index {tok.donate})

// -----

// expected-error @below {{expected a unit attribute of a tensor argument}}
func.func private @donation_with_a_value(tensor<4xf32> {tok.donate = false})

// -----

// expected-error @below {{expected a tensor type with the rank and elements of 'tensor<4xf32>'}}
func.func private @global_rank(tensor<4xf32> {tok.global_type = tensor<2x4xf32>})

// -----

// expected-error @below {{expected a tensor type with the rank and elements of 'tensor<4xf32>'}}
func.func private @global_elements(tensor<4xf32> {tok.global_type = tensor<8xf16>})

// -----

// expected-error @below {{expected a tensor type with the rank and elements of 'tensor<4xf32>'}}
func.func private @global_size(tensor<4xf32> {tok.global_type = 8})

// -----

// expected-error @below {{'tok.donated' on argument 0: unknown attribute}}
func.func private @misspelt(tensor<4xf32> {tok.donated})

// -----

// expected-error @below {{expected 'tok.partitioned' to be a unit attribute of a function}}
func.func private @partitioned_with_a_value() attributes {tok.partitioned = 1}

// -----

// expected-error @below {{expected 'tok.partitioned' to be a unit attribute of a function}}
module attributes {tok.partitioned} {}

// -----

// expected-error @+2 {{expected one of [sigmoid, softmax, sqrt_softplus] for how a logit becomes a score, got: tanh}}
// expected-error @below {{failed to parse}}
module attributes {other.scoring = #tok.scoring<tanh>} {}

// -----

shard.grid @grid(shape = 2x0)
func.func @no_ranks(%x: tensor<4xf32>) attributes {tok.partitioned} {
  // expected-error @below {{expects a grid with at least one rank}}
  %0 = shard.all_slice %x on @grid grid_axes = [1] slice_axis = 0 : tensor<4xf32> -> tensor<2xf32>
  return
}

// -----

shard.grid @grid(shape = 2)
func.func @no_such_dimension(%x: tensor<4xf32>) attributes {tok.partitioned} {
  // expected-error @below {{expects 'slice_axis' to be a dimension of its operand and result}}
  %0 = shard.all_slice %x on @grid grid_axes = [0] slice_axis = -1 : tensor<4xf32> -> tensor<2xf32>
  return
}
