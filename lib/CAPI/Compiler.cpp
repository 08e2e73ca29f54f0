//===- Compiler.cpp - The C interface of the compiler ---------------------===//

#include "tokir-c/Compiler.h"

#include "tokir/Pipelines/Compiler.h"

#include "mlir/CAPI/Support.h"
#include "mlir/CAPI/Utils.h"
#include "mlir/IR/Diagnostics.h"

using namespace mlir;
using namespace mlir::tok;

static MlirDiagnosticSeverity wrap(DiagnosticSeverity severity) {
  switch (severity) {
  case DiagnosticSeverity::Error:
    return MlirDiagnosticError;
  case DiagnosticSeverity::Warning:
    return MlirDiagnosticWarning;
  case DiagnosticSeverity::Note:
    return MlirDiagnosticNote;
  case DiagnosticSeverity::Remark:
    return MlirDiagnosticRemark;
  }
  llvm_unreachable("unknown severity");
}

namespace {
/// The caller's options, as far as its version of the header has them.
class Request {
public:
  explicit Request(const TokirCompileOptions *given) {
    if (!given)
      return;
    std::memcpy(&options, given, std::min(given->structSize, sizeof(options)));
    hasSize = given->structSize != 0;
  }

  /// Reports a mistake of the caller's.
  LogicalResult fail(StringRef message) const {
    if (!options.diagnosticCallback) {
      llvm::errs() << "error: " << message << "\n";
      return failure();
    }
    TokirDiagnostic error = {MlirDiagnosticError, wrap(message),
                             wrap(StringRef("")), 0, 0};
    options.diagnosticCallback(&error, options.diagnosticUserData);
    return failure();
  }

  LogicalResult verify(MlirStringRef source) const {
    if (!hasSize)
      return fail("the options' structSize is not set");
    if (options.target != TokirTargetCPU && options.target != TokirTargetCUDA)
      return fail("the target is not a TokirTarget");
    if (options.target == TokirTargetCPU && options.chip)
      return fail("chip is for the target cuda");
    if (options.target == TokirTargetCUDA && options.cpu)
      return fail("cpu is for the target cpu");
    if (!source.data && source.length != 0)
      return fail("the source is null");
    return success();
  }

  /// The parser needs a null at the end, so this is a copy.
  std::unique_ptr<llvm::MemoryBuffer> read(MlirStringRef source) const {
    return llvm::MemoryBuffer::getMemBufferCopy(
        unwrap(source),
        options.sourceName ? options.sourceName : "source.mlir");
  }

  CompileOptions getOptions() const {
    CompileOptions result;
    auto copy = [](const char *from, std::string &to) {
      if (from)
        to = from;
    };
    if (options.target == TokirTargetCUDA)
      result.target = Target::CUDA;
    copy(options.cpu, result.cpu);
    copy(options.chip, result.chip);
    copy(options.cudaRoot, result.cudaRoot);
    copy(options.stageDirectory, result.stageDirectory);
    result.checks = !options.noChecks;
    result.dependentLaunch = options.dependentLaunch;
    if (options.diagnosticCallback)
      result.diagnosticHandler = [this](Diagnostic &diagnostic) {
        report(diagnostic);
      };
    return result;
  }

private:
  void report(Diagnostic &diagnostic) const {
    std::string message = diagnostic.str();
    TokirDiagnostic plain = {wrap(diagnostic.getSeverity()),
                             wrap(StringRef(message)), wrap(StringRef("")), 0,
                             0};
    if (auto loc = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>()) {
      plain.file = wrap(loc.getFilename().getValue());
      plain.line = loc.getLine();
      plain.column = loc.getColumn();
    }
    options.diagnosticCallback(&plain, options.diagnosticUserData);
    for (Diagnostic &note : diagnostic.getNotes())
      report(note);
  }

  TokirCompileOptions options = {};
  bool hasSize = true;
};
} // namespace

static std::optional<OutputKind> unwrap(TokirOutputKind kind) {
  switch (kind) {
  case TokirOutputShared:
    return OutputKind::Shared;
  case TokirOutputLLVM:
    return OutputKind::LLVM;
  case TokirOutputPTX:
    return OutputKind::PTX;
  case TokirOutputCubin:
    return OutputKind::Cubin;
  }
  return std::nullopt;
}

MlirLogicalResult tokirCompile(MlirStringRef source,
                               const TokirCompileOptions *options,
                               TokirOutputKind kind,
                               MlirStringCallback callback, void *userData) {
  Request request(options);
  if (failed(request.verify(source)))
    return mlirLogicalResultFailure();
  if (!unwrap(kind))
    return wrap(request.fail("the kind is not a TokirOutputKind"));
  if (!callback)
    return wrap(request.fail("the callback for the output is null"));
  mlir::detail::CallbackOstream output(callback, userData);
  return wrap(compile(request.read(source), request.getOptions(), *unwrap(kind),
                      output, llvm::errs()));
}

TokirJITProgram tokirJITProgramCreate(MlirStringRef source,
                                      const TokirCompileOptions *options) {
  Request request(options);
  if (failed(request.verify(source)))
    return {nullptr};
  return {
      compileInProcess(request.read(source), request.getOptions(), llvm::errs())
          .release()};
}

const TokirProgramInfo *tokirJITProgramGetInfo(TokirJITProgram program) {
  return program.ptr ? static_cast<JITProgram *>(program.ptr)->getInfo()
                     : nullptr;
}

void tokirJITProgramDestroy(TokirJITProgram program) {
  delete static_cast<JITProgram *>(program.ptr);
}
