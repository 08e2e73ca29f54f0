//===- Files.cpp - The files that a run reads and writes ------------------===//
//
// Inputs are mapped into memory. Outputs are written beside their final place,
// and then renamed.
//
//===----------------------------------------------------------------------===//

#include "Files.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"

#include <map>

using namespace llvm;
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

/// Follows links, so that each file has one name and a link stays a link.
static std::string resolve(StringRef path) {
  SmallString<256> resolved;
  if (!fs::real_path(path, resolved))
    return std::string(resolved);
  StringRef folder = sys::path::parent_path(path);
  if (fs::real_path(folder.empty() ? "." : folder, resolved))
    return path.str();
  sys::path::append(resolved, sys::path::filename(path));
  return std::string(resolved);
}

/// Whether `path` is standard output, a pipe or a device.
static bool isStream(StringRef path) {
  fs::file_status status;
  return path == "-" || path == "/dev/stdout" ||
         (!fs::status(path, status) && fs::is_other(status));
}

static Error checkOutput(TensorLocation output, ArrayRef<std::string> earlier,
                         ArrayRef<std::string> inputs) {
  if (output.isSafetensors() &&
      (output.name.empty() || output.name == "__metadata__" ||
       !json::isUTF8(output.name)))
    return fail("needs a tensor's name, as in 'x.safetensors:name'");
  if (isStream(output.path))
    return Error::success();
  for (StringRef text : earlier) {
    TensorLocation other(text);
    if (other.name == output.name &&
        resolve(other.path) == resolve(output.path))
      return fail("already takes another result");
  }
  if (output.isSafetensors() && any_of(inputs, [&](StringRef input) {
        return fs::equivalent(TensorLocation(input).path, output.path);
      }))
    return fail("would replace a file of inputs, with all its tensors");
  return Error::success();
}

Error tokir::run::checkOutputs(const TokirEntryInfo &entry,
                               ArrayRef<std::string> outputs,
                               ArrayRef<std::string> inputs) {
  ArrayRef results(entry.results, entry.numResults);
  if (!outputs.empty() && outputs.size() != results.size())
    return fail("@{0} has {1}, but got {2}", entry.name,
                countOf(results.size(), "result"),
                countOf(outputs.size(), "--output"));
  for (auto [position, output] : enumerate(outputs))
    if (Error error = checkOutput(TensorLocation(output),
                                  outputs.take_front(position), inputs))
      return fail("result {0}: '{1}' {2}", position, output,
                  toString(std::move(error)));
  return Error::success();
}

std::vector<OutputFile> tokir::run::planOutputs(ArrayRef<std::string> outputs,
                                                ArrayRef<Array> results) {
  std::vector<OutputFile> files;
  std::map<std::string, std::vector<NamedArray>> archives;
  for (auto [output, result] : zip_first(outputs, results)) {
    TensorLocation location(output);
    if (location.isSafetensors())
      archives[resolve(location.path)].push_back({location.name.str(), result});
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

static Error writeTo(raw_fd_ostream &os, const OutputFile &file) {
  file.write(os);
  os.flush();
  std::error_code failure = os.error();
  os.clear_error();
  return errorCodeToError(failure);
}

static Error writeStream(const OutputFile &file) {
  std::error_code failure;
  raw_fd_ostream os(file.path, failure, fs::OF_Append);
  return failure ? errorCodeToError(failure) : writeTo(os, file);
}

namespace {
/// A file that takes its name only when it is kept.
struct Draft {
  fs::TempFile file;
  std::string path;
};
} // namespace

static Error writeDraft(const OutputFile &file, std::vector<Draft> &drafts) {
  std::string path = resolve(file.path);
  if (fs::is_directory(path))
    return errorCodeToError(make_error_code(std::errc::is_a_directory));
  if (any_of(drafts, [&](const Draft &draft) { return draft.path == path; }))
    return fail("it is named twice");
  SmallString<256> model = sys::path::parent_path(path);
  sys::path::append(model, ".tokir-run-%%%%%%%%");
  ErrorOr<fs::perms> existing = fs::getPermissions(path);
  Expected<fs::TempFile> temporary = fs::TempFile::create(
      model, existing ? *existing : fs::all_read | fs::all_write);
  if (!temporary)
    return temporary.takeError();
  drafts.push_back({std::move(*temporary), path});
  raw_fd_ostream os(drafts.back().file.FD, /*shouldClose=*/false);
  return writeTo(os, file);
}

Error tokir::run::writeFiles(ArrayRef<OutputFile> files) {
  auto cannotWrite = [](StringRef path, Error error) {
    return fail("cannot write '{0}': {1}", path, toString(std::move(error)));
  };
  std::vector<Draft> drafts;
  scope_exit discard([&] {
    for (Draft &draft : drafts)
      consumeError(draft.file.discard());
  });
  for (const OutputFile &file : files)
    if (Error error =
            isStream(file.path) ? writeStream(file) : writeDraft(file, drafts))
      return cannotWrite(file.path, std::move(error));
  while (!drafts.empty()) {
    Draft draft = std::move(drafts.back());
    drafts.pop_back();
    if (Error error = draft.file.keep(draft.path))
      return cannotWrite(draft.path, std::move(error));
  }
  return Error::success();
}
