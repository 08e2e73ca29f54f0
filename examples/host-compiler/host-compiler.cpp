//===- host-compiler.cpp - Another compiler with tokir inside -------------===//
//
// Prints a source program after its own pass manager has taken it to one rank's
// part, or on to the LLVM dialect.
//
//===----------------------------------------------------------------------===//

#include "tokir/Dialect/Tok/Transforms/Passes.h"
#include "tokir/Pipelines/Pipelines.h"
#include "tokir/Pipelines/Registration.h"
#include "tokir/Sharding/Passes.h"
#include "tokir/Sharding/ShardingInterface.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;

//===----------------------------------------------------------------------===//
// The host's op
//===----------------------------------------------------------------------===//

#include "HostDialect.h.inc"
#define GET_OP_CLASSES
#include "HostOps.h.inc"

#include "HostDialect.cpp.inc"
#define GET_OP_CLASSES
#include "HostOps.cpp.inc"

void host::HostDialect::initialize() { addOperations<LogitsOp>(); }

LogicalResult host::LogitsOp::verify() {
  ArrayRef<int64_t> states = getStates().getType().getShape();
  ArrayRef<int64_t> table = getTable().getType().getShape();
  if (states.size() != 2 || table.size() != 2 || states[1] != table[1] ||
      !getType().getShape().equals({states[0], table[0]}))
    return emitOpError("expects the shapes (T x H, V x H) -> T x V");
  return success();
}

/// The einsum "th,vh->tv".
tok::ShardingRule host::LogitsOp::getShardingRule() {
  using namespace tok;
  ShardingRule rule;
  rule.add(FactorKind::PassThrough, {operandDim(0, 0), resultDim(0, 0)});
  rule.add(FactorKind::PassThrough, {operandDim(1, 0), resultDim(0, 1)});
  rule.add(FactorKind::Reduction, {operandDim(0, 1), operandDim(1, 1)});
  return rule;
}

SmallVector<Value> host::LogitsOp::buildShard(tok::OpShard &shard) {
  // A size that does not divide leaves padding, which must add nothing.
  for (unsigned operand : {0, 1})
    if (shard.mayHavePadding(operand, 1))
      shard.fillPadding(operand, shard.getF32FloatAttr(0));
  return shard.cloneOp()->getResults();
}

//===----------------------------------------------------------------------===//
// The host's pass
//===----------------------------------------------------------------------===//

namespace {
struct LowerLogits : PassWrapper<LowerLogits, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerLogits)

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<linalg::LinalgDialect>();
  }

  void runOnOperation() override {
    getOperation()->walk([](host::LogitsOp op) {
      ImplicitLocOpBuilder b(op.getLoc(), op);
      Value empty = tensor::EmptyOp::create(b, op.getType(), ValueRange());
      Value zero = arith::ConstantOp::create(b, b.getF32FloatAttr(0));
      Value zeros = linalg::FillOp::create(b, zero, empty).getResult(0);
      op->replaceAllUsesWith(linalg::MatmulTransposeBOp::create(
          b, op.getLoc(), op->getOperands(), zeros));
      op.erase();
    });
  }
};
} // namespace

int main(int argc, char **argv) {
  llvm::cl::opt<std::string> input(llvm::cl::Positional, llvm::cl::Required);
  llvm::cl::opt<bool> toLLVM("to-llvm", llvm::cl::desc("Go on to CPU code"));
  llvm::cl::ParseCommandLineOptions(argc, argv);

  DialectRegistry registry;
  registerAllDialects(registry);
  registerAllExtensions(registry);
  tok::registerDialects(registry);
  registry.insert<host::HostDialect>();
  MLIRContext context(registry);
  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler handler(sources, &context);
  auto module = parseSourceFile<ModuleOp>(input, sources, &context);
  if (!module)
    return EXIT_FAILURE;

  PassManager manager(&context);
  manager.addPass(tok::createSimplifyPass());
  tok::buildShardPipeline(manager);
  manager.addPass(std::make_unique<LowerLogits>());
  if (toLLVM)
    tok::buildLowerToCPUPipeline(manager, tok::LowerToCPUOptions());
  if (failed(manager.run(*module)))
    return EXIT_FAILURE;
  llvm::outs() << *module << "\n";
  return EXIT_SUCCESS;
}
