//===- Support.h - Python's C interface, with owners ------------*- C++ -*-===//

#ifndef TOKIR_PYTHON_NATIVE_SUPPORT_H
#define TOKIR_PYTHON_NATIVE_SUPPORT_H

#include <Python.h>

#include <memory>
#include <new>

namespace tokir::python {

/// Thrown once Python's own exception has been set.
struct Raised {};

template <typename... Parts>
[[noreturn]] void raise(PyObject *type, const char *format, Parts... parts) {
  PyErr_Format(type, format, parts...);
  throw Raised();
}

struct DropReference {
  void operator()(PyObject *object) const { Py_DECREF(object); }
};
using Reference = std::unique_ptr<PyObject, DropReference>;

/// Takes the new reference that a function returned, or throws if it failed.
inline Reference own(PyObject *object) {
  if (!object)
    throw Raised();
  return Reference(object);
}

inline Reference share(PyObject *object) { return own(Py_NewRef(object)); }

/// Runs `body`, which returns a `Reference`, for a function that Python calls.
template <typename Body>
PyObject *guard(Body body) noexcept {
  try {
    return body().release();
  } catch (Raised) {
    return nullptr;
  } catch (const std::exception &) {
    return PyErr_NoMemory();
  }
}

} // namespace tokir::python

#endif // TOKIR_PYTHON_NATIVE_SUPPORT_H
