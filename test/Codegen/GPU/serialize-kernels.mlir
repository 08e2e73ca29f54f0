// REQUIRES: cuda
// RUN: tokir-opt %s --tok-serialize-kernels --split-input-file --verify-diagnostics | FileCheck %s

// libdevice's function is linked in, and the PTX stores through the third parameter.
// CHECK: gpu.binary @kernels
// CHECK-NOT: .extern
// CHECK-SAME: .entry power(
// CHECK-SAME: ld.param.b64 \09%[[OUT:rd[0-9]+]], [power_param_2]
// CHECK-SAME: cvta.to.global.u64 \09%[[GLOBAL:rd[0-9]+]], %[[OUT]];
// CHECK-SAME: st.global.b32 \09[%[[GLOBAL]]],
// CHECK-NOT: .extern
gpu.module @kernels [#nvvm.target<chip = "sm_80">] {
  llvm.func @__nv_powif(f32, i32) -> f32
  llvm.func @power(%x: f32, %n: i32, %out: !llvm.ptr) attributes {nvvm.kernel} {
    %y = llvm.call @__nv_powif(%x, %n) : (f32, i32) -> f32
    llvm.store %y, %out : f32, !llvm.ptr
    llvm.return
  }
}

// -----

gpu.module @kernels [#nvvm.target<chip = "sm_80">] {
  llvm.func @__nv_powif(f32, i64) -> f32
  llvm.func @power(%x: f32, %n: i64, %out: !llvm.ptr) attributes {nvvm.kernel} {
    // expected-error @below {{this calls libdevice's __nv_powif as float (float, i64), but it is float (float, i32)}}
    %y = llvm.call @__nv_powif(%x, %n) : (f32, i64) -> f32
    llvm.store %y, %out : f32, !llvm.ptr
    llvm.return
  }
}
