//===- Interrupt.cpp - Stopping a call early ------------------------------===//

#include "Interrupt.h"

#include <utility>

using namespace tokir::runtime;

static thread_local TokirInterruptCheck threadCheck = {};

TokirInterruptCheck tokirSetInterruptCheck(TokirInterruptCheck check) {
  return std::exchange(threadCheck, check);
}

static bool ask(TokirInterruptCheck check) {
  return check.isInterrupted && check.isInterrupted(check.userData);
}

bool tokir::runtime::isInterrupted() { return ask(threadCheck); }

SharedInterrupt::SharedInterrupt(std::atomic<bool> &flag) : flag(flag) {
  auto askAll = [](void *data) {
    auto &self = *static_cast<SharedInterrupt *>(data);
    if (ask(self.own))
      self.flag = true;
    return self.flag.load();
  };
  own = tokirSetInterruptCheck({askAll, this});
}
