//===- ArrayFuzzer.cpp - The readers of npy and safetensors ---------------===//
//
// Both readers get each input, and the corpus decides which is fuzzed. What one
// accepts must survive being converted, printed, written and read again.
//
//===----------------------------------------------------------------------===//

#include "Formats.h"

using namespace llvm;
using namespace tokir::run;

/// Views `bytes`, so that the sanitizer sees a read just past them.
static std::shared_ptr<MemoryBuffer> view(StringRef bytes) {
  return MemoryBuffer::getMemBuffer(bytes, "",
                                    /*RequiresNullTerminator=*/false);
}

static void checkSame(const Array &array, Expected<Array> copy) {
  if (!copy || copy->type != array.type || copy->shape != array.shape ||
      StringRef(copy->data, copy->getBytes()) !=
          StringRef(array.data, array.getBytes()))
    __builtin_trap();
}

static void use(Expected<Array> array) {
  if (!array)
    return consumeError(array.takeError());
  if (array->numElements != 0)
    array->formatElement(array->numElements - 1);

  std::vector<TokirDimInfo> dims(array->shape.size(),
                                 {TOKIR_DYNAMIC_SIZE, 0, nullptr});
  for (TokirElementType type : {TokirTypeI1, TokirTypeI32, TokirTypeU64})
    consumeError(convertToArgument(*array, {"", type, 0,
                                            static_cast<int64_t>(dims.size()),
                                            dims.data()})
                     .takeError());

  std::string npy, safetensors;
  raw_string_ostream npyStream(npy), safetensorsStream(safetensors);
  writeNpy(npyStream, *array);
  checkSame(*array, readNpy(view(npy), array->type));
  writeSafetensors(safetensorsStream, NamedArray{"x", *array});
  checkSame(*array, readSafetensors(view(safetensors), "x"));
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  StringRef bytes(reinterpret_cast<const char *>(data), size);
  use(readNpy(view(bytes), TokirTypeBF16));
  use(readSafetensors(view(bytes), "x"));
  consumeError(readSafetensorsIndex(bytes).takeError());
  return 0;
}
