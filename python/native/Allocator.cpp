//===- Allocator.cpp - A call's memory, from an array library -------------===//

#include "Allocator.h"

#include "Errors.h"

#include <algorithm>

using namespace tokir::python;

namespace {
/// The fields of `Allocator` in _allocators.py.
enum Function { Allocate, GetAddress, Reinterpret };
} // namespace

template <typename... Arguments>
static Reference call(PyObject *functions, Function which,
                      Arguments... arguments) {
  return own(PyObject_CallFunctionObjArgs(PyTuple_GetItem(functions, which),
                                          arguments..., nullptr));
}

static Reference makeStrides(const int64_t *shape, int64_t rank) {
  Reference strides = own(PyTuple_New(rank));
  for (int64_t dim = rank, stride = 1; dim-- > 0; stride *= shape[dim])
    PyTuple_SetItem(strides.get(), dim,
                    own(PyLong_FromLongLong(stride)).release());
  return strides;
}

TokirAllocator Allocator::getCallbacks() {
  if (functions == Py_None)
    return {};
  auto allocate = [](TokirElementType type, int64_t rank, const int64_t *shape,
                     void *userData) {
    auto &self = *static_cast<Allocator *>(userData);
    void *data = nullptr;
    runWithGil([&] {
      try {
        data = self.allocate(type, rank, shape);
      } catch (Raised) {
        self.exception = takeException();
      } catch (const std::bad_alloc &) {
        data = nullptr;
      }
    });
    return data;
  };
  auto free = [](void *data, void *userData) {
    auto &self = *static_cast<Allocator *>(userData);
    runWithGil([&] { self.blocks.erase(self.findBlock(data)); });
  };
  return {allocate, free, this};
}

void *Allocator::allocate(TokirElementType type, int64_t rank,
                          const int64_t *shape) {
  Reference sizes = makeTuple(shape, rank);
  Reference array =
      call(functions, Allocate, sizes.get(), makeStrides(shape, rank).get(),
           own(PyLong_FromLong(type)).get(), stream);
  void *data = PyLong_AsVoidPtr(call(functions, GetAddress, array.get()).get());
  if (PyErr_Occurred())
    throw Raised();
  if (!data)
    raise(PyExc_TypeError, "the allocator's arrays own no %s", "memory");
  blocks.push_back({data, std::move(array), type, std::move(sizes)});
  return data;
}

std::vector<Allocator::Block>::iterator Allocator::findBlock(const void *data) {
  return std::find_if(blocks.begin(), blocks.end(),
                      [&](const Block &block) { return block.data == data; });
}

void Allocator::setPendingException() {
  if (exception)
    setException(exception.get());
}

static bool isShapeOf(PyObject *shape, const DLTensor &tensor) {
  if (PyTuple_Size(shape) != tensor.ndim)
    return false;
  for (int dim = 0; dim < tensor.ndim; ++dim)
    if (PyLong_AsLongLong(PyTuple_GetItem(shape, dim)) != tensor.shape[dim])
      return false;
  return true;
}

Reference Allocator::findArray(const DLTensor &result,
                               const TokirValueInfo &info) {
  auto block = findBlock(result.data);
  if (block == blocks.end())
    return nullptr;
  if (block->type == info.elementType && isShapeOf(block->shape.get(), result))
    return share(block->array.get());
  return call(functions, Reinterpret, block->array.get(),
              makeTuple(result.shape, result.ndim).get(),
              own(PyLong_FromLongLong(info.elementType)).get());
}
