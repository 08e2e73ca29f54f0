//===- Files.cpp - The files that a run reads and writes ------------------===//
//
// Inputs are mapped into memory. Outputs are checked before the run.
//
//===----------------------------------------------------------------------===//

#include "Files.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"

#include <map>

using namespace llvm;
using namespace mlir::tok;
using namespace tokir::run;
namespace fs = llvm::sys::fs;

namespace {
struct TensorLocation {
  explicit TensorLocation(StringRef text) : path(text) {
    constexpr StringLiteral marker = ".safetensors:";
    if (size_t at = text.find(marker); at != StringRef::npos) {
      path = text.take_front(at + marker.size() - 1);
      name = text.drop_front(at + marker.size());
    }
  }

  bool isSafetensors() const { return path.ends_with(".safetensors"); }

  StringRef path;
  StringRef name;
};
} // namespace

static std::string countOf(size_t count, StringRef noun) {
  return formatv("{0} {1}{2}", count, noun, count == 1 ? "" : "s");
}

static std::string nameArgument(const TokirEntryInfo &entry, size_t position) {
  StringRef name = entry.arguments[position].name;
  if (name.empty())
    return formatv("argument {0}", position);
  return formatv("argument {0} (%{1})", position, name);
}

//===----------------------------------------------------------------------===//
// Inputs
//===----------------------------------------------------------------------===//

static Expected<Array> readArgument(TensorLocation location,
                                    const TokirValueInfo &argument) {
  auto file = MemoryBuffer::getFile(location.path, /*IsText=*/false,
                                    /*RequiresNullTerminator=*/false);
  if (!file)
    return fail("cannot be read: {0}", file.getError().message());
  Expected<Array> array =
      location.isSafetensors()
          ? readSafetensors(std::move(*file), location.name)
          : readNpy(std::move(*file),
                    static_cast<TokirElementType>(argument.elementType));
  if (!array)
    return array.takeError();
  return convertToArgument(std::move(*array), argument);
}

Expected<std::vector<Array>>
tokir::run::readArguments(const TokirEntryInfo &entry,
                          ArrayRef<std::string> inputs) {
  ArrayRef arguments(entry.arguments, entry.numArguments);
  if (inputs.size() != arguments.size()) {
    std::string message = formatv("@{0} takes {1}, but got {2}", entry.name,
                                  countOf(arguments.size(), "argument"),
                                  countOf(inputs.size(), "--input"));
    for (auto [position, argument] : enumerate(arguments))
      message += formatv("\n  {0}: {1}", nameArgument(entry, position),
                         formatType(argument));
    return createStringError(message);
  }
  std::vector<Array> arrays;
  for (auto [position, input, argument] : enumerate(inputs, arguments)) {
    Expected<Array> array = readArgument(TensorLocation(input), argument);
    if (!array)
      return fail("{0}: expected {1}, but '{2}' {3}",
                  nameArgument(entry, position), formatType(argument), input,
                  toString(array.takeError()));
    arrays.push_back(std::move(*array));
  }
  return arrays;
}

//===----------------------------------------------------------------------===//
// Outputs
//===----------------------------------------------------------------------===//

static Error checkOutput(TensorLocation output, ArrayRef<std::string> earlier) {
  if (output.isSafetensors() &&
      (output.name.empty() || output.name == "__metadata__" ||
       !json::isUTF8(output.name)))
    return fail("needs a tensor's name, as in 'x.safetensors:name'");
  if (output.path.empty())
    return fail("is not the name of a file");
  if (isStream(output.path))
    return Error::success();
  for (StringRef text : earlier) {
    TensorLocation other(text);
    if (other.name == output.name &&
        resolvePath(other.path) == resolvePath(output.path))
      return fail("already takes another result");
  }
  return Error::success();
}

Error tokir::run::checkOutputs(const TokirEntryInfo &entry,
                               ArrayRef<std::string> outputs) {
  ArrayRef results(entry.results, entry.numResults);
  if (!outputs.empty() && outputs.size() != results.size())
    return fail("@{0} has {1}, but got {2}", entry.name,
                countOf(results.size(), "result"),
                countOf(outputs.size(), "--output"));
  for (auto [position, output] : enumerate(outputs))
    if (Error error =
            checkOutput(TensorLocation(output), outputs.take_front(position)))
      return fail("result {0}: '{1}' {2}", position, output,
                  toString(std::move(error)));
  return Error::success();
}

Error tokir::run::checkReplacements(StringRef program,
                                    ArrayRef<std::string> inputs,
                                    ArrayRef<std::string> outputs,
                                    StringRef stats) {
  auto check = [&](StringRef path, bool mayReplaceInput) -> Error {
    if (isStream(path))
      return Error::success();
    if (fs::equivalent(path, program))
      return fail("'{0}' would replace the program", path);
    for (StringRef input : inputs)
      if (!mayReplaceInput && fs::equivalent(path, TensorLocation(input).path))
        return fail("'{0}' would replace a file of inputs", path);
    return Error::success();
  };
  for (StringRef text : outputs) {
    TensorLocation output(text);
    if (Error error =
            check(output.path, /*mayReplaceInput=*/!output.isSafetensors()))
      return error;
  }
  return check(stats, /*mayReplaceInput=*/false);
}

std::vector<OutputFile> tokir::run::planOutputs(ArrayRef<std::string> outputs,
                                                ArrayRef<Array> results) {
  std::vector<OutputFile> files;
  std::map<std::string, std::vector<NamedArray>> archives;
  for (auto [output, result] : zip_first(outputs, results)) {
    TensorLocation location(output);
    if (location.isSafetensors())
      archives[resolvePath(location.path)].push_back(
          {location.name.str(), result});
    else
      files.push_back(
          {output, [array = result](raw_ostream &os) { writeNpy(os, array); }});
  }
  for (const auto &archive : archives)
    files.push_back({archive.first, [arrays = archive.second](raw_ostream &os) {
                       writeSafetensors(os, arrays);
                     }});
  return files;
}
