//===- Subprocess.cpp - Running an assembler or a linker ------------------===//

#include "tokir/Support/Subprocess.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;

static Expected<std::string> readFile(StringRef path) {
  ErrorOr<std::unique_ptr<MemoryBuffer>> file = MemoryBuffer::getFile(path);
  if (!file)
    return createFileError(path, file.getError());
  return (*file)->getBuffer().str();
}

Expected<std::string> mlir::tok::runFilter(StringRef program, StringRef input,
                                           StringRef inputSuffix,
                                           ArrayRef<StringRef> flags) {
  ErrorOr<std::string> executable = sys::findProgramByName(program);
  if (!executable || !sys::fs::can_execute(*executable))
    return createStringError("cannot find the program '" + program + "'");

  SmallString<64> folder;
  if (std::error_code error = sys::fs::createUniqueDirectory("tokir", folder))
    return createStringError("cannot create a temporary folder: " +
                             error.message());
  scope_exit cleanUp(
      [&] { std::ignore = sys::fs::remove_directories(folder); });
  std::string in = (folder + "/program." + inputSuffix).str();
  std::string out = (folder + "/output").str(), log = (folder + "/log").str();
  if (Error error = writeToOutput(in, [&](raw_ostream &stream) {
        stream << input;
        return Error::success();
      }))
    return error;

  SmallVector<StringRef> command = {*executable, in, "-o", out};
  append_range(command, flags);
  if (sys::ExecuteAndWait(*executable, command, std::nullopt,
                          {StringRef(), log, log}) == 0)
    return readFile(out);
  return createStringError(program + " failed:\n" +
                           expectedToOptional(readFile(log)).value_or(""));
}
