//===- Allocator.h - A call's memory, from an array library -----*- C++ -*-===//
//
// The runtime's allocations become the library's own arrays, and a result is
// handed back as the array that it lies in.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_PYTHON_NATIVE_ALLOCATOR_H
#define TOKIR_PYTHON_NATIVE_ALLOCATOR_H

#include "Support.h"
#include "tokir-c/Runtime.h"

#include <vector>

namespace tokir::python {

/// Serves one call, and must outlive that call's `DLManagedTensor`s.
class Allocator {
public:
  /// `functions` is None for the runtime's pool, or an `Allocator` of
  /// _allocators.py. `stream` is the address, as a Python integer.
  Allocator(PyObject *functions, PyObject *stream)
      : functions(functions), stream(stream) {}
  Allocator(const Allocator &) = delete;

  TokirAllocator getCallbacks();

  /// Sets the exception that failed an allocation, if there was one.
  void setPendingException();

  /// Returns null unless `result` lies in an array of this allocator's.
  Reference findArray(const DLTensor &result, const TokirValueInfo &info);

private:
  struct Block {
    void *data;
    Reference array;
    TokirElementType type;
    Reference shape;
  };

  void *allocate(TokirElementType type, int64_t rank, const int64_t *shape);
  std::vector<Block>::iterator findBlock(const void *data);

  PyObject *functions;
  PyObject *stream;
  std::vector<Block> blocks;
  Reference exception;
};

} // namespace tokir::python

#endif // TOKIR_PYTHON_NATIVE_ALLOCATOR_H
