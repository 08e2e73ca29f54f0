// RUN: tokir-opt %s --split-input-file --verify-diagnostics --tok-outline-kernels

func.func private @on_the_host()
func.func @calls(%n: index) {
  gpu.launch blocks(%a, %b, %c) in (%d = %n, %e = %n, %f = %n) threads(%g, %h, %i) in (%j = %n, %k = %n, %l = %n) {
    // expected-error @below {{needs --tok-inline-calls first}}
    func.call @on_the_host() : () -> ()
    gpu.terminator
  }
  return
}

// -----

gpu.module @tokir.kernels {}
func.func @too_late(%n: index) {
  // expected-error @below {{this launch comes after the kernels were outlined}}
  gpu.launch blocks(%a, %b, %c) in (%d = %n, %e = %n, %f = %n) threads(%g, %h, %i) in (%j = %n, %k = %n, %l = %n) {
    gpu.terminator
  }
  return
}
