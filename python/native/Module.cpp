//===- Module.cpp - The part of the Python package that must be quick -----===//
//
// `tokir._runtime` turns arrays into DLTensors and makes the call. All else
// goes through ctypes, which would take several microseconds for this. It uses
// only Python's stable interface, so one build serves every version from 3.11.
//
//===----------------------------------------------------------------------===//

#include "Allocator.h"
#include "Result.h"
#include "WithoutGil.h"

#include <algorithm>
#include <memory_resource>
#include <string>
#include <utility>
#include <vector>

using namespace tokir::python;

/// What `set_converters` was given; see _arrays.py.
static PyObject *exporters, *foreignExporter, *elementTypes, *convertScalar;
static PyObject *dtypeName;

template <typename Pointee = void>
static Pointee *toPointer(PyObject *address) {
  void *pointer = PyLong_AsVoidPtr(address);
  if (!pointer && PyErr_Occurred())
    throw Raised();
  return static_cast<Pointee *>(pointer);
}

/// Starts the pending exception's message with the name of its cause.
[[noreturn]] static void blame(const char *role, int64_t position,
                               const char *name) {
  if (!PyErr_ExceptionMatches(PyExc_Exception) ||
      PyErr_ExceptionMatches(PyExc_MemoryError))
    throw Raised();
  PyObject *kind = PyErr_ExceptionMatches(PyExc_ValueError) ? PyExc_ValueError
                                                            : PyExc_TypeError;
  Reference exception = takeException();
  std::string cause = std::string(role) + " " + std::to_string(position);
  if (name && *name)
    cause += std::string(" (%") + name + ")";
  raise(kind, "%s: %S", cause.c_str(), exception.get());
}

namespace {
/// The arrays of one call, which it keeps from being freed or resized.
class Views {
public:
  /// `stream` is the address, as a Python integer.
  explicit Views(PyObject *stream) : stream(stream) {}
  Views(const Views &) = delete;
  ~Views() {
    if (isExiting())
      return;
    for (Py_buffer *buffer : buffers)
      PyBuffer_Release(buffer);
  }

  /// Returns zeroed memory that lasts as long as the views.
  template <typename T>
  T *allocate(size_t count) {
    auto *first =
        static_cast<T *>(arena.allocate(count * sizeof(T), alignof(T)));
    std::uninitialized_value_construct_n(first, count);
    return first;
  }

  DLTensor view(PyObject *array, bool isWritten);
  DLTensor viewArgument(PyObject *argument, const TokirValueInfo &info,
                        bool mayDonate);

  /// Another library may reuse an array's memory as soon as it is dropped,
  /// whatever our stream is still to do with it.
  void keepForeignArrays(TokirDevice device);

private:
  DLTensor viewNumPy(PyObject *array, bool isWritten);

  PyObject *stream;
  char storage[2048];
  std::pmr::monotonic_buffer_resource arena{storage, sizeof(storage)};
  std::pmr::vector<Py_buffer *> buffers{&arena};
  std::pmr::vector<Reference> capsules{&arena};
  /// A list of the capsules of such arrays on a GPU, or null.
  Reference foreign;
};
} // namespace

DLTensor Views::viewNumPy(PyObject *array, bool isWritten) {
  Reference dtype = own(PyObject_GetAttr(array, dtypeName));
  auto type = static_cast<TokirElementType>(
      PyLong_AsLong(own(PyObject_GetItem(elementTypes, dtype.get())).get()));
  Py_buffer *buffer = buffers.emplace_back(allocate<Py_buffer>(1));
  if (PyObject_GetBuffer(array, buffer, PyBUF_STRIDES) != 0)
    throw Raised();
  if (isWritten && buffer->readonly)
    raise(PyExc_ValueError, "the array is %s", "read-only");
  auto *strides = allocate<int64_t>(buffer->ndim);
  for (int dim = 0; dim < buffer->ndim; ++dim) {
    if (buffer->strides[dim] % buffer->itemsize != 0)
      raise(PyExc_ValueError, "a stride of %zd bytes is no whole element",
            buffer->strides[dim]);
    strides[dim] = buffer->strides[dim] / buffer->itemsize;
  }
  return {buffer->buf,      {kDLCPU, 0},
          buffer->ndim,     tokirElementTypeGetDLDataType(type),
          buffer->shape,    strides,
          /*byte_offset=*/0};
}

DLTensor Views::view(PyObject *array, bool isWritten) {
  Reference exporter = own(PyObject_GetItem(
      exporters, reinterpret_cast<PyObject *>(Py_TYPE(array))));
  if (exporter.get() == Py_None)
    return viewNumPy(array, isWritten);
  capsules.push_back(own(
      PyObject_CallFunctionObjArgs(exporter.get(), array, stream, nullptr)));
  void *managed = PyCapsule_GetPointer(capsules.back().get(), "dltensor");
  if (!managed)
    throw Raised();
  const DLTensor &tensor = static_cast<DLManagedTensor *>(managed)->dl_tensor;
  if (!tensor.data && !std::count(tensor.shape, tensor.shape + tensor.ndim, 0))
    raise(PyExc_TypeError, "the array owns no %s", "memory");
  if (exporter.get() == foreignExporter &&
      tensor.device.device_type != kDLCPU) {
    if (!foreign)
      foreign = own(PyList_New(0));
    if (PyList_Append(foreign.get(), capsules.back().get()) != 0)
      throw Raised();
  }
  return tensor;
}

void Views::keepForeignArrays(TokirDevice device) {
  if (!foreign)
    return;
  // A call that has failed may have queued kernels too.
  Reference earlier = PyErr_Occurred() ? takeException() : nullptr;
  raiseIfError(callWithoutGil(tokirDeviceReleaseAfter, device,
                              toPointer(stream), dropWithGil,
                              foreign.release()));
  if (earlier)
    setException(earlier.get());
}

DLTensor Views::viewArgument(PyObject *argument, const TokirValueInfo &info,
                             bool mayDonate) {
  if (!(info.flags & TokirValueScalar))
    return view(argument, mayDonate && (info.flags & TokirValueDonated));
  Reference array = own(PyObject_CallFunction(
      convertScalar, "Oi", argument, static_cast<int>(info.elementType)));
  return viewNumPy(array.get(), /*isWritten=*/false);
}

static void checkCount(const TokirEntryInfo &entry, const char *verb,
                       int64_t expected, const char *noun, Py_ssize_t given) {
  if (given < 0)
    throw Raised();
  if (given != expected)
    raise(PyExc_TypeError, "@%s %s %ld %s%s, not %zd", entry.name, verb,
          expected, noun, expected == 1 ? "" : "s", given);
}

static const DLTensor *viewArguments(Views &views, const TokirEntryInfo &entry,
                                     PyObject *arguments, bool mayDonate) {
  checkCount(entry, "takes", entry.numArguments, "argument",
             PyTuple_Size(arguments));
  auto *tensors = views.allocate<DLTensor>(entry.numArguments);
  for (int64_t i = 0; i < entry.numArguments; ++i) {
    try {
      tensors[i] = views.viewArgument(PyTuple_GetItem(arguments, i),
                                      entry.arguments[i], mayDonate);
    } catch (Raised) {
      blame("argument", i, entry.arguments[i].name);
    }
  }
  return tensors;
}

static const DLTensor **viewOutputs(Views &views, const TokirEntryInfo &entry,
                                    PyObject *outputs) {
  checkCount(entry, "takes", entry.numResults, "output", PyTuple_Size(outputs));
  auto *tensors = views.allocate<DLTensor>(entry.numResults);
  auto *pointers = views.allocate<const DLTensor *>(entry.numResults);
  for (int64_t i = 0; i < entry.numResults; ++i) {
    PyObject *output = PyTuple_GetItem(outputs, i);
    if (output == Py_None)
      continue;
    try {
      tensors[i] = views.view(output, /*isWritten=*/true);
    } catch (Raised) {
      blame("result", i, nullptr);
    }
    pointers[i] = &tensors[i];
  }
  return pointers;
}

/// Keeps them from waiting for a rank whose call never reached the runtime.
static void tellOtherRanks(TokirCommunicator communicator,
                           PyObject *exception) {
  tokirErrorDestroy(callWithoutGil(tokirCommunicatorCombineErrors, communicator,
                                   toError(exception)));
  if (PyErr_Occurred())
    throw Raised();
}

/// The donated argument in whose memory `result` lies, or null.
static PyObject *findDonor(const TokirEntryInfo &entry, PyObject *arguments,
                           const DLTensor *tensors, const DLTensor &result) {
  for (int64_t i = 0; i < entry.numArguments; ++i)
    if ((entry.arguments[i].flags & TokirValueDonated) &&
        static_cast<char *>(tensors[i].data) + tensors[i].byte_offset ==
            result.data)
      return PyTuple_GetItem(arguments, i);
  return nullptr;
}

//===----------------------------------------------------------------------===//
// The module's functions, which _runtime.pyi describes
//===----------------------------------------------------------------------===//

using Parameters = PyObject *const *;

template <decltype(&tokirExecutableCall) run>
static Reference runEntry(Parameters parameters) {
  TokirExecutable executable = {toPointer(parameters[0])};
  const auto &entry = *toPointer<TokirEntryInfo>(parameters[1]);
  PyObject *arguments = parameters[2], *outputs = parameters[3];
  PyObject *stream = parameters[4];
  TokirDevice device = {toPointer(parameters[5])};
  Allocator allocator(parameters[6], stream);
  const auto *given = toPointer<TokirCallOptions>(parameters[7]);

  TokirCallOptions options = given ? *given : TokirCallOptions();
  options.structSize = sizeof(options);
  options.allocator = allocator.getCallbacks();
  Views views(stream);
  const DLTensor *tensors = nullptr;
  try {
    options.stream = toPointer(stream);
    tensors = viewArguments(views, entry, arguments,
                            /*mayDonate=*/run == tokirExecutableCall);
    if (outputs != Py_None)
      options.outputs = viewOutputs(views, entry, outputs);
  } catch (Raised) {
    Reference exception = takeException();
    tellOtherRanks(options.communicator, exception.get());
    setException(exception.get());
    throw;
  }

  Reference list = own(PyList_New(entry.numResults));
  auto *results = views.allocate<DLManagedTensor *>(entry.numResults);
  TokirError error =
      callWithoutGil(run, executable, &entry, entry.numArguments, tensors,
                     entry.numResults, results, &options);
  try {
    allocator.setPendingException();
    setIfError(error);
    views.keepForeignArrays(device);
    if (PyErr_Occurred())
      throw Raised();
    for (int64_t i = 0; i < entry.numResults; ++i) {
      ManagedTensor result(std::exchange(results[i], nullptr));
      Reference item =
          result ? allocator.findArray(result->dl_tensor, entry.results[i])
                 : share(Py_None);
      if (!item) {
        PyObject *donor =
            findDonor(entry, arguments, tensors, result->dl_tensor);
        item = makeResult(std::move(result), donor);
      }
      PyList_SetItem(list.get(), i, item.release());
    }
  } catch (...) {
    for (int64_t i = 0; i < entry.numResults; ++i)
      ManagedTensor unclaimed(results[i]);
    throw;
  }
  return list;
}

template <decltype(&tokirDeviceUpload) copy>
static Reference transfer(Parameters parameters) {
  TokirDevice device = {toPointer(parameters[0])};
  Views views(parameters[2]);
  DLTensor tensor = views.view(parameters[1], /*isWritten=*/false);
  DLManagedTensor *result = nullptr;
  raiseIfError(
      callWithoutGil(copy, device, &tensor, toPointer(parameters[2]), &result));
  return makeResult(ManagedTensor(result));
}

static Reference locate(Parameters parameters) {
  Views views(parameters[1]);
  DLTensor tensor = views.view(parameters[0], /*isWritten=*/true);
  int64_t count = 1;
  for (int dim = tensor.ndim; dim-- > 0; count *= tensor.shape[dim])
    if (tensor.strides && tensor.shape[dim] > 1 && tensor.strides[dim] != count)
      raise(PyExc_ValueError, "the array is not %s", "contiguous");
  return own(Py_BuildValue(
      "(ii)Kl", tensor.device.device_type, tensor.device.device_id,
      reinterpret_cast<uintptr_t>(tensor.data) + tensor.byte_offset,
      count * tensor.dtype.bits / 8));
}

static Reference check(Parameters parameters) {
  raiseIfError({parameters[0] == Py_None ? nullptr : toPointer(parameters[0])});
  return share(Py_None);
}

static Reference tellOthers(Parameters parameters) {
  tellOtherRanks({toPointer(parameters[0])}, parameters[1]);
  return share(Py_None);
}

static Reference setConverters(Parameters parameters) {
  exporters = Py_NewRef(parameters[0]);
  foreignExporter = Py_NewRef(parameters[1]);
  elementTypes = Py_NewRef(parameters[2]);
  convertScalar = Py_NewRef(parameters[3]);
  return share(Py_None);
}

template <Reference (*function)(Parameters), Py_ssize_t numParameters>
static PyMethodDef define(const char *name) {
  auto *entry = +[](PyObject *, Parameters parameters, Py_ssize_t count) {
    return guard([&] {
      if (count != numParameters)
        raise(PyExc_TypeError, "expected %zd arguments", numParameters);
      return function(parameters);
    });
  };
  return {name,
          reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(entry)),
          METH_FASTCALL, nullptr};
}

// NOLINTNEXTLINE(readability-identifier-naming)
PyMODINIT_FUNC PyInit__runtime() {
  static PyMethodDef functions[] = {
      define<runEntry<tokirExecutableCall>, 8>("call"),
      define<runEntry<tokirExecutableRunGrid>, 8>("run_grid"),
      define<transfer<tokirDeviceUpload>, 3>("upload"),
      define<transfer<tokirDeviceDownload>, 3>("download"),
      define<locate, 2>("locate"),
      define<check, 1>("check"),
      define<tellOthers, 2>("tell_others"),
      define<setConverters, 4>("set_converters"),
      {}};
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT,
                                   "tokir._runtime",
                                   nullptr,
                                   /*m_size=*/-1,
                                   functions,
                                   nullptr,
                                   nullptr,
                                   nullptr,
                                   nullptr};
  return guard([] {
    dtypeName = own(PyUnicode_InternFromString("dtype")).release();
    Reference module = own(PyModule_Create(&definition));
    if (PyModule_AddObjectRef(module.get(), "Result", createResultType().get()))
      throw Raised();
    return module;
  });
}
