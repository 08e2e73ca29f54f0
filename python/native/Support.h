//===- Support.h - Python's C interface, with owners ------------*- C++ -*-===//

#ifndef TOKIR_PYTHON_NATIVE_SUPPORT_H
#define TOKIR_PYTHON_NATIVE_SUPPORT_H

#include <Python.h>

#include <cstdint>
#include <cxxabi.h>
#include <memory>
#include <new>
#include <unistd.h>

namespace tokir::python {

/// Thrown once Python's own exception has been set.
struct Raised {};

template <typename... Parts>
[[noreturn]] void raise(PyObject *type, const char *format, Parts... parts) {
  PyErr_Format(type, format, parts...);
  throw Raised();
}

/// Once the interpreter is exiting, a daemon thread that wants the GIL is ended
/// by `pthread_exit`, which runs our destructors without the GIL. So they must
/// then leave Python's objects alone.
inline bool isExiting() { return !Py_IsInitialized(); }

/// Stops that unwinding before it meets a function that may not throw, which
/// would abort the process. The thread sleeps until the process ends.
template <typename Body>
auto sleepIfEnded(Body body) noexcept {
  try {
    return body();
  } catch (const abi::__forced_unwind &) {
    while (true)
      pause();
  }
}

struct DropReference {
  void operator()(PyObject *object) const {
    if (!isExiting())
      sleepIfEnded([&] { Py_DECREF(object); });
  }
};
using Reference = std::unique_ptr<PyObject, DropReference>;

/// Takes the new reference that a function returned, or throws if it failed.
inline Reference own(PyObject *object) {
  if (!object)
    throw Raised();
  return Reference(object);
}

inline Reference share(PyObject *object) { return own(Py_NewRef(object)); }

inline Reference makeTuple(const int64_t *numbers, int64_t count) {
  Reference tuple = own(PyTuple_New(count));
  for (int64_t i = 0; i < count; ++i)
    PyTuple_SetItem(tuple.get(), i,
                    own(PyLong_FromLongLong(numbers[i])).release());
  return tuple;
}

/// Runs `body`, which must not throw, on a thread that may lack the GIL.
template <typename Body>
void runWithGil(Body body) noexcept {
  if (!isExiting())
    sleepIfEnded([&] {
      PyGILState_STATE state = PyGILState_Ensure();
      body();
      PyGILState_Release(state);
    });
}

/// Drops a reference to a `PyObject`, on such a thread.
inline void dropWithGil(void *object) {
  runWithGil([&] { Py_DECREF(static_cast<PyObject *>(object)); });
}

/// Runs `body`, which returns a `Reference`, for a function that Python calls.
template <typename Body>
PyObject *guard(Body body) noexcept {
  return sleepIfEnded([&]() -> PyObject * {
    try {
      return body().release();
    } catch (Raised) {
      return nullptr;
    } catch (const std::exception &) {
      return PyErr_NoMemory();
    }
  });
}

} // namespace tokir::python

#endif // TOKIR_PYTHON_NATIVE_SUPPORT_H
