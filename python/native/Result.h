//===- Result.h - A tensor that the runtime allocated -----------*- C++ -*-===//
//
// The type `Result`, from which each array library makes an array of its own
// without a copy.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_PYTHON_NATIVE_RESULT_H
#define TOKIR_PYTHON_NATIVE_RESULT_H

#include "Support.h"
#include "tokir-c/Runtime.h"

namespace tokir::python {

struct DeleteTensor {
  void operator()(DLManagedTensor *tensor) const { tensor->deleter(tensor); }
};
using ManagedTensor = std::unique_ptr<DLManagedTensor, DeleteTensor>;

Reference createResultType();

/// `base` is null, or the object in whose memory the tensor lies.
Reference makeResult(ManagedTensor tensor, PyObject *base = nullptr);

} // namespace tokir::python

#endif // TOKIR_PYTHON_NATIVE_RESULT_H
