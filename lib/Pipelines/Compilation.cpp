//===- Compilation.cpp - One source on its way to machine code ------------===//

#include "Compilation.h"

#include "Codegen/CPU/Processor.h"
#include "Codegen/Host/Header.h"
#include "Codegen/Workarounds/Workarounds.h"
#include "Support/Names.h"
#include "System/Source.h"
#include "tokir/Pipelines/Pipelines.h"
#include "tokir/Pipelines/Registration.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/WithColor.h"
#include "llvm/Target/TargetMachine.h"

using namespace mlir;
using namespace mlir::tok;

static DialectRegistry makeRegistry() {
  DialectRegistry registry;
  registerAllDialects(registry);
  registerAllExtensions(registry);
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerDialects(registry);
  registerPadAmountsVerifier(registry);
  return registry;
}

Compilation::Compilation(std::unique_ptr<llvm::MemoryBuffer> source,
                         const CompileOptions &options,
                         raw_ostream &diagnostics)
    : source(std::move(source)), options(options),
      context(makeRegistry(), MLIRContext::Threading::DISABLED),
      handler(sources, &context, diagnostics), diagnostics(diagnostics) {
  // By the time of most errors, the op no longer looks as the user wrote it.
  context.printOpOnDiagnostic(false);
  // The latest handler comes first, and success stops the search.
  DiagnosticEngine &engine = context.getDiagEngine();
  if (options.diagnosticHandler)
    engine.registerHandler(options.diagnosticHandler);
  engine.registerHandler([](Diagnostic &diagnostic) {
    if (isAboutUnknownDialect(diagnostic.str()))
      diagnostic.attachNote() << kFrontEndAdvice;
    return failure();
  });
  // A verifier would repeat its warning after every pass.
  engine.registerHandler([this](Diagnostic &diagnostic) {
    return success(
        diagnostic.getSeverity() == DiagnosticSeverity::Warning &&
        !warnings[diagnostic.getLocation()].insert(diagnostic.str()).second);
  });
}

LogicalResult Compilation::fail(const Twine &message) {
  if (options.diagnosticHandler)
    return emitError(UnknownLoc::get(&context), message);
  llvm::WithColor::error(diagnostics) << message << "\n";
  return failure();
}

void Compilation::nameArguments() {
  module->walk([&](func::FuncOp function) {
    for (BlockArgument argument : function.getArguments())
      if (StringRef name = getNameInSource(argument, sources); !name.empty())
        argument.setLoc(
            NameLoc::get(StringAttr::get(&context, name), argument.getLoc()));
  });
}

LogicalResult Compilation::lower(KernelFormat kernelFormat) {
  if (llvm::Error error = prepareSource(std::move(source)).moveInto(source))
    return fail(llvm::toString(std::move(error)));
  sources.AddNewSourceBuffer(std::move(source), SMLoc());
  module = parseSourceFile<ModuleOp>(sources, &context);
  if (!module)
    return failure();
  // Some tools wrap their output in a module of its own.
  while (llvm::hasSingleElement(*module->getBody()) &&
         isa<ModuleOp>(module->front())) {
    auto inner = cast<ModuleOp>(module->front());
    inner->remove();
    module = inner;
  }
  nameArguments();

  auto share = [&](auto &pipeline) {
    pipeline.checks = options.checks;
    pipeline.raise = options.raise;
    pipeline.wholeModule = true;
    pipeline.stageDirectory = options.stageDirectory;
  };
  PassManager manager(&context);
  if (options.target == Target::CPU) {
    LowerToCPUOptions pipeline;
    share(pipeline);
    pipeline.cpu = options.cpu;
    buildLowerToCPUPipeline(manager, pipeline);
  } else {
    LowerToNVVMOptions pipeline;
    share(pipeline);
    pipeline.chip = options.chip;
    pipeline.dependentLaunch = options.dependentLaunch;
    pipeline.emit = kernelFormat;
    pipeline.cudaRoot = options.cudaRoot;
    buildLowerToNVVMPipeline(manager, pipeline);
  }
  if (options.preparePasses && failed(options.preparePasses(manager)))
    return failure();
  return manager.run(*module);
}

std::string Compilation::declare(StringRef name) {
  symbol = getProgramSymbol(name);
  std::string header;
  llvm::raw_string_ostream stream(header);
  writeHeader(*module, name, stream);
  return header;
}

FailureOr<std::string> Compilation::emitKernels(KernelFormat format) {
  StringRef code = getKernelCode(*module, format);
  if (code.empty())
    return fail("the program needs no GPU kernel");
  return code.str();
}

static void optimize(llvm::Module &module, llvm::TargetMachine &machine) {
  // The schedules have already chosen the vectors.
  llvm::PipelineTuningOptions tuning;
  tuning.LoopVectorization = false;
  tuning.LoopInterleaving = false;
  tuning.LoopUnrolling = false;
  llvm::PassBuilder builder(&machine, tuning);

  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraph;
  llvm::ModuleAnalysisManager modules;
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(callGraph);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);
  builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O2)
      .run(module, modules);
}

FailureOr<std::string> Compilation::emitHostCode(bool isObject) {
  bool isOnGPU = options.target == Target::CUDA;
  std::string cpu = isOnGPU ? "generic" : options.cpu;
  PassManager manager(&context);
  manager.addPass(createPackagePass({cpu, isOnGPU ? options.chip : ""}));
  if (failed(manager.run(*module)))
    return failure();

  llvm::LLVMContext llvmContext;
  std::unique_ptr<llvm::Module> code =
      translateModuleToLLVMIR(*module, llvmContext, "tokir");
  if (!code)
    return failure();
  if (!symbol.empty())
    llvm::GlobalAlias::create(symbol,
                              code->getNamedGlobal(TOKIR_PROGRAM_SYMBOL));
  Processor processor = llvm::cantFail(Processor::lookUp(cpu));
  std::unique_ptr<llvm::TargetMachine> machine =
      processor.createTargetMachine();
  code->setTargetTriple(processor.triple);
  code->setDataLayout(machine->createDataLayout());
  for (llvm::Function &function : *code) {
    function.setDoesNotThrow();
    if (function.isDeclaration())
      continue;
    function.addFnAttr("target-cpu", processor.name);
    function.addFnAttr("target-features", processor.features);
  }
  optimize(*code, *machine);

  SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  if (!isObject) {
    stream << *code;
    return std::string(bytes);
  }
  llvm::legacy::PassManager generator;
  if (machine->addPassesToEmitFile(generator, stream, nullptr,
                                   llvm::CodeGenFileType::ObjectFile))
    return fail("this LLVM cannot write objects for " + processor.triple.str());
  generator.run(*code);
  return std::string(bytes);
}

FailureOr<std::string> Compilation::emitLLVM() {
  return emitHostCode(/*isObject=*/false);
}

FailureOr<std::string> Compilation::emitObject() {
  return emitHostCode(/*isObject=*/true);
}
