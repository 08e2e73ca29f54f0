//===- Tool.cpp - How every tool starts and fails -------------------------===//

#include "Tool.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/WithColor.h"

#include <csignal>
#include <cstdio>
#include <cstdlib>

using namespace llvm;
using tokir::Tool;

[[noreturn]] static void exitForLackOfMemory(void *name, const char *, bool) {
  std::fprintf(stderr, "%s: error: out of memory\n", static_cast<char *>(name));
  // This removes the drafts of outputs.
  sys::RunInterruptHandlers();
  std::_Exit(EXIT_FAILURE);
}

Tool::Tool(const char *name, int &argc, char **&argv)
    : init(argc, argv), name(name) {
  setBugReportMsg("This is a bug in tokir. Please report it with the input, "
                  "the command and this backtrace.\n");
  install_bad_alloc_error_handler(exitForLackOfMemory,
                                  const_cast<char *>(name));
  std::signal(SIGXFSZ, SIG_IGN);
}

int Tool::finish(Error error) const {
  if (!error)
    return EXIT_SUCCESS;
  WithColor::error(errs(), name) << toString(std::move(error)) << "\n";
  return EXIT_FAILURE;
}

void tokir::registerVersion() {
  cl::AddExtraVersionPrinter(
      [](raw_ostream &os) { os << "tokir version " TOKIR_VERSION "\n"; });
}

Expected<std::unique_ptr<MemoryBuffer>> tokir::readProgram(StringRef path) {
  // Read, not mapped, so that an editor may rewrite it meanwhile.
  ErrorOr<std::unique_ptr<MemoryBuffer>> file =
      path == "-" ? MemoryBuffer::getSTDIN()
                  : MemoryBuffer::getFileAsStream(path);
  if (!file)
    return createStringError("cannot read '" + path +
                             "': " + file.getError().message());
  return std::move(*file);
}
