//===- Result.cpp - A tensor that the runtime allocated -------------------===//
//
// NumPy takes it as a buffer, since its DLPack has no bf16. All others take a
// DLPack capsule, whose deleter may run on any thread.
//
//===----------------------------------------------------------------------===//

#include "Result.h"

using namespace tokir::python;

using SharedTensor = std::shared_ptr<DLManagedTensor>;

namespace {
struct Result {
  PyObject header;
  SharedTensor tensor;
};
} // namespace

static PyTypeObject *resultType;

static SharedTensor &unwrap(PyObject *self) {
  return reinterpret_cast<Result *>(self)->tensor;
}

static void destroy(PyObject *self) {
  unwrap(self).~SharedTensor();
  PyObject_Free(self);
  Py_DECREF(reinterpret_cast<PyObject *>(resultType));
}

static PyObject *getShape(PyObject *self, void *) {
  return guard([&] {
    const DLTensor &tensor = unwrap(self)->dl_tensor;
    return makeTuple(tensor.shape, tensor.ndim);
  });
}

static PyObject *getElementType(PyObject *self, void *) {
  DLDataType type = unwrap(self)->dl_tensor.dtype;
  for (int i = 0; i <= TokirTypeF64; ++i) {
    DLDataType known =
        tokirElementTypeGetDLDataType(static_cast<TokirElementType>(i));
    if (known.code == type.code && known.bits == type.bits)
      return PyLong_FromLong(i);
  }
  return PyErr_Format(PyExc_RuntimeError, "a result has an unknown type");
}

static PyObject *getAddress(PyObject *self, void *) {
  return PyLong_FromVoidPtr(unwrap(self)->dl_tensor.data);
}

static int getBuffer(PyObject *self, Py_buffer *view, int flags) {
  const DLTensor &tensor = unwrap(self)->dl_tensor;
  if (tensor.device.device_type != kDLCPU) {
    view->obj = nullptr;
    PyErr_SetString(PyExc_BufferError, "the tensor is not on the CPU");
    return -1;
  }
  Py_ssize_t bytes = tensor.dtype.bits / 8;
  for (int dim = 0; dim < tensor.ndim; ++dim)
    bytes *= tensor.shape[dim];
  return PyBuffer_FillInfo(view, self, tensor.data, bytes, /*readonly=*/0,
                           flags);
}

/// A consumer renames the capsule when it takes the tensor.
static void destroyCapsule(PyObject *capsule) {
  if (PyCapsule_IsValid(capsule, "dltensor"))
    DeleteTensor()(static_cast<DLManagedTensor *>(
        PyCapsule_GetPointer(capsule, "dltensor")));
}

static PyObject *toDLPack(PyObject *self, PyObject *) {
  struct Export {
    DLManagedTensor managed;
    SharedTensor owner;
  };
  return guard([&] {
    auto *exported = new Export{*unwrap(self), unwrap(self)};
    exported->managed.manager_ctx = exported;
    exported->managed.deleter = [](DLManagedTensor *managed) {
      delete static_cast<Export *>(managed->manager_ctx);
    };
    PyObject *capsule =
        PyCapsule_New(&exported->managed, "dltensor", destroyCapsule);
    if (!capsule)
      delete exported;
    return own(capsule);
  });
}

Reference tokir::python::createResultType() {
  static PyGetSetDef attributes[] = {
      {"shape", getShape, nullptr, nullptr, nullptr},
      {"element_type", getElementType, nullptr, nullptr, nullptr},
      {"address", getAddress, nullptr, nullptr, nullptr},
      {}};
  static PyMethodDef methods[] = {{"to_dlpack", toDLPack, METH_NOARGS, nullptr},
                                  {}};
  static PyType_Slot slots[] = {
      {Py_tp_dealloc, reinterpret_cast<void *>(destroy)},
      {Py_tp_getset, attributes},
      {Py_tp_methods, methods},
      {Py_bf_getbuffer, reinterpret_cast<void *>(getBuffer)},
      {}};
  static PyType_Spec spec = {
      "tokir._runtime.Result", sizeof(Result), /*itemsize=*/0,
      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  resultType =
      reinterpret_cast<PyTypeObject *>(own(PyType_FromSpec(&spec)).release());
  return share(reinterpret_cast<PyObject *>(resultType));
}

Reference tokir::python::makeResult(ManagedTensor tensor, PyObject *base) {
  Py_XINCREF(base);
  SharedTensor shared(tensor.release(), [base](DLManagedTensor *tensor) {
    tensor->deleter(tensor);
    if (base)
      dropWithGil(base);
  });
  Reference result = own(PyType_GenericAlloc(resultType, 0));
  new (&unwrap(result.get())) SharedTensor(std::move(shared));
  return result;
}
