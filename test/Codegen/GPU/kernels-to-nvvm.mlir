// RUN: tokir-opt %s --tok-outline-kernels --tok-kernels-to-nvvm | FileCheck %s
// RUN: tokir-opt %s --tok-outline-kernels --tok-kernels-to-nvvm="chip=sm_90 dependent-launch" \
// RUN:   | FileCheck %s --check-prefix=EARLY

// Only the buffer that is not written, under any name, is read-only.
// CHECK: gpu.module {{.*}} attributes {llvm.data_layout = "{{.*}}i64:64
// CHECK: llvm.func @{{.*}}(%arg0: !llvm.ptr {llvm.noalias, llvm.readonly}, %arg1: !llvm.ptr {llvm.noalias, llvm.readonly},
// CHECK-NOT: llvm.readonly
// CHECK: %[[X:.*]] = llvm.load
// CHECK: %[[Y:.*]] = llvm.load
// CHECK: %[[EXPONENT:.*]] = llvm.fmul %[[X]],
// CHECK: %[[POWER:.*]] = llvm.call_intrinsic "llvm.nvvm.ex2.approx.ftz"(%[[EXPONENT]])
// CHECK: %[[INVERSE:.*]] = nvvm.rcp.approx.ftz.f %[[Y]]
// CHECK: %[[QUOTIENT:.*]] = llvm.fmul %[[POWER]], %[[INVERSE]]
// CHECK: llvm.store %[[QUOTIENT]]

// EARLY: tokir.dependent_launch
// EARLY-NOT: llvm.noalias
// EARLY: nvvm.griddepcontrol launch_dependents
// EARLY-NEXT: nvvm.griddepcontrol wait
// EARLY: llvm.load
func.func @main(%in: memref<4xf32>, %out: memref<4xf32>) {
  %one = arith.constant 1 : index
  %view = memref.cast %out : memref<4xf32> to memref<?xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
             threads(%tx, %ty, %tz) in (%sx = %one, %sy = %one, %sz = %one) {
    %x = memref.load %in[%tx] : memref<4xf32>
    %y = memref.load %view[%tx] : memref<?xf32>
    %power = math.exp %x fastmath<afn> : f32
    %quotient = arith.divf %power, %y fastmath<afn> : f32
    memref.store %quotient, %out[%tx] : memref<4xf32>
    gpu.terminator
  }
  return
}
