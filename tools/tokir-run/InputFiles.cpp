//===- InputFiles.cpp - Mapping files that others may change --------------===//

#include "InputFiles.h"

#include "llvm/Support/FileSystem.h"

#include <atomic>
#include <csignal>
#include <unistd.h>
#include <vector>

using namespace llvm;
namespace fs = llvm::sys::fs;

namespace {
struct Mapping {
  std::shared_ptr<MemoryBuffer> buffer;
  fs::file_status status;
  /// Made in advance, since a signal's handler cannot allocate.
  std::string report;
};
} // namespace

static std::vector<Mapping> mappings;
static struct sigaction crashAction;

static std::string describeChange(StringRef path) {
  return ("'" + path + "' was truncated or changed while it was being read")
      .str();
}

static void handleBusError(int signal, siginfo_t *info, void *) {
  const char *address = static_cast<const char *>(info->si_addr);
  for (const Mapping &mapping : mappings) {
    if (address < mapping.buffer->getBufferStart() ||
        address >= mapping.buffer->getBufferEnd())
      continue;
    // A kernel's threads get here together, and only the first reports.
    static std::atomic_flag isReported = ATOMIC_FLAG_INIT;
    while (isReported.test_and_set())
      pause();
    std::ignore =
        write(STDERR_FILENO, mapping.report.data(), mapping.report.size());
    _exit(EXIT_FAILURE);
  }
  sigaction(signal, &crashAction, nullptr);
  raise(signal);
}

ErrorOr<std::shared_ptr<MemoryBuffer>> tokir::run::openInput(StringRef path) {
  fs::file_status status;
  if (std::error_code failure = fs::status(path, status))
    return failure;
  auto file = MemoryBuffer::getFile(path, /*IsText=*/false,
                                    /*RequiresNullTerminator=*/false);
  if (!file)
    return file.getError();
  std::shared_ptr<MemoryBuffer> buffer = std::move(*file);
  if (buffer->getBufferKind() != MemoryBuffer::MemoryBuffer_MMap)
    return buffer;

  if (mappings.empty()) {
    struct sigaction action = {};
    action.sa_sigaction = handleBusError;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGBUS, &action, &crashAction);
  }
  mappings.push_back(
      {buffer, status, "tokir-run: error: " + describeChange(path) + "\n"});
  return buffer;
}

Error tokir::run::checkInputsAreUnchanged() {
  for (const auto &[buffer, before, report] : mappings) {
    StringRef path = buffer->getBufferIdentifier();
    fs::file_status now;
    // A file that was removed or replaced lives on for whoever has mapped it.
    if (fs::status(path, now) || !fs::equivalent(before, now))
      continue;
    if (now.getSize() != before.getSize() ||
        now.getLastModificationTime() != before.getLastModificationTime())
      return createStringError(describeChange(path));
  }
  return Error::success();
}
