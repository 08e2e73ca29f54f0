//===- ConditionWait.cpp - Lets the wheel load with GCC 11's libstdc++ ----===//
//
// GCC 12 gave std::condition_variable::wait a new symbol version, which the
// linker prefers. Nothing else in the wheel needs a libstdc++ that new, so each
// binary that waits has a private definition instead.
//
//===----------------------------------------------------------------------===//

#include <condition_variable>
#include <mutex>
#include <pthread.h>

using Lock = std::unique_lock<std::mutex>;

[[gnu::visibility("hidden")]] void
waitForCondition(std::condition_variable &condition, Lock &lock) asm(
    "_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE");

void waitForCondition(std::condition_variable &condition, Lock &lock) {
  pthread_cond_wait(condition.native_handle(), lock.mutex()->native_handle());
}
