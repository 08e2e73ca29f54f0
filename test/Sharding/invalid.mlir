// RUN: tokir-opt %s --split-input-file --verify-diagnostics --tok-shard-propagate
// RUN: tokir-opt %s --split-input-file --verify-diagnostics --tok-shard-partition

shard.grid @g(shape = 2x2)
func.func @f(%x: tensor<8xf32>) -> tensor<8xf32> {
  %s = shard.sharding @g split_axes = [[0]] halo_sizes = [1, 1] : !shard.sharding
  // expected-error @+1 {{halos are not supported}}
  %0 = shard.shard %x to %s : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// -----

shard.grid @g(shape = 2x2)
func.func @f(%x: tensor<8xf32>) -> tensor<8xf32> {
  %s = shard.sharding @g split_axes = [[0]] sharded_dims_offsets = [0, 3, 8] : !shard.sharding
  // expected-error @+1 {{explicit shard offsets are not supported}}
  %0 = shard.shard %x to %s : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// -----

shard.grid @g(shape = 2x2)
func.func @f(%x: tensor<8xf32>) -> tensor<8xf32> {
  %s = shard.sharding @g split_axes = [[2]] : !shard.sharding
  // expected-error @+1 {{grid @g has no axis 2}}
  %0 = shard.shard %x to %s : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// -----

shard.grid @g(shape = 2x2)
func.func @f(%x: tensor<8xf32>) -> tensor<8xf32> {
  %s = shard.sharding @g split_axes = [[0], [1]] : !shard.sharding
  // expected-error @+1 {{the sharding has rank 2, but 'tensor<8xf32>' has rank 1}}
  %0 = shard.shard %x to %s : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// -----

shard.grid @g(shape = 2x2)
func.func @f(%x: tensor<8xf32>, %s: !shard.sharding) -> tensor<8xf32> {
  // expected-error @+1 {{expected the sharding to come from a 'shard.sharding'}}
  %0 = shard.shard %x to %s : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// -----

shard.grid @g(shape = 2x2)
func.func @f(%x: tensor<8xf32>) -> tensor<8xf32> {
  // expected-error @+1 {{expected 'tok.result_shardings' to be an array of 1 shardings}}
  %0 = tensor.cast %x {tok.result_shardings = []}
      : tensor<8xf32> to tensor<8xf32>
  return %0 : tensor<8xf32>
}

// -----

shard.grid @g(shape = 2x2)
func.func @f(%x: tensor<8xf32>) -> tensor<8xf32> {
  // expected-error @+1 {{there is no grid @h}}
  %0 = tensor.cast %x {tok.result_shardings = [#tok.sharding<@h, [[0]]>]}
      : tensor<8xf32> to tensor<8xf32>
  return %0 : tensor<8xf32>
}

// -----

shard.grid @g(shape = 2x2)
func.func @f(%x: tensor<8xi4>) -> tensor<8xi4> {
  // expected-error @+1 {{cannot be a partial sum}}
  %0 = tensor.cast %x {tok.result_shardings = [#tok.sharding<@g, [[]], partial = [0]>]}
      : tensor<8xi4> to tensor<8xi4>
  return %0 : tensor<8xi4>
}

// -----

shard.grid @g(shape = 2x2)
// expected-error @+1 {{cannot be a partial sum}}
func.func private @f(
    tensor<8xi4> {tok.sharding = #tok.sharding<@g, [[]], partial = [0]>})

// -----

// expected-error @+1 {{expected a grid of static shape}}
shard.grid @g(shape = ?)
func.func @f(%x: tensor<8xf32> {tok.sharding = #tok.sharding<@g, [[0]]>}) {
  return
}

// -----

// expected-error @+1 {{expected a grid of at most 8 axes}}
shard.grid @g(shape = 1x1x1x1x1x1x1x1x2)
func.func @f(%x: tensor<8xf32> {tok.sharding = #tok.sharding<@g, [[0]]>}) {
  return
}

// -----

// expected-error @+1 {{expected a grid of 1 to 2147483647 ranks}}
shard.grid @g(shape = 65536x65536)
func.func @f(%x: tensor<8xf32> {tok.sharding = #tok.sharding<@g, [[0]]>}) {
  return
}

// -----

shard.grid @g(shape = 2x2)
shard.grid @h(shape = 4)
func.func private @callee(tensor<8xf32> {tok.sharding = #tok.sharding<@h, [[0]]>})
func.func @f(%x: tensor<8xf32> {tok.sharding = #tok.sharding<@g, [[0]]>}) {
  // expected-error @+1 {{expected a function and its callees to use one grid, but found @g and @h}}
  call @callee(%x) : (tensor<8xf32>) -> ()
  return
}

// -----

shard.grid @g(shape = 2x2)
func.func @f(%x: tensor<8xf32>) {
  %s = shard.sharding @g split_axes = [[0]] : !shard.sharding
  scf.execute_region {
    // expected-error @+1 {{a sharding is not supported inside 'scf.execute_region'}}
    %0 = shard.shard %x to %s : tensor<8xf32>
    scf.yield
  }
  return
}

// -----

shard.grid @g(shape = 2x2)
// expected-error @+1 {{expected a sharded function to have one block}}
func.func @f(%x: tensor<8xf32> {tok.sharding = #tok.sharding<@g, [[0]]>}) {
  cf.br ^end
^end:
  return
}

// -----

shard.grid @g(shape = 2x2)
func.func @f(%x: tensor<8xf32> {tok.sharding = #tok.sharding<@g, [[0]]>}) -> index {
  // expected-error @+1 {{belongs to one rank's program, but its function is not marked 'tok.partitioned'}}
  %0 = shard.process_linear_index on @g : index
  return %0 : index
}

// -----

shard.grid @g(shape = 2x2)
func.func private @local() attributes {tok.partitioned}
func.func @f(%x: tensor<8xf32> {tok.sharding = #tok.sharding<@g, [[0]]>}) {
  // expected-error @+1 {{a function on whole tensors cannot call one that is already partitioned}}
  call @local() : () -> ()
  return
}

// -----

shard.grid @g(shape = 2x2)
func.func @f(%x: tensor<8xf32> {tok.sharding = #tok.sharding<@g, [[0]]>}) {
  return
}
func.func @address() {
  // expected-error @+1 {{a sharded function can only be called}}
  %0 = func.constant @f : (tensor<8xf32>) -> ()
  return
}

// -----

shard.grid @g(shape = 2x2)
func.func @f(%x: tensor<8xf32> {tok.sharding = #tok.sharding<@g, [[0]]>}) {
  return
}
func.func @caller(%x: tensor<8xf32>) {
  scf.execute_region {
    // expected-error @+1 {{a call to a sharded function is not supported inside 'scf.execute_region'}}
    func.call @f(%x) : (tensor<8xf32>) -> ()
    scf.yield
  }
  return
}

// -----

!long = tensor<9223372036854775807xi8>
shard.grid @g(shape = 3)
func.func @f(%x: !long {tok.sharding = #tok.sharding<@g, [[0]]>}) -> !long {
  // expected-error @+1 {{has a dimension that is too long to be split}}
  return %x : !long
}
