//===- DeclareEntries.cpp - Signatures for the runtime --------------------===//

#include "Host/RuntimeCalls.h"
#include "PassDetail.h"
#include "Program.h"
#include "Support/Grids.h"
#include "Support/Tensors.h"
#include "System/Source.h"
#include "Tensors/Supported.h"

#include "mlir/Dialect/Shard/IR/ShardDialect.h"

namespace mlir::tok {
#define GEN_PASS_DEF_DECLAREENTRIESPASS
#include "tokir/Codegen/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

static LogicalResult
verifyLimits(Type type, function_ref<InFlightDiagnostic()> emitError) {
  // NumPy's limit too. Compile time grows with the square of the rank.
  constexpr int64_t kMaxRank = 64;
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    return success();
  if (tensor.getRank() > kMaxRank)
    return emitError() << "has " << tensor.getRank()
                       << " dimensions, but a tensor may have " << kMaxRank;
  int64_t bytes = getStorageBytes(tensor.getElementType());
  for (int64_t size : tensor.getShape())
    if (llvm::MulOverflow(bytes, std::max<int64_t>(size, 1), bytes))
      return emitError() << "has the type " << type
                         << ", but a tensor must be smaller than 2^63 bytes";
  return success();
}

static LogicalResult verifyNesting(LoopLikeOpInterface loop) {
  // Upstream's bufferization takes twice as long with each level.
  constexpr int kMaxLoopDepth = 16;
  int depth = 0;
  for (auto outer = loop; outer;
       outer = outer->getParentOfType<LoopLikeOpInterface>())
    if (++depth > kMaxLoopDepth)
      return loop.emitOpError("nests loops more than ")
             << kMaxLoopDepth << " deep";
  return success();
}

static LogicalResult verifySupported(Operation *op) {
  if (!isSupported(op))
    return op->emitOpError("cannot be compiled: a program consists of tok, "
                           "linalg, tensor, arith, math, scf and func; ")
           << kFrontEndAdvice;
  if (auto truncate = dyn_cast<arith::TruncFOp>(op)) {
    auto nearest = arith::RoundingMode::to_nearest_even;
    if (truncate.getRoundingmode().value_or(nearest) != nearest)
      return op->emitOpError("cannot be compiled with the rounding mode '")
             << stringifyRoundingMode(*truncate.getRoundingmode())
             << "': only 'to_nearest_even' is supported";
  }
  if (groupsMissingDim(op))
    return op->emitOpError("groups a dimension that does not exist");
  for (Type type : op->getResultTypes()) {
    if (!isSupported(type))
      return op->emitOpError("cannot be compiled with the type ") << type;
    if (failed(verifyLimits(type, [&] { return op->emitOpError("result "); })))
      return failure();
  }
  auto loop = dyn_cast<LoopLikeOpInterface>(op);
  return loop ? verifyNesting(loop) : success();
}

namespace {
class EntryBuilder {
public:
  EntryBuilder(func::FuncOp function, SymbolTableCollection &symbols)
      : function(function), symbols(symbols) {}

  LogicalResult build() {
    entry.name = function.getName();
    if (function.getName().contains('\0'))
      return function.emitOpError("has a null character in its name");
    if (failed(describe(function.getArgumentTypes(), function.getArgAttrsAttr(),
                        "argument", entry.arguments)) ||
        failed(describe(function.getResultTypes(), function.getResAttrsAttr(),
                        "result", entry.results)))
      return failure();
    for (auto [value, argument] :
         llvm::zip(entry.arguments, function.getArguments()))
      if (auto named = dyn_cast<NameLoc>(argument.getLoc()))
        value.name = named.getName();

    function.walk([&](Operation *op) {
      if (isa_and_present<shard::ShardDialect>(op->getDialect()))
        if (auto name = op->getAttrOfType<FlatSymbolRefAttr>("grid"))
          grids.insert(name);
    });
    if (grids.size() > 1)
      return function.emitOpError("uses more than one grid");
    if (!grids.empty()) {
      shard::GridOp grid =
          shard::getGrid(function, cast<FlatSymbolRefAttr>(grids[0]), symbols);
      if (failed(verifyGrid(grid)))
        return failure();
      entry.grid = grid.getShape();
    }
    entry.writeTo(function);
    return success();
  }

private:
  /// Describes the function's own values, which the global sizes follow.
  LogicalResult describe(TypeRange types, ArrayAttr attributes, StringRef kind,
                         SmallVectorImpl<EntryValue> &values) {
    size_t numSizes = 0;
    for (size_t i = 0; i + numSizes < types.size(); ++i) {
      auto fields = attributes ? cast<DictionaryAttr>(attributes[i])
                               : DictionaryAttr::get(function.getContext());
      EntryValue &value = values.emplace_back();
      if (failed(describe(types[i], fields, value, [&] {
            return function.emitOpError() << kind << " " << i << " ";
          })))
        return failure();
      for (int64_t dim : llvm::seq(value.axes.size()))
        numSizes += value.hasSizeOperand(dim);
    }
    if (values.size() + numSizes != types.size() ||
        !llvm::all_of(types.drop_front(values.size()),
                      llvm::IsaPred<IndexType>))
      return function.emitOpError("expects a last ")
             << kind << " of type index for each split dynamic dimension";
    return success();
  }

  LogicalResult describe(Type type, DictionaryAttr fields, EntryValue &value,
                         function_ref<InFlightDiagnostic()> emitError) {
    if (!isSupported(type) ||
        !getRuntimeElementType(getElementTypeOrSelf(type)))
      return emitError() << "has the type " << type
                         << ", which the runtime cannot pass";
    if (failed(verifyLimits(type, emitError)))
      return failure();
    value.type = type;
    value.isDonated = fields.contains(TokDialect::kDonateAttrName);
    auto local = dyn_cast<RankedTensorType>(type);
    if (!local)
      return success();
    value.axes.resize(local.getRank());
    auto sharding = fields.getAs<ShardingAttr>(TokDialect::kShardingAttrName);
    if (!sharding)
      return success();

    grids.insert(sharding.getGrid());
    if (!function->hasAttr(TokDialect::kPartitionedAttrName))
      return emitError() << "must be partitioned by --tok-shard first";
    if (!sharding.getPartialAxes().empty())
      return emitError() << "is a partial sum, which the runtime cannot pass";
    if (auto global = fields.getAs<TypeAttr>(TokDialect::kGlobalTypeAttrName))
      value.type = global.getValue();
    shard::GridOp grid = shard::getGrid(function, sharding.getGrid(), symbols);
    if (failed(verifyGrid(grid)))
      return failure();
    for (auto [dim, size] :
         llvm::enumerate(cast<ShapedType>(value.type).getShape())) {
      value.axes[dim] = sharding.getAxes(dim);
      int64_t ranks =
          shard::collectiveProcessGroupSize(value.axes[dim], grid.getShape());
      if (!local.isDynamicDim(dim) &&
          (ShapedType::isDynamic(size) ||
           local.getDimSize(dim) != llvm::divideCeilSigned(size, ranks)))
        return emitError() << "is no shard of " << value.type;
    }
    return success();
  }

  func::FuncOp function;
  Entry entry;
  SetVector<Attribute> grids;
  SymbolTableCollection &symbols;
};

struct DeclareEntries : tok::impl::DeclareEntriesPassBase<DeclareEntries> {
  void runOnOperation() override {
    if (failed(declareAll()))
      signalPassFailure();
  }

  LogicalResult declareAll() {
    ModuleOp module = getOperation();
    if (module.getOps<func::FuncOp>().empty())
      return emitError(module.getLoc(), "the program has no public function");
    SymbolTableCollection symbols;
    for (Operation &op : module.getOps()) {
      auto verify = [](Operation *op) -> WalkResult {
        return verifySupported(op);
      };
      if (op.walk<WalkOrder::PreOrder>(verify).wasInterrupted())
        return failure();
      if (auto function = dyn_cast<func::FuncOp>(op)) {
        if (failed(EntryBuilder(function, symbols).build()))
          return failure();
      } else if (!isa<shard::GridOp>(op)) {
        return op.emitOpError("must lie inside a function");
      }
    }
    // The user's names may be the C library's or the runtime's.
    for (auto function : module.getOps<func::FuncOp>())
      function.setName(("tokir.entry." + function.getName()).str());
    return success();
  }
};
} // namespace
