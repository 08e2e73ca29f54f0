//===- Files.cpp - The files that a run reads and writes ------------------===//
//
// Inputs are mapped into memory. Outputs are checked before the run.
//
//===----------------------------------------------------------------------===//

#include "Files.h"

#include "InputFiles.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"

#include <map>

using namespace llvm;
using namespace mlir::tok;
using namespace tokir::run;
namespace fs = llvm::sys::fs;

namespace {
enum class Format { Npy, Npz, Safetensors, SafetensorsIndex };

struct TensorLocation {
  explicit TensorLocation(StringRef text);

  StringRef path;
  StringRef name;
  Format format = Format::Npy;
};
} // namespace

TensorLocation::TensorLocation(StringRef text) : path(text) {
  // These hold several tensors. The path ends at the first colon that follows
  // one of their suffixes, since a name may have colons too.
  static constexpr std::pair<StringLiteral, Format> archives[] = {
      {".npz", Format::Npz},
      {".safetensors", Format::Safetensors},
      {".safetensors.index.json", Format::SafetensorsIndex}};
  for (size_t end = text.find(':');; end = text.find(':', end + 1)) {
    for (auto [suffix, archive] : archives) {
      if (!text.take_front(end).ends_with_insensitive(suffix))
        continue;
      path = text.take_front(end);
      name = text.substr(path.size() + 1);
      format = archive;
      return;
    }
    if (end == StringRef::npos)
      return;
  }
}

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

static Expected<std::shared_ptr<MemoryBuffer>> open(StringRef path) {
  ErrorOr<std::shared_ptr<MemoryBuffer>> file = openInput(path);
  if (!file)
    return fail("cannot be read: {0}", file.getError().message());
  return std::move(*file);
}

/// The parts lie beside the index, even where that is a link.
static Expected<PartsByName> readIndex(StringRef path) {
  auto file = open(path);
  if (!file)
    return file.takeError();
  Expected<PartsByName> parts = readSafetensorsIndex((*file)->getBuffer());
  if (!parts)
    return parts;
  for (auto &[name, part] : *parts) {
    SmallString<256> beside = sys::path::parent_path(path);
    sys::path::append(beside, part);
    part = std::string(beside);
  }
  return parts;
}

static Expected<Array> readTensorOf(StringRef path, StringRef name) {
  auto file = open(path);
  if (!file)
    return file.takeError();
  return readSafetensors(std::move(*file), name);
}

static Expected<Array> readThroughIndex(StringRef path, StringRef name) {
  Expected<PartsByName> parts = readIndex(path);
  if (!parts)
    return parts.takeError();
  auto part = parts->find(name.str());
  if (part == parts->end())
    return fail("names no tensor of the index, which has: {0}",
                listNames(to_vector_of<StringRef>(make_first_range(*parts))));
  Expected<Array> array = readTensorOf(part->second, name);
  if (!array)
    return fail("leads to '{0}', which {1}", part->second,
                toString(array.takeError()));
  return array;
}

static Expected<Array> readArgument(TensorLocation location,
                                    const TokirValueInfo &argument) {
  auto read = [&]() -> Expected<Array> {
    if (location.format == Format::SafetensorsIndex)
      return readThroughIndex(location.path, location.name);
    if (location.format == Format::Safetensors)
      return readTensorOf(location.path, location.name);
    // The reader of npy knows an npz by its contents, and refuses it.
    auto file = open(location.path);
    if (!file)
      return file.takeError();
    return readNpy(std::move(*file),
                   static_cast<TokirElementType>(argument.elementType));
  };
  Expected<Array> array = read();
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
  if (output.format == Format::Npz || output.format == Format::SafetensorsIndex)
    return fail("cannot be written: name 'x.npy' or 'x.safetensors:name'");
  if (output.format == Format::Safetensors &&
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

/// Whether `path` holds `input`, or another part of its checkpoint.
static bool isPartOf(StringRef path, TensorLocation input) {
  if (fs::equivalent(path, input.path))
    return true;
  if (input.format != Format::SafetensorsIndex)
    return false;
  // An index that cannot be read is reported later.
  PartsByName parts =
      expectedToOptional(readIndex(input.path)).value_or(PartsByName());
  return any_of(parts, [&](const auto &part) {
    return fs::equivalent(path, part.second);
  });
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
      if (!mayReplaceInput && isPartOf(path, TensorLocation(input)))
        return fail("'{0}' would replace a file of inputs", path);
    return Error::success();
  };
  for (StringRef text : outputs) {
    TensorLocation output(text);
    if (Error error = check(output.path,
                            /*mayReplaceInput=*/output.format == Format::Npy))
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
    if (location.format == Format::Safetensors)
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
