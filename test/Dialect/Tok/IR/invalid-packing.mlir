// RUN: tokir-opt %s --split-input-file --verify-diagnostics

func.func @float_mask(%mask: tensor<4x6xf32>) {
  // expected-error @below {{operand #0 must be 2D tensor of integer values}}
  %0:4 = tok.unpad_plan %mask
      : (tensor<4x6xf32>) -> (tensor<?xi32>, tensor<5xi32>, tensor<4xi32>, tensor<i32>)
  return
}

// -----

func.func @align_of_zero(%mask: tensor<4x6xi1>) {
  // expected-error @below {{attribute 'align' failed to satisfy constraint}}
  %0:4 = tok.unpad_plan %mask {align = 0}
      : (tensor<4x6xi1>) -> (tensor<?xi32>, tensor<5xi32>, tensor<4xi32>, tensor<i32>)
  return
}

// -----

func.func @negative_min_length(%mask: tensor<4x6xi1>) {
  // expected-error @below {{attribute 'min_length' failed to satisfy constraint}}
  %0:4 = tok.unpad_plan %mask {min_length = -1}
      : (tensor<4x6xi1>) -> (tensor<?xi32>, tensor<5xi32>, tensor<4xi32>, tensor<i32>)
  return
}

// -----

func.func @no_segments(%mask: tensor<4x6xi1>) {
  // expected-error @below {{attribute 'segments' failed to satisfy constraint}}
  %0:4 = tok.unpad_plan %mask {segments = 0}
      : (tensor<4x6xi1>) -> (tensor<?xi32>, tensor<4xi32>, tensor<4xi32>, tensor<i32>)
  return
}

// -----

func.func @segments_of_rows(%mask: tensor<4x6xi1>) {
  // expected-error @below {{expects 'segments' to divide the rows, but 4 is no multiple of 3}}
  %0:4 = tok.unpad_plan %mask {segments = 3}
      : (tensor<4x6xi1>) -> (tensor<?xi32>, tensor<7xi32>, tensor<4xi32>, tensor<i32>)
  return
}

// -----

func.func @segments_of_indices(%mask: tensor<4x6xi1>) {
  // expected-error @below {{expects 'segments' to divide the indices, but 9 is no multiple of 2}}
  %0:4 = tok.unpad_plan %mask {segments = 2}
      : (tensor<4x6xi1>) -> (tensor<9xi32>, tensor<6xi32>, tensor<4xi32>, tensor<i32>)
  return
}

// -----

func.func @running_totals(%mask: tensor<4x6xi1>) {
  // expected-error @below {{expects one running total for each row and each segment, but 5 is not 6}}
  %0:4 = tok.unpad_plan %mask {segments = 2}
      : (tensor<4x6xi1>) -> (tensor<?xi32>, tensor<5xi32>, tensor<4xi32>, tensor<i32>)
  return
}

// -----

func.func @lengths(%mask: tensor<4x6xi1>) {
  // expected-error @below {{expects one length for each row, but 5 is not 4}}
  %0:4 = tok.unpad_plan %mask
      : (tensor<4x6xi1>) -> (tensor<?xi32>, tensor<5xi32>, tensor<5xi32>, tensor<i32>)
  return
}

// -----

func.func @too_many_indices(%mask: tensor<4x6xi1>) {
  // expected-error @below {{expects a number of indices that fits in i32, but 2147483648 exceeds 2147483647}}
  %0:4 = tok.unpad_plan %mask
      : (tensor<4x6xi1>) -> (tensor<2147483648xi32>, tensor<5xi32>, tensor<4xi32>, tensor<i32>)
  return
}

// -----

func.func @too_many_positions(%mask: tensor<65536x32768xi1>) {
  // expected-error @below {{expects positions that fit in i32, but 2147483648 exceeds 2147483647}}
  %0:4 = tok.unpad_plan %mask
      : (tensor<65536x32768xi1>) -> (tensor<?xi32>, tensor<?xi32>, tensor<?xi32>, tensor<i32>)
  return
}

// -----

func.func @positions_that_wrap_around(%mask: tensor<4294967296x4294967296xi1>) {
  // expected-error @below {{expects positions that fit in i32, but 4294967296 exceeds 2147483647}}
  %0:4 = tok.unpad_plan %mask
      : (tensor<4294967296x4294967296xi1>) -> (tensor<?xi32>, tensor<?xi32>, tensor<?xi32>, tensor<i32>)
  return
}

// -----

func.func @unpad_rank(%x: tensor<4x6x2xf32>, %indices: tensor<10xi32>) {
  // expected-error @below {{expects a result of rank 2, but got 'tensor<10xf32>'}}
  %0 = tok.unpad %x, %indices : (tensor<4x6x2xf32>, tensor<10xi32>) -> tensor<10xf32>
  return
}

// -----

func.func @unpad_slots(%x: tensor<4x6x2xf32>, %indices: tensor<10xi32>) {
  // expected-error @below {{expects one packed slot for each index, but 9 is not 10}}
  %0 = tok.unpad %x, %indices : (tensor<4x6x2xf32>, tensor<10xi32>) -> tensor<9x2xf32>
  return
}

// -----

func.func @unpad_slot_shape(%x: tensor<4x6x2xf32>, %indices: tensor<10xi32>) {
  // expected-error @below {{expects packed and padded slots of one shape, but 3 is not 2}}
  %0 = tok.unpad %x, %indices : (tensor<4x6x2xf32>, tensor<10xi32>) -> tensor<10x3xf32>
  return
}

// -----

func.func @fill_too_large(%x: tensor<4x6xi8>, %indices: tensor<10xi32>) {
  // expected-error @below {{expects a 'fill' that 'i8' can hold, but got 256}}
  %0 = tok.unpad %x, %indices {fill = 256} : (tensor<4x6xi8>, tensor<10xi32>) -> tensor<10xi8>
  return
}

// -----

func.func @fill_too_large_for_signed(%x: tensor<4x6xsi8>, %indices: tensor<10xi32>) {
  // expected-error @below {{expects a 'fill' that 'si8' can hold, but got 128}}
  %0 = tok.unpad %x, %indices {fill = 128} : (tensor<4x6xsi8>, tensor<10xi32>) -> tensor<10xsi8>
  return
}

// -----

func.func @fill_negative(%x: tensor<4x6xui8>, %indices: tensor<10xi32>) {
  // expected-error @below {{expects a 'fill' that 'ui8' can hold, but got -1}}
  %0 = tok.unpad %x, %indices {fill = -1} : (tensor<4x6xui8>, tensor<10xi32>) -> tensor<10xui8>
  return
}

// -----

func.func @fill_fractional(%x: tensor<4x6xi32>, %indices: tensor<10xi32>) {
  // expected-error @below {{expects a 'fill' that 'i32' can hold, but got 5.000000e-01}}
  %0 = tok.unpad %x, %indices {fill = 0.5} : (tensor<4x6xi32>, tensor<10xi32>) -> tensor<10xi32>
  return
}

// -----

func.func @fill_no_number(%x: tensor<4x6x2xf32>, %indices: tensor<10xi32>) {
  // expected-error @below {{expects a 'fill' that 'f32' can hold, but got "zero"}}
  %0 = tok.unpad %x, %indices {fill = "zero"}
      : (tensor<4x6x2xf32>, tensor<10xi32>) -> tensor<10x2xf32>
  return
}

// -----

func.func @pad_without_sizes(%packed: tensor<10x2xf32>, %indices: tensor<10xi32>) {
  // expected-error @below {{expects an index operand for each of the result's 1 dynamic batch dimensions, and at most a shard offset after them, but got 0}}
  %0 = tok.pad %packed, %indices : (tensor<10x2xf32>, tensor<10xi32>) -> tensor<4x?x2xf32>
  return
}

// -----

func.func @pad_with_spare_sizes(%packed: tensor<10x2xf32>, %indices: tensor<10xi32>, %b: index, %s: index) {
  // expected-error @below {{the result's 0 dynamic batch dimensions, and at most a shard offset after them, but got 2}}
  %0 = tok.pad %packed, %indices, %b, %s
      : (tensor<10x2xf32>, tensor<10xi32>, index, index) -> tensor<4x6x2xf32>
  return
}

// -----

func.func @pad_rank(%packed: tensor<10x2xf32>, %indices: tensor<10xi32>) {
  // expected-error @below {{expects a result of rank 3, but got 'tensor<4x6xf32>'}}
  %0 = tok.pad %packed, %indices : (tensor<10x2xf32>, tensor<10xi32>) -> tensor<4x6xf32>
  return
}

// -----

func.func @pad_slots(%packed: tensor<9x2xf32>, %indices: tensor<10xi32>) {
  // expected-error @below {{expects one packed slot for each index, but 9 is not 10}}
  %0 = tok.pad %packed, %indices : (tensor<9x2xf32>, tensor<10xi32>) -> tensor<4x6x2xf32>
  return
}

// -----

func.func @pad_segments(%packed: tensor<10x2xf32>, %indices: tensor<10xi32>) {
  // expected-error @below {{expects 'segments' to divide the rows, but 4 is no multiple of 5}}
  %0 = tok.pad %packed, %indices {segments = 5}
      : (tensor<10x2xf32>, tensor<10xi32>) -> tensor<4x6x2xf32>
  return
}

// -----

func.func @key_bias_size(%mask: tensor<4x6xi1>, %indices: tensor<10xi32>) {
  // expected-error @below {{expects one bias for each index, but 9 is not 10}}
  %0 = tok.key_bias %mask, %indices : (tensor<4x6xi1>, tensor<10xi32>) -> tensor<9xf32>
  return
}

// -----

func.func @key_bias_segments(%mask: tensor<4x6xi1>, %indices: tensor<10xi32>) {
  // expected-error @below {{expects 'segments' to divide the indices, but 10 is no multiple of 4}}
  %0 = tok.key_bias %mask, %indices {segments = 4}
      : (tensor<4x6xi1>, tensor<10xi32>) -> tensor<10xf32>
  return
}

// -----

func.func @no_heads(%mask: tensor<4x6xi1>, %indices: tensor<10xi32>, %totals: tensor<5xi32>) {
  // expected-error @below {{attribute 'heads' failed to satisfy constraint}}
  %0 = tok.pair_bias %mask, %indices, %totals {heads = 0}
      : (tensor<4x6xi1>, tensor<10xi32>, tensor<5xi32>) -> tensor<?xf32>
  return
}

// -----

func.func @too_many_heads(%mask: tensor<4x6xi1>, %indices: tensor<10xi32>, %totals: tensor<5xi32>) {
  // expected-error @below {{expects a number of heads that fits in i32}}
  %0 = tok.pair_bias %mask, %indices, %totals {heads = 2147483648}
      : (tensor<4x6xi1>, tensor<10xi32>, tensor<5xi32>) -> tensor<?xf32>
  return
}

// -----

func.func @pair_bias_totals(%mask: tensor<4x6xi1>, %indices: tensor<10xi32>, %totals: tensor<4xi32>) {
  // expected-error @below {{expects one running total for each row and each segment, but 4 is not 5}}
  %0 = tok.pair_bias %mask, %indices, %totals {heads = 1}
      : (tensor<4x6xi1>, tensor<10xi32>, tensor<4xi32>) -> tensor<?xf32>
  return
}

// -----

func.func @pair_bias_segments(%mask: tensor<4x6xi1>, %indices: tensor<10xi32>, %totals: tensor<6xi32>) {
  // expected-error @below {{expects 'segments' to divide the result, but 99 is no multiple of 2}}
  %0 = tok.pair_bias %mask, %indices, %totals {heads = 1, segments = 2}
      : (tensor<4x6xi1>, tensor<10xi32>, tensor<6xi32>) -> tensor<99xf32>
  return
}
