//===- Errors.h - The runtime's errors and Python's exceptions --*- C++ -*-===//

#ifndef TOKIR_PYTHON_NATIVE_ERRORS_H
#define TOKIR_PYTHON_NATIVE_ERRORS_H

#include "Support.h"
#include "tokir-c/Runtime.h"

namespace tokir::python {

/// Takes the pending exception, which must exist.
Reference takeException();
void setException(PyObject *exception);

/// Destroys `error`, and makes it the pending exception, unless it is null or
/// there is one already.
void setIfError(TokirError error);
/// Also throws if an exception is then pending.
void raiseIfError(TokirError error);

/// The error that tells other ranks of `exception`. The caller owns it.
TokirError toError(PyObject *exception);

} // namespace tokir::python

#endif // TOKIR_PYTHON_NATIVE_ERRORS_H
