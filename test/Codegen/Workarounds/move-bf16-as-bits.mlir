// RUN: tokir-opt %s --tok-host-to-llvm | FileCheck %s --implicit-check-not=bf16
// RUN: mlir-opt %s --convert-to-llvm | mlir-translate --mlir-to-llvmir \
// RUN:   | llc -mtriple=x86_64 -mcpu=haswell | FileCheck %s --check-prefix=UPSTREAM

// UPSTREAM: __truncsfbf2
// CHECK: %[[BITS:.*]] = llvm.load {{.*}} -> i16
// CHECK: llvm.br ^{{.*}}(%[[BITS]] : i16)
func.func @load_or(%x: memref<bf16>, %exists: i1, %otherwise: bf16) -> bf16 {
  cf.cond_br %exists, ^load, ^done(%otherwise : bf16)
^load:
  %element = memref.load %x[] : memref<bf16>
  cf.br ^done(%element : bf16)
^done(%result: bf16):
  return %result : bf16
}
