//===- OutputFiles.cpp - Writing files whole or not at all ----------------===//
//
// Files are written beside their final place, and then renamed. LLVM's
// `writeToOutput` does that too, but it keeps a file that a full disk cut
// short, replaces links and devices, and misreads a `%` in the path.
//
//===----------------------------------------------------------------------===//

#include "System/OutputFiles.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Signals.h"

#include <list>

using namespace llvm;
using namespace mlir;
using mlir::tok::OutputFile;
namespace fs = llvm::sys::fs;

std::string tok::resolvePath(StringRef path) {
  SmallString<256> resolved;
  if (!fs::real_path(path, resolved))
    return std::string(resolved);
  StringRef folder = sys::path::parent_path(path);
  if (fs::real_path(folder.empty() ? "." : folder, resolved))
    return path.str();
  sys::path::append(resolved, sys::path::filename(path));
  return std::string(resolved);
}

bool tok::isStream(StringRef path) {
  fs::file_status status;
  return path == "-" || path == "/dev/stdout" ||
         (!fs::status(path, status) && fs::is_other(status));
}

static Error cannotWrite(StringRef path, const Twine &reason) {
  return createStringError("cannot write '" + path + "': " + reason);
}

static Error check(StringRef path, std::error_code failure) {
  return failure ? cannotWrite(path, failure.message()) : Error::success();
}

static std::error_code writeTo(raw_fd_ostream &os, const OutputFile &file) {
  file.write(os);
  // Some file systems report a full disk only now.
  if (file.path == "-")
    os.flush();
  else
    os.close();
  std::error_code failure = os.error();
  os.clear_error();
  return failure;
}

static Error writeDirectly(const OutputFile &file, fs::OpenFlags flags) {
  std::error_code failure;
  raw_fd_ostream os(file.path, failure, flags);
  return check(file.path, failure ? failure : writeTo(os, file));
}

Error tok::flushStandardOutput() {
  return check("-", writeTo(outs(), OutputFile::holding("-", "")));
}

Error tok::writeScratchFile(const OutputFile &file) {
  return writeDirectly(file, fs::OF_None);
}

namespace {
/// A file that takes its name only when it is kept.
class Draft {
public:
  explicit Draft(std::string path) : path(std::move(path)) {}
  Draft(const Draft &) = delete;
  Draft &operator=(const Draft &) = delete;

  ~Draft() {
    if (temporary.empty())
      return;
    std::ignore = fs::remove(temporary);
    sys::DontRemoveFileOnSignal(temporary);
  }

  std::error_code write(const OutputFile &file) {
    if (fs::is_directory(path))
      return make_error_code(std::errc::is_a_directory);
    SmallString<256> name = sys::path::parent_path(path);
    sys::path::append(name,
                      ".tokir-" + utohexstr(sys::Process::GetRandomNumber()));
    ErrorOr<fs::perms> existing = fs::getPermissions(path);
    int descriptor = -1;
    if (std::error_code failure = fs::openFileForWrite(
            name, descriptor, fs::CD_CreateNew, fs::OF_None,
            existing ? *existing : fs::all_read | fs::all_write))
      return failure;
    temporary = name;
    sys::RemoveFileOnSignal(temporary);
    // The umask may have taken some away.
    if (existing)
      std::ignore = fs::setPermissions(descriptor, *existing);
    raw_fd_ostream os(descriptor, /*shouldClose=*/true);
    return writeTo(os, file);
  }

  std::error_code keep() { return fs::rename(temporary, path); }

  const std::string path;

private:
  SmallString<256> temporary;
};
} // namespace

Error tok::writeFiles(ArrayRef<OutputFile> files) {
  std::list<Draft> drafts;
  for (const OutputFile &file : files) {
    if (isStream(file.path))
      continue;
    std::string path = resolvePath(file.path);
    if (any_of(drafts, [&](const Draft &draft) { return draft.path == path; }))
      return cannotWrite(file.path, "it is named twice");
    if (Error error = check(file.path, drafts.emplace_back(path).write(file)))
      return error;
  }
  // What goes to a stream cannot be taken back, so it goes as late as it can.
  for (const OutputFile &file : files)
    if (isStream(file.path))
      if (Error error = writeDirectly(file, fs::OF_Append))
        return error;
  for (Draft &draft : drafts)
    if (Error error = check(draft.path, draft.keep()))
      return error;
  return Error::success();
}
