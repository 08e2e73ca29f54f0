//===- WithoutGil.h - Calling the runtime -----------------------*- C++ -*-===//
//
// A call releases the GIL. A long one takes it back now and then to run
// Python's signal handlers, and stops if one of them raises.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_PYTHON_NATIVE_WITHOUTGIL_H
#define TOKIR_PYTHON_NATIVE_WITHOUTGIL_H

#include "Errors.h"

#include <ctime>

namespace tokir::python {

class SignalWatch {
public:
  /// Releases the GIL.
  void start() {
    outer = tokirSetInterruptCheck({isInterrupted, this});
    thread = PyEval_SaveThread();
  }

  /// Takes the GIL, and sets the exception that a handler raised, if any. Not a
  /// destructor, since taking the GIL may end the thread.
  void stop() {
    tokirSetInterruptCheck(outer);
    PyEval_RestoreThread(thread);
    if (exception)
      setException(exception.get());
  }

private:
  /// Taking the GIL from a busy thread takes 5 ms, so it must be rare.
  static constexpr int64_t periodMilliseconds = 100;

  /// Several times quicker than the standard library's clocks.
  static int64_t getMilliseconds() {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
  }

  static bool isInterrupted(void *data) {
    auto &self = *static_cast<SignalWatch *>(data);
    if (!self.exception &&
        getMilliseconds() - self.lastLook >= periodMilliseconds) {
      PyEval_RestoreThread(self.thread);
      if (PyErr_CheckSignals() != 0)
        self.exception = takeException();
      PyEval_SaveThread();
      self.lastLook = getMilliseconds();
    }
    return self.exception != nullptr;
  }

  TokirInterruptCheck outer = {};
  PyThreadState *thread = nullptr;
  int64_t lastLook = getMilliseconds();
  Reference exception;
};

/// May leave an exception pending even if `function` succeeds.
template <typename Function, typename... Arguments>
TokirError callWithoutGil(Function function, Arguments... arguments) {
  SignalWatch watch;
  watch.start();
  TokirError error = function(arguments...);
  watch.stop();
  return error;
}

} // namespace tokir::python

#endif // TOKIR_PYTHON_NATIVE_WITHOUTGIL_H
