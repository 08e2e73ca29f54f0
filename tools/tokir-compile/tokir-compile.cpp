//===- tokir-compile.cpp - Compiles a program to a file -------------------===//

#include "CompileFlags.h"
#include "System/OutputFiles.h"
#include "Tool.h"
#include "tokir/Pipelines/Compiler.h"
#include "tokir/Pipelines/Registration.h"

#include "mlir/IR/AsmState.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Support/Timing.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace mlir::tok;

namespace {
struct Flags {
  CompileOptions defaults;
  cl::OptionCategory category{"tokir-compile options"};

  cl::opt<std::string> input{cl::Positional, cl::Required, cl::cat(category),
                             cl::desc("<source program>")};
  cl::opt<std::string> output{"o", cl::Required, cl::cat(category),
                              cl::value_desc("file"),
                              cl::desc("Where to write, or - for stdout")};
  cl::opt<mlir::tok::Target> target{
      "target", cl::cat(category), cl::init(defaults.target),
      cl::desc("Where the program will run"),
      cl::values(clEnumValN(mlir::tok::Target::CPU, "cpu", "A CPU (default)"),
                 clEnumValN(mlir::tok::Target::CUDA, "cuda", "An NVIDIA GPU"))};
  cl::opt<OutputKind> emit{
      "emit", cl::cat(category), cl::init(OutputKind::Shared),
      cl::desc("What to write"),
      cl::values(
          clEnumValN(OutputKind::LLVM, "llvm", "The host's LLVM IR"),
          clEnumValN(OutputKind::PTX, "ptx", "The kernels' PTX"),
          clEnumValN(OutputKind::Cubin, "cubin", "The kernels' machine code"),
          clEnumValN(OutputKind::Shared, "shared",
                     "A library for the runtime (default)"))};
  cl::opt<std::string> header{
      "header", cl::cat(category), cl::value_desc("file"),
      cl::desc("Where to write a library's C header (default: beside it, "
               "ending in .h), or nothing for no header")};
  cl::opt<std::string> cpu{"cpu", cl::cat(category), cl::init(defaults.cpu),
                           cl::desc("The processor, as LLVM names it")};
  tokir::CompileFlags compiling{category};
};
} // namespace

/// Returns nothing if no header is to be written.
static std::string chooseHeader(const Flags &flags) {
  if (flags.header.getNumOccurrences())
    return flags.header;
  if (flags.emit != OutputKind::Shared || isStream(flags.output))
    return "";
  SmallString<128> path(flags.output);
  sys::path::replace_extension(path, "h");
  return std::string(path);
}

static bool isUsersFile(StringRef path) {
  auto file = MemoryBuffer::getFile(path);
  return file ? !(*file)->getBuffer().starts_with(kHeaderFirstLine)
              : sys::fs::exists(path);
}

static Error checkFlags(const Flags &flags, StringRef header) {
  bool isForCPU = flags.target == mlir::tok::Target::CPU;
  if (const cl::Option &unused = isForCPU ? flags.compiling.chip : flags.cpu;
      unused.getNumOccurrences())
    return createStringError("--" + unused.ArgStr +
                             " is for --target=" + (isForCPU ? "cuda" : "cpu"));
  if (flags.output.empty())
    return createStringError("-o needs the name of a file");
  for (StringRef path : {StringRef(flags.output), header})
    if (!isStream(path) && sys::fs::equivalent(path, flags.input))
      return createStringError("'" + path + "' would replace the source");

  if (header.empty())
    return Error::success();
  if (flags.emit != OutputKind::Shared || flags.output == "-")
    return createStringError("--header is for --emit=shared to a named file");
  if (header == flags.output)
    return createStringError("the library and its header are both '" + header +
                             "': choose another --header");
  if (!flags.header.getNumOccurrences() && isUsersFile(header))
    return createStringError("the header would replace '" + header +
                             "', which tokir-compile did not write: choose "
                             "another --header, or none with --header=");
  return Error::success();
}

/// MLIR's flags for timing the passes, and for printing the IR between them.
static void registerPassFlags() {
  registerPassesAndPipelines();
  mlir::registerCanonicalizerPass();
  mlir::registerCSEPass();
  mlir::registerAsmPrinterCLOptions();
  mlir::registerDefaultTimingManagerCLOptions();
  mlir::registerPassManagerCLOptions();
}

static LogicalResult applyPassFlags(mlir::PassManager &manager) {
  mlir::applyDefaultTimingPassManagerCLOptions(manager);
  return mlir::applyPassManagerCLOptions(manager);
}

int main(int argc, char **argv) {
  tokir::Tool tool("tokir-compile", argc, argv);
  Flags flags;
  cl::HideUnrelatedOptions(flags.category);
  registerPassFlags();
  tokir::registerVersion();
  cl::ParseCommandLineOptions(argc, argv, "tokir compiler\n");
  std::string header = chooseHeader(flags);
  if (Error error = checkFlags(flags, header))
    return tool.finish(std::move(error));
  auto source = tokir::readProgram(flags.input);
  if (!source)
    return tool.finish(source.takeError());

  CompileOptions options = flags.compiling.getOptions(flags.target);
  options.cpu = flags.cpu;
  options.preparePasses = applyPassFlags;
  if (!header.empty()) {
    FailureOr<Library> library = compileLibrary(
        std::move(*source), options, sys::path::filename(flags.output), errs());
    if (failed(library))
      return EXIT_FAILURE;
    return tool.finish(
        writeFiles({OutputFile::holding(flags.output, library->sharedObject),
                    OutputFile::holding(header, library->header)}));
  }

  std::string bytes;
  raw_string_ostream stream(bytes);
  if (failed(compile(std::move(*source), options, flags.emit, stream, errs())))
    return EXIT_FAILURE;
  return tool.finish(writeFiles(OutputFile::holding(flags.output, bytes)));
}
