//===- tokir-opt.cpp - mlir-opt with the tok dialect and passes -----------===//

#include "Codegen/Workarounds/Workarounds.h"
#include "System/OutputFiles.h"
#include "System/Source.h"
#include "Tool.h"
#include "tokir/Pipelines/Registration.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/WithColor.h"

using namespace mlir;

/// Upstream's driver keeps its diagnostics to itself, so this parses once more.
static void adviseOnDialects(StringRef text, const DialectRegistry &registry) {
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  bool isUnknown = false;
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
    isUnknown |= tok::isAboutUnknownDialect(diagnostic.str());
  });
  if (!parseSourceString(text, {&context, /*verifyAfterParse=*/false}) &&
      isUnknown)
    llvm::WithColor::note() << tok::kFrontEndAdvice << "\n";
}

int main(int argc, char **argv) {
  registerAllPasses();
  tok::registerPassesAndPipelines();

  DialectRegistry registry;
  registerAllDialects(registry);
  registerAllExtensions(registry);
  tok::registerDialects(registry);
  tok::registerPadAmountsVerifier(registry);
  tokir::registerVersion();
  auto [input, output] = registerAndParseCLIOptions(
      argc, argv, "tokir optimizer driver\n", registry);
  MlirOptMainConfig config = MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return asMainReturnCode(MlirOptMain(argc, argv, input, output, registry));

  // Upstream's driver would refuse a byte-order mark, and delete the output of
  // a run that fails, even if that is the input.
  tokir::Tool tool("tokir-opt", argc, argv);
  auto source = tokir::readProgram(input);
  if (source)
    source = tok::prepareSource(std::move(*source));
  if (!source)
    return tool.finish(source.takeError());
  auto process = [&](raw_ostream &os) {
    LogicalResult result = MlirOptMain(
        os, llvm::MemoryBuffer::getMemBuffer(**source), registry, config);
    if (failed(result) && !config.shouldAllowUnregisteredDialects())
      adviseOnDialects((*source)->getBuffer(), registry);
    return result;
  };
  if (output == "-") {
    LogicalResult result = process(llvm::outs());
    return tool.finish(tok::flushStandardOutput()) | asMainReturnCode(result);
  }
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  if (failed(process(stream)))
    return EXIT_FAILURE;
  return tool.finish(tok::writeFiles(tok::OutputFile::holding(output, bytes)));
}
