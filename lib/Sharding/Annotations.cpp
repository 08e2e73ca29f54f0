//===- Annotations.cpp - Layouts as they are written in the IR ------------===//

#include "Annotations.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::tok;

static bool isTensor(Value value) {
  return isa<RankedTensorType>(value.getType());
}

Layout tok::getLayout(ShardingAttr sharding, Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  Layout layout = Layout::whole(tensor ? tensor.getRank() : 0);
  if (!sharding)
    return layout;
  for (auto [dim, axes] : llvm::enumerate(layout.dims))
    axes = Axes(sharding.getAxes(dim));
  layout.partial = toSet(sharding.getPartialAxes());
  return layout;
}

ShardingAttr tok::getAttr(const Grid &grid, const Layout &layout) {
  MLIRContext *context = grid.name.getContext();
  auto dims = llvm::map_to_vector(layout.dims, [&](const Axes &axes) {
    return shard::GridAxesAttr::get(context, axes);
  });
  return ShardingAttr::get(context, grid.name, dims, toAxes(layout.partial));
}

ShardingAttr tok::getArgumentSharding(FunctionOpInterface function,
                                      unsigned index) {
  return function.getArgAttrOfType<ShardingAttr>(index,
                                                 TokDialect::kShardingAttrName);
}

ShardingAttr tok::getResultSharding(FunctionOpInterface function,
                                    unsigned index) {
  return function.getResultAttrOfType<ShardingAttr>(
      index, TokDialect::kShardingAttrName);
}

/// Translates upstream's annotation, or reports why it cannot be.
static ShardingAttr getPinnedSharding(shard::ShardOp pin) {
  auto refuse = [&](StringRef message) {
    pin.emitError(message);
    return ShardingAttr();
  };
  auto source = pin.getSharding().getDefiningOp<shard::ShardingOp>();
  if (!source)
    return refuse("expected the sharding to come from a 'shard.sharding'");
  if (!source.getStaticHaloSizes().empty())
    return refuse("halos are not supported");
  if (!source.getStaticShardedDimsOffsets().empty())
    return refuse("explicit shard offsets are not supported: n elements split "
                  "p ways have shards of ceil(n / p)");

  // Upstream leaves out trailing whole dimensions, but always lists one.
  size_t rank = pin.getType().getRank();
  SmallVector<shard::GridAxesAttr> dims(source.getSplitAxes().getAxes());
  while (dims.size() > rank && dims.back().empty())
    dims.pop_back();
  if (dims.size() < rank)
    dims.resize(rank, shard::GridAxesAttr::get(pin.getContext(), {}));
  return ShardingAttr::getChecked([&] { return pin.emitError(); },
                                  pin.getContext(), source.getGridAttr(),
                                  ArrayRef(dims), ArrayRef<int16_t>());
}

ShardingAttr tok::getAnnotation(Value value) {
  if (!isTensor(value))
    return {};
  if (auto pin = value.getDefiningOp<shard::ShardOp>())
    return getPinnedSharding(pin);

  Operation *op = value.getDefiningOp();
  Operation *parent = value.getParentBlock()->getParentOp();
  Attribute list = op ? op->getDiscardableAttr(kResultShardingsAttr)
                      : parent->getDiscardableAttr(kIterShardingsAttr);
  if (!list)
    return {};
  SmallVector<Value> siblings =
      op ? SmallVector<Value>(op->getResults()) : getCarriedValues(parent);
  size_t index =
      std::count_if(siblings.begin(), llvm::find(siblings, value), isTensor);
  return cast<ShardingAttr>(cast<ArrayAttr>(list)[index]);
}

static LogicalResult verifyList(Operation *op, StringRef name,
                                ValueRange values,
                                SmallVectorImpl<ShardingAttr> &found) {
  Attribute attr = op->getDiscardableAttr(name);
  if (!attr)
    return success();
  auto tensors = llvm::filter_to_vector(values, isTensor);
  auto list = dyn_cast<ArrayAttr>(attr);
  if (!list || list.size() != tensors.size() ||
      !llvm::all_of(list, llvm::IsaPred<ShardingAttr>))
    return op->emitError() << "expected '" << name << "' to be an array of "
                           << tensors.size() << " shardings";
  for (auto [sharding, tensor] :
       llvm::zip(list.getAsRange<ShardingAttr>(), tensors)) {
    if (failed(sharding.verifyUse(tensor.getType(), op,
                                  [&] { return op->emitError(); })))
      return failure();
    if (!sharding.getPartialAxes().empty() &&
        !isSummable(getElementTypeOrSelf(tensor)))
      return op->emitError() << tensor.getType() << " cannot be a partial sum";
    found.push_back(sharding);
  }
  return success();
}

/// The dialect has verified the rest.
static LogicalResult verifySignature(FunctionOpInterface function,
                                     SmallVectorImpl<ShardingAttr> &found) {
  unsigned numArguments = function.getNumArguments();
  for (auto [index, type] : llvm::enumerate(llvm::concat<const Type>(
           function.getArgumentTypes(), function.getResultTypes()))) {
    ShardingAttr sharding =
        index < numArguments
            ? getArgumentSharding(function, index)
            : getResultSharding(function, index - numArguments);
    if (!sharding)
      continue;
    if (!sharding.getPartialAxes().empty() &&
        !isSummable(getElementTypeOrSelf(type)))
      return emitError(function.getLoc()) << type << " cannot be a partial sum";
    found.push_back(sharding);
  }
  return success();
}

LogicalResult tok::verifyAnnotations(Operation *op,
                                     SmallVectorImpl<ShardingAttr> &found) {
  if (auto function = dyn_cast<FunctionOpInterface>(op))
    return verifySignature(function, found);
  if (auto pin = dyn_cast<shard::ShardOp>(op)) {
    ShardingAttr sharding = getPinnedSharding(pin);
    if (!sharding || failed(sharding.verifyUse(
                         pin.getType(), op, [&] { return op->emitError(); })))
      return failure();
    found.push_back(sharding);
  }
  if (failed(verifyList(op, kIterShardingsAttr, getCarriedValues(op), found)))
    return failure();
  return verifyList(op, kResultShardingsAttr, op->getResults(), found);
}

SmallVector<Value> tok::getCarriedValues(Operation *op) {
  SmallVector<Value> carried;
  if (auto loop = dyn_cast<scf::ForOp>(op))
    llvm::append_range(carried, loop.getRegionIterArgs());
  if (isa<scf::WhileOp>(op))
    for (Region &region : op->getRegions())
      llvm::append_range(carried, region.getArguments());
  return carried;
}

StringAttr tok::getCalleeName(Operation *op) {
  auto call = dyn_cast<CallOpInterface>(op);
  if (!call || call.getArgOperands().size() != op->getNumOperands())
    return {};
  auto callee = dyn_cast_if_present<FlatSymbolRefAttr>(
      dyn_cast<SymbolRefAttr>(call.getCallableForCallee()));
  return callee ? callee.getAttr() : nullptr;
}

SetVector<Value> tok::getCapturedValues(Operation *op) {
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(op->getRegions(), captured);
  return captured;
}
