// RUN: tokir-opt %s --split-input-file --verify-diagnostics

func.func @no_reduction(%x: memref<8xf32>, %y: memref<8xf32>, %n: index) {
  // expected-error @below {{expects a reduction if and only if it reduces}}
  tok_rt.exchange all_reduce along [0] of [2] count %n ins(%x : memref<8xf32>) outs(%y : memref<8xf32>)
  return
}

// -----

func.func @mixed(%x: tensor<8xf32>, %y: memref<8xf32>, %n: index) {
  // expected-error @below {{expects two tensors or two buffers}}
  tok_rt.exchange all_to_all along [0] of [2] count %n ins(%x : tensor<8xf32>) outs(%y : memref<8xf32>)
  return
}

// -----

func.func @view(%x: memref<8xf32, strided<[2]>>, %y: memref<8xf32>, %n: index) {
  // expected-error @below {{expects packed buffers}}
  tok_rt.exchange all_to_all along [0] of [2] count %n ins(%x : memref<8xf32, strided<[2]>>) outs(%y : memref<8xf32>)
  return
}

// -----

func.func @two_types(%x: memref<8xf32>, %y: memref<8xi32>, %n: index) {
  // expected-error @below {{expects one element type that the runtime knows}}
  tok_rt.exchange all_to_all along [0] of [2] count %n ins(%x : memref<8xf32>) outs(%y : memref<8xi32>)
  return
}
