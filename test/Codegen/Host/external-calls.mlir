// RUN: tokir-opt %s --split-input-file --verify-diagnostics --tok-prepare-external-calls \
// RUN:   | FileCheck %s --implicit-check-not=private
// RUN: tokir-opt %s --split-input-file --verify-diagnostics --tok-prepare-external-calls \
// RUN:   --tok-bufferize --tok-lower-external-calls | FileCheck %s --check-prefix=LOWERED

// CHECK: %[[N:.*]] = tensor.dim %arg0
// CHECK: %[[OUT:.*]] = tensor.empty(%[[N]])
// CHECK: %[[Y:.*]] = tok_rt.call "attend" ins(%arg1, %arg0) outs(%[[OUT]])
// CHECK: return %[[Y]]
// LOWERED: llvm.func @attend(!llvm.ptr, !llvm.ptr, !llvm.ptr) -> i32
// LOWERED: %[[OUT:.*]] = memref.alloc
// LOWERED: %[[FUNCTION:.*]] = llvm.mlir.addressof @attend
// LOWERED: memref.extract_aligned_pointer_as_index %[[OUT]]
// LOWERED: llvm.call @tokirRtCallExternal(%[[FUNCTION]],
// LOWERED: return %[[OUT]]
func.func private @attend(bf16, tensor<?xf32>) -> tensor<?xf32>
func.func @main(%x: tensor<?xf32>, %scale: bf16) -> tensor<?xf32> {
  %y = call @attend(%scale, %x) : (bf16, tensor<?xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// -----

func.func private @pick(tensor<?xf32>) -> tensor<?xi32>
func.func @main(%x: tensor<?xf32>) -> tensor<?xi32> {
  // expected-error @+1 {{give tensors of a static shape or of an argument's type}}
  %y = call @pick(%x) : (tensor<?xf32>) -> tensor<?xi32>
  return %y : tensor<?xi32>
}

// -----

func.func private @log(index)
func.func @main() -> tensor<2xindex> {
  %0 = tensor.generate {
  ^bb0(%i: index):
    // expected-error @+1 {{cannot call a function with no body inside 'tensor.generate'}}
    func.call @log(%i) : (index) -> ()
    tensor.yield %i : index
  } : tensor<2xindex>
  return %0 : tensor<2xindex>
}
