//===- Errors.cpp - The runtime's errors and Python's exceptions ----------===//

#include "Errors.h"

#include <initializer_list>

using namespace tokir::python;

static PyObject *getExceptionType(TokirErrorKind kind) {
  switch (kind) {
  case TokirErrorInvalidValue:
  case TokirErrorInvalidProgram:
    return PyExc_ValueError;
  case TokirErrorInvalidType:
    return PyExc_TypeError;
  case TokirErrorBadData:
    return PyExc_IndexError;
  case TokirErrorOutOfMemory:
    return PyExc_MemoryError;
  case TokirErrorInterrupted:
    return PyExc_KeyboardInterrupt;
  default:
    return PyExc_RuntimeError;
  }
}

/// Never bad data, which would promise that the rank has run its collectives.
static TokirErrorKind getErrorKind(PyObject *exception) {
  for (TokirErrorKind kind :
       {TokirErrorInvalidType, TokirErrorOutOfMemory, TokirErrorInterrupted})
    if (PyErr_GivenExceptionMatches(exception, getExceptionType(kind)))
      return kind;
  return TokirErrorInvalidValue;
}

Reference tokir::python::takeException() {
  PyObject *type = nullptr, *value = nullptr, *traceback = nullptr;
  PyErr_Fetch(&type, &value, &traceback);
  PyErr_NormalizeException(&type, &value, &traceback);
  Reference owners[] = {Reference(type), Reference(traceback)};
  if (traceback)
    PyException_SetTraceback(value, traceback);
  return Reference(value);
}

void tokir::python::setException(PyObject *exception) {
  PyErr_SetObject(reinterpret_cast<PyObject *>(Py_TYPE(exception)), exception);
}

void tokir::python::setIfError(TokirError error) {
  if (!tokirErrorIsNull(error)) {
    if (!PyErr_Occurred())
      PyErr_Format(getExceptionType(tokirErrorGetKind(error)), "%s",
                   tokirErrorGetMessage(error));
    tokirErrorDestroy(error);
  }
}

void tokir::python::raiseIfError(TokirError error) {
  setIfError(error);
  if (PyErr_Occurred())
    throw Raised();
}

TokirError tokir::python::toError(PyObject *exception) {
  Reference text(PyObject_Str(exception));
  const char *message =
      text ? PyUnicode_AsUTF8AndSize(text.get(), nullptr) : nullptr;
  PyErr_Clear();
  return tokirErrorCreate(getErrorKind(exception),
                          message && *message ? message
                                              : "the call was given up");
}
