// Our tools refuse the op as they parse it.
// RUN: not tokir-opt %s 2>&1 | FileCheck %s
// RUN: not tokir-compile %s -o %t.so 2>&1 | FileCheck %s

// Upstream's verifier accepts it, with or without our dialect. A pipeline does not.
// RUN: mlir-opt %s --emit-bytecode -o %t.mlirbc
// DEFINE: %{opt} = mlir-opt --load-dialect-plugin=%tokir_lib_dir/TokirPlugin.so
// RUN: %{opt} %s --emit-bytecode -o %t.mlirbc
// RUN: not %{opt} %s --pass-pipeline='builtin.module(tok-lower-to-cpu)' 2>&1 | FileCheck %s

func.func @lowest_padding(%x: tensor<4xf32>, %zero: f32) {
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'tensor.pad' op expects one operand for each dynamic amount
  %0 = tensor.pad %x low[0] high[-9223372036854775808] {
  ^bb0(%i: index):
    tensor.yield %zero : f32
  } : tensor<4xf32> to tensor<?xf32>
  return
}
