//===- Interrupt.h - Stopping a call early ----------------------*- C++ -*-===//
//
// Each thread has its own `TokirInterruptCheck`.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_RUNTIME_INTERRUPT_H
#define TOKIR_LIB_RUNTIME_INTERRUPT_H

#include "tokir-c/Runtime.h"

#include <atomic>

namespace tokir::runtime {

/// Asks this thread's check.
bool isInterrupted();

/// While it lives, this thread is interrupted together with all others that
/// share `flag`, as soon as the check of any of them says so.
class SharedInterrupt {
public:
  explicit SharedInterrupt(std::atomic<bool> &flag);
  SharedInterrupt(const SharedInterrupt &) = delete;
  ~SharedInterrupt() { tokirSetInterruptCheck(own); }

private:
  std::atomic<bool> &flag;
  TokirInterruptCheck own;
};

} // namespace tokir::runtime

#endif // TOKIR_LIB_RUNTIME_INTERRUPT_H
