//===- Subprocess.cpp - Running an assembler or a linker ------------------===//

#include "System/Subprocess.h"

#include "System/OutputFiles.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

#include <cstdlib>

using namespace llvm;

static Expected<std::string> readFile(StringRef path) {
  ErrorOr<std::unique_ptr<MemoryBuffer>> file = MemoryBuffer::getFile(path);
  if (!file)
    return createFileError(path, file.getError());
  return (*file)->getBuffer().str();
}

/// The name is absolute, so no program takes it for a flag. LLVM's function for
/// this would fill in a `%` of $TMPDIR too.
static Expected<std::string> createTemporaryFolder() {
  SmallString<128> parent;
  sys::path::system_temp_directory(/*erasedOnReboot=*/true, parent);
  std::ignore = sys::fs::make_absolute(parent);
  std::string folder = (parent + "/tokir-XXXXXX").str();
  if (mkdtemp(folder.data()))
    return folder;
  return createStringError("cannot create a temporary folder in '" + parent +
                           "': " + errnoAsErrorCode().message());
}

Expected<std::string> mlir::tok::runFilter(StringRef program, StringRef input,
                                           StringRef inputSuffix,
                                           ArrayRef<StringRef> flags) {
  ErrorOr<std::string> executable = sys::findProgramByName(program);
  if (!executable || !sys::fs::can_execute(*executable))
    return createStringError("cannot find the program '" + program + "'");

  std::string folder;
  if (Error error = createTemporaryFolder().moveInto(folder))
    return error;
  scope_exit cleanUp(
      [&] { std::ignore = sys::fs::remove_directories(folder); });
  std::string in = (folder + "/program." + inputSuffix).str();
  std::string out = folder + "/output", log = folder + "/log";
  if (Error error = writeScratchFile(OutputFile::holding(in, input)))
    return error;

  // A process that ignores SIGCHLD, or reaps all of its children, gets no exit
  // status. So a shell leaves a file in its place.
  std::string success = folder + "/success";
  SmallVector<StringRef> command = {
      "/bin/sh", "-c", R"("$@" && : >"$0")", success, *executable, in,
      "-o",      out};
  append_range(command, flags);
  std::string failure;
  sys::ExecuteAndWait(command[0], command, std::nullopt,
                      {StringRef(), log, log}, /*SecondsToWait=*/0,
                      /*MemoryLimit=*/0, &failure);
  if (sys::fs::exists(success))
    return readFile(out);
  std::string printed = expectedToOptional(readFile(log)).value_or("");
  return createStringError(
      program + " failed:\n" +
      StringRef(printed.empty() ? failure : printed).rtrim());
}
