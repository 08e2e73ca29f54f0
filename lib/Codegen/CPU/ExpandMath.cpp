//===- ExpandMath.cpp - Arithmetic that the host lacks --------------------===//

#include "PassDetail.h"
#include "Program.h"
#include "Support/Limits.h"
#include "Workarounds/Workarounds.h"

#include "mlir/Conversion/MathToLibm/MathToLibm.h"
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

/// The leading bits of ln(2), whose product with an exponent is exact.
static constexpr double kLn2High = 0x1.62e4p-1;

static Expr multiplyAdd(Expr lhs, Expr rhs, Expr addend) {
  Emitter &e = lhs.getEmitter();
  return e.emit<math::FmaOp>(Value(lhs), Value(rhs.as(e, lhs.getType())),
                             Value(addend.as(e, lhs.getType())));
}

static LogicalResult computeInF32(func::FuncOp function) {
  // Upstream's patterns leave this one op as it is.
  for (auto op : collect<math::FmaOp>(function)) {
    Type type = getElementTypeOrSelf(op.getType());
    if (!type.isBF16())
      continue;
    Emitter e(op);
    Expr wide = multiplyAdd(e(op.getA()).toF32(), e(op.getB()).toF32(),
                            e(op.getC()).toF32());
    IRRewriter(e).replaceOp(op, Value(wide.to(type)));
  }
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
/// exp(x) = 2^n * (1 + excess), where n is the integer nearest to x / ln(2).
struct Exponential {
  /// The sum of the bits of two f32s whose product is 2^n.
  Expr exponents;
  Expr excess;
};
} // namespace

static Exponential splitExponential(Expr x) {
  // Adding this rounds to an integer, and leaves n in the low bits, with the
  // biases of both factors' exponents.
  constexpr double kShifter = 0x1.8p23 + 2 * 127;
  Expr shifted = multiplyAdd(x, llvm::numbers::log2e, kShifter);
  Expr n = shifted - kShifter;
  Expr r = multiplyAdd(n, -kLn2High, x);
  r = multiplyAdd(n, kLn2High - llvm::numbers::ln2, r);

  // A minimax polynomial for exp(r) - 1, with a relative error of 3e-9 in
  // exp(r). In powers of r^2, fewer of its steps wait for each other.
  Expr square = r * r;
  Expr tail = multiplyAdd(square, 0.0013820662,
                          multiplyAdd(r, 0.008368675, 0.041668266));
  tail = multiplyAdd(square, tail, multiplyAdd(r, 0.16666521, 0.49999994));
  return {shifted.bitcast(x.getEmitter().getI32Type()) << 23,
          multiplyAdd(square, tail, r)};
}

/// The error is about one unit in the last place, for subnormal results too.
static Expr approximateExp(Expr x) {
  Emitter &e = x.getEmitter();
  Type i32 = e.getI32Type(), f32 = e.getF32Type();
  // Beyond these, the result is 0 or infinity. A NaN passes.
  x = select(x < -104.5, -104.5, x);
  x = select(x > 89.0, 89.0, x);

  auto [exponents, excess] = splitExponential(x);

  // 2^n may lie outside the normal floats, so it is applied as two factors. The
  // second is 2^-24 up to n = 1, and 2 from there on. The first is then exactly
  // 0 for the lowest n, which spares a masked logit the slow path that some
  // processors have for underflow.
  Expr second = select(exponents < 0, e.f32(2), 0x1p-24);
  Expr first = (exponents - second.bitcast(i32)).bitcast(f32);
  return multiplyAdd(excess, first, first) * second;
}

/// tanh(x) = m / (m + 2), where m = exp(2x) - 1 keeps the digits of a small x.
/// The error is under three units in the last place.
static Expr approximateTanh(Expr x) {
  Emitter &e = x.getEmitter();
  Expr size = abs(x);
  // From here on the result is 1. A NaN passes.
  auto [exponents, excess] =
      splitExponential(select(size > 10.0, 10.0, size) * 2.0);
  Expr scale =
      (exponents - e.f32(1).bitcast(e.getI32Type())).bitcast(e.getF32Type());
  Expr m = multiplyAdd(excess, scale, scale - 1.0);
  return e.emit<math::CopySignOp>(Value(m / (m + 2.0)), Value(x));
}

/// log(x) = n * ln(2) + 2 * atanh(f / (2 + f)), where x = 2^n * (1 + f) and f
/// lies near 0. The error is about one unit in the last place.
static Expr approximateLog(Expr x) {
  Emitter &e = x.getEmitter();
  Type i32 = e.getI32Type(), f32 = e.getF32Type();
  Expr isSubnormal = x < 0x1p-126;
  Expr bits = select(isSubnormal, x * 0x1p24, x).bitcast(i32);
  constexpr int32_t kBitsOfHalfRoot = 0x3F3504F3;
  Expr exponent = (bits - kBitsOfHalfRoot) >> 23;
  Expr f = (bits - (exponent << 23)).bitcast(f32) - 1.0;
  Expr n = e.emit<arith::SIToFPOp>(
      x.getType(), Value(select(isSubnormal, exponent - 24, exponent)));

  // The series of atanh, with its first term written as f - f * s.
  Expr s = f / (f + 2.0), square = s * s;
  Expr series = multiplyAdd(square, 2.0 / 9, 2.0 / 7);
  series = multiplyAdd(square, multiplyAdd(square, series, 2.0 / 5), 2.0 / 3);
  Expr tail =
      multiplyAdd(s, square * series - f, n * (llvm::numbers::ln2 - kLn2High));
  Expr result = multiplyAdd(n, kLn2High, f + tail);

  Expr special = select(x == 0.0, -kInfinity, select(x < 0.0, std::nan(""), x));
  return select((x > 0.0) & (x < kInfinity), result, special);
}

/// Adds back, to first order, what rounding 1 + x has lost.
static Expr approximateLog1p(Expr x) {
  Expr sum = x + 1.0, lost = (x - (sum - 1.0)) / sum;
  Expr result =
      approximateLog(sum) + select((sum > 0.0) & (sum < 0x1p24), lost, 0.0);
  return select(sum == 1.0, x, result);
}

/// Upstream would compute these by their definitions, and so lose a small x.
static LogicalResult callLibraryForSmallArguments(func::FuncOp function) {
  ConversionTarget target(*function.getContext());
  target.markUnknownOpDynamicallyLegal(
      [](Operation *op) { return !isa<math::ExpM1Op, math::Log1pOp>(op); });
  RewritePatternSet patterns(function.getContext());
  populateMathToLibmConversionPatterns(patterns);
  return applyPartialConversion(function, target, std::move(patterns));
}

template <typename OpT, Expr (*approximate)(Expr)>
static LogicalResult expandInF32(OpT op, PatternRewriter &rewriter) {
  if (!getElementTypeOrSelf(op.getType()).isF32())
    return failure();
  Emitter e(op.getLoc(), rewriter);
  rewriter.replaceOp(op, Value(approximate(e(op.getOperand()))));
  return success();
}

/// Rounds to the nearest bf16, and a tie to the even one. Unlike upstream's
/// pattern, it handles NaN in the wide lanes, so only one vector is narrowed.
static LogicalResult expandRounding(arith::TruncFOp op,
                                    PatternRewriter &rewriter) {
  if (!getElementTypeOrSelf(op.getIn()).isF32() ||
      !getElementTypeOrSelf(op.getType()).isBF16() || op.getRoundingmode())
    return failure();
  Emitter e(op.getLoc(), rewriter);
  Expr value = e(op.getIn()), bits = value.bitcast(e.getI32Type());
  Expr rounded = bits + 0x7FFF + ((bits >> 16) & 1);
  // With a constant NaN, LLVM would move this choice to the narrow lanes.
  constexpr int32_t kQuietBit = 1 << 22;
  rounded = select(isNaN(value), bits | kQuietBit, rounded) >> 16;
  rewriter.replaceOp(
      op, Value(rounded.to(e.getI16Type()).bitcast(e.getBF16Type())));
  return success();
}

namespace {
struct ExpandMath : tok::impl::ExpandMathPassBase<ExpandMath> {
  void runOnOperation() override {
    if (failed(verifyBufferized(getOperation())))
      return signalPassFailure();
    RewritePatternSet list(&getContext());
    list.add(expandInF32<math::ExpOp, approximateExp>);
    list.add(expandInF32<math::TanhOp, approximateTanh>);
    list.add(expandInF32<math::LogOp, approximateLog>);
    list.add(expandInF32<math::Log1pOp, approximateLog1p>);
    list.add(expandRounding, /*benefit=*/2);
    arith::populateExpandBFloat16Patterns(list);
    FrozenRewritePatternSet patterns(std::move(list));

    for (auto function :
         llvm::to_vector(getOperation().getOps<func::FuncOp>())) {
      if (failed(computeInF32(function)))
        return signalPassFailure();
      normalizeConversions(function);
      (void)applyPatternsGreedily(function, patterns,
                                  GreedyRewriteConfig().enableFolding(false));
      if (failed(callLibraryForSmallArguments(function)))
        return signalPassFailure();
    }
  }
};
} // namespace
