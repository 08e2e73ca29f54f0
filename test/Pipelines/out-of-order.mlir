// A step that comes too early says what it needs.
// RUN: not tokir-opt %s --tok-declare-entries --tok-host-to-llvm 2>&1 | FileCheck %s

// CHECK: error: 'arith.remsi' op needs --tok-bufferize first
func.func @main(%x: tensor<?xi32>, %y: tensor<?xi32>) -> tensor<?xi32> {
  %0 = arith.remsi %x, %y : tensor<?xi32>
  return %0 : tensor<?xi32>
}
