//===- Fault.h - How the simulator fails ------------------------*- C++ -*-===//
//
// A fault is thrown where it is found, gains its location on the way up, and
// becomes a result code at the driver's interface.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_SIMULATOR_FAULT_H
#define TOKIR_SIMULATOR_FAULT_H

// This makes the driver functions that we define the library's exports.
#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <string>

namespace tokir::sim {

struct Fault {
  CUresult result;
  std::string message;
};

/// Throws a `Fault` with a message in printf's format.
[[noreturn]] __attribute__((format(printf, 2, 3))) void
fail(CUresult result, const char *pattern, ...);

__attribute__((format(printf, 1, 2))) std::string format(const char *pattern,
                                                         ...);

} // namespace tokir::sim

#endif // TOKIR_SIMULATOR_FAULT_H
