//===- Compiler.cpp - From a source file to code that runs ----------------===//

#include "tokir/Pipelines/Compiler.h"

#include "Codegen/CPU/Processor.h"
#include "Compilation.h"
#include "System/Subprocess.h"

#include "llvm/ExecutionEngine/Orc/ExecutionUtils.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/TargetParser/Host.h"

#include <dlfcn.h>

using namespace mlir;
using namespace mlir::tok;

/// The runtime library that this process uses.
static const char *getRuntimePath() {
  Dl_info library;
  dladdr(reinterpret_cast<void *>(&tokirRtHasFailed), &library);
  return library.dli_fname;
}

static llvm::Expected<std::string> runLinker(StringRef object,
                                             StringRef soname) {
  // Naming the runtime finds it also in a process that loaded it privately.
  SmallVector<StringRef> flags = {"-shared", getRuntimePath()};
  // As a word of its own, a name that starts with @ would name a file of flags.
  std::string sonameFlag = ("-soname=" + soname).str();
#if TOKIR_SELF_CONTAINED
  if (!soname.empty())
    flags.push_back(sonameFlag);
  StringRef folder = llvm::sys::path::parent_path(getRuntimePath());
  return runFilter((folder + "/tokir-link").str(), object, "o", flags);
#else
  if (!soname.empty())
    flags.append({"-Xlinker", sonameFlag});
  flags.push_back("-lm");
  return runFilter("cc", object, "o", flags);
#endif
}

static FailureOr<std::string> link(Compilation &compilation,
                                   StringRef soname = "") {
  FailureOr<std::string> object = compilation.emitObject();
  if (failed(object))
    return failure();
  llvm::Expected<std::string> library = runLinker(*object, soname);
  if (!library)
    return compilation.fail(llvm::toString(library.takeError()));
  return std::move(*library);
}

/// The linker and the runtime at hand are this machine's.
static LogicalResult checkIsForThisMachine(Compilation &compilation,
                                           const CompileOptions &options) {
  if (options.target != Target::CPU)
    return success();
  llvm::Expected<Processor> processor = Processor::lookUp(options.cpu);
  if (!processor)
    return compilation.fail(llvm::toString(processor.takeError()));
  llvm::Triple host(llvm::sys::getProcessTriple());
  if (processor->triple.getArch() == host.getArch())
    return success();
  return compilation.fail("'" + options.cpu + "' is an " +
                          processor->triple.getArchName() +
                          " processor, for which this " + host.getArchName() +
                          " machine can emit only LLVM IR");
}

static KernelFormat chooseFormat(const CompileOptions &options,
                                 OutputKind kind) {
  // Without ptxas a library still runs: the driver then compiles its PTX.
  bool hasPtxas =
      llvm::sys::fs::can_execute(findCudaRoot(options.cudaRoot) + "/bin/ptxas");
  return kind == OutputKind::Cubin || (kind == OutputKind::Shared && hasPtxas)
             ? KernelFormat::Cubin
             : KernelFormat::PTX;
}

static FailureOr<std::string>
emit(Compilation &compilation, const CompileOptions &options, OutputKind kind) {
  bool isKernels = kind == OutputKind::PTX || kind == OutputKind::Cubin;
  if (isKernels && options.target != Target::CUDA)
    return compilation.fail("PTX and cubins are for the target cuda");
  if (kind == OutputKind::Shared &&
      failed(checkIsForThisMachine(compilation, options)))
    return failure();
  KernelFormat format = chooseFormat(options, kind);
  if (failed(compilation.lower(format)))
    return failure();
  if (isKernels)
    return compilation.emitKernels(format);
  return kind == OutputKind::LLVM ? compilation.emitLLVM() : link(compilation);
}

LogicalResult tok::compile(std::unique_ptr<llvm::MemoryBuffer> source,
                           const CompileOptions &options, OutputKind kind,
                           raw_ostream &output, raw_ostream &diagnostics) {
  Compilation compilation(std::move(source), options, diagnostics);
  FailureOr<std::string> bytes = emit(compilation, options, kind);
  if (succeeded(bytes))
    output << *bytes;
  return bytes;
}

FailureOr<Library>
tok::compileLibrary(std::unique_ptr<llvm::MemoryBuffer> source,
                    const CompileOptions &options, StringRef fileName,
                    raw_ostream &diagnostics) {
  Compilation compilation(std::move(source), options, diagnostics);
  if (failed(checkIsForThisMachine(compilation, options)) ||
      failed(compilation.lower(chooseFormat(options, OutputKind::Shared))))
    return failure();
  std::string header = compilation.declare(llvm::sys::path::stem(fileName));
  FailureOr<std::string> sharedObject = link(compilation, fileName);
  if (failed(sharedObject))
    return failure();
  return Library{std::move(*sharedObject), std::move(header)};
}

JITProgram::~JITProgram() = default;

namespace {
class LoadedObject final : public JITProgram {
public:
  llvm::Error load(StringRef object) {
    using namespace llvm::orc;
    if (llvm::Error error = LLJITBuilder().create().moveInto(jit))
      return error;
    auto runtime = DynamicLibrarySearchGenerator::Load(
        getRuntimePath(), jit->getDataLayout().getGlobalPrefix());
    if (!runtime)
      return runtime.takeError();
    jit->getMainJITDylib().addGenerator(std::move(*runtime));
    if (llvm::Error error =
            jit->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object)))
      return error;
    jit->getExecutionSession().setErrorReporter([this](llvm::Error error) {
      linkError = llvm::toString(std::move(error));
    });
    llvm::Error error = jit->lookup(TOKIR_PROGRAM_SYMBOL).moveInto(info);
    if (!error || linkError.empty())
      return error;
    llvm::consumeError(std::move(error));
    return llvm::createStringError(
        "cannot link the program: " + StringRef(linkError).trim() +
        "; load the library that defines its external functions first");
  }

  const TokirProgramInfo *getInfo() const override {
    return info.toPtr<const TokirProgramInfo *>();
  }

private:
  std::string linkError;
  std::unique_ptr<llvm::orc::LLJIT> jit;
  llvm::orc::ExecutorAddr info;
};
} // namespace

std::unique_ptr<JITProgram>
tok::compileInProcess(std::unique_ptr<llvm::MemoryBuffer> source,
                      const CompileOptions &options, raw_ostream &diagnostics) {
  Compilation compilation(std::move(source), options, diagnostics);
  if (failed(checkIsForThisMachine(compilation, options)) ||
      failed(compilation.lower(KernelFormat::PTX)))
    return nullptr;
  FailureOr<std::string> object = compilation.emitObject();
  if (failed(object))
    return nullptr;
  auto program = std::make_unique<LoadedObject>();
  if (llvm::Error error = program->load(*object)) {
    std::ignore = compilation.fail(llvm::toString(std::move(error)));
    return nullptr;
  }
  return program;
}
