//===- ExpandMath.cpp - Arithmetic that the host lacks --------------------===//

#include "PassDetail.h"
#include "Program.h"
#include "Workarounds/Workarounds.h"

#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Transforms/DialectConversion.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::tok {
#define GEN_PASS_DEF_EXPANDMATHPASS
#include "tokir/Codegen/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

static LogicalResult computeInF32(func::FuncOp function) {
  MLIRContext *context = function.getContext();
  Builder b(context);
  {
    TypeConverter converter;
    ConversionTarget target(*context);
    RewritePatternSet patterns(context);
    SetVector<Type> supported;
    supported.insert_range(ArrayRef<Type>{b.getF32Type(), b.getF64Type()});
    math::populateExtendToSupportedTypesTypeConverter(converter, supported,
                                                      b.getF32Type());
    math::populateExtendToSupportedTypesConversionTarget(target, converter);
    math::populateExtendToSupportedTypesPatterns(patterns, converter);
    if (failed(applyPartialConversion(function, target, std::move(patterns))))
      return failure();
  }
  TypeConverter converter;
  ConversionTarget target(*context);
  RewritePatternSet patterns(context);
  arith::populateEmulateUnsupportedFloatsConversions(converter, b.getBF16Type(),
                                                     b.getF32Type());
  arith::populateEmulateUnsupportedFloatsLegality(target, converter);
  arith::populateEmulateUnsupportedFloatsPatterns(patterns, converter);
  return applyPartialConversion(function, target, std::move(patterns));
}

namespace {
struct ExpandMath : tok::impl::ExpandMathPassBase<ExpandMath> {
  void runOnOperation() override {
    if (failed(verifyBufferized(getOperation())))
      return signalPassFailure();
    RewritePatternSet list(&getContext());
    arith::populateExpandBFloat16Patterns(list);
    // The other approximations are less exact than the C library.
    populateMathPolynomialApproximationPatterns(list, [](StringRef name) {
      return llvm::is_contained({math::ExpOp::getOperationName(),
                                 math::LogOp::getOperationName(),
                                 math::Log1pOp::getOperationName()},
                                name);
    });
    FrozenRewritePatternSet patterns(std::move(list));

    for (auto function : getOperation().getOps<func::FuncOp>()) {
      if (failed(computeInF32(function)))
        return signalPassFailure();
      normalizeConversions(function);
      (void)applyPatternsGreedily(function, patterns,
                                  GreedyRewriteConfig().enableFolding(false));
    }
  }
};
} // namespace
