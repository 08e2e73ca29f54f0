//===- Fusion.cpp - The ops that share a kernel ---------------------------===//

#include "Schedules/Fusion.h"
#include "PassDetail.h"
#include "Schedules/InPlace.h"
#include "Support/Tensors.h"

#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::tok;
using linalg::GenericOp;

/// A schedule emits the fused code several times, so this bounds compile time.
static constexpr size_t kMaxFusedOps = 256;

static size_t countOps(Operation *op) {
  return collect<Operation *>(op).size();
}

static bool isReadOnce(OpOperand &use) {
  auto reader = dyn_cast<GenericOp>(use.getOwner());
  if (!reader)
    return true;
  if (reader.isDpsInit(&use))
    return reader.payloadUsesValueFromOperand(&use);
  AffineMap map = reader.getMatchingIndexingMap(&use);
  return map.isProjectedPermutation() &&
         llvm::all_of(
             llvm::enumerate(reader.getStaticLoopRanges()), [&](auto loop) {
               return loop.value() == 1 || map.isFunctionOfDim(loop.index());
             });
}

static bool keepsColumns(Operation *view) {
  if (isa<tensor::CastOp>(view))
    return true;
  auto groups = view->getAttrOfType<ArrayAttr>(getReassociationAttrName());
  return !groups.empty() &&
         cast<ArrayAttr>(groups.getValue().back()).size() == 1;
}

//===----------------------------------------------------------------------===//
// Producers
//===----------------------------------------------------------------------===//

Fusion::Fusion(Scheduler &e, Operation *anchor) : e(e), anchor(anchor) {
  members.insert(anchor);
}

bool Fusion::isReadOnlyByMembers(Operation *op) const {
  return llvm::all_of(op->getUses(), [&](OpOperand &use) {
    return isa<tensor::DimOp>(use.getOwner()) ||
           (contains(use.getOwner()) && isReadOnce(use));
  });
}

void Fusion::addProducers(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  if (!op || contains(op) || op->getBlock() != anchor->getBlock() ||
      !(isView(op) || isElementwise(op)) || !isReadOnlyByMembers(op) ||
      numBodyOps + countOps(op) > kMaxFusedOps)
    return;
  members.insert(op);
  numBodyOps += countOps(op);
  if (auto generic = dyn_cast<GenericOp>(op))
    return addProducersOf(generic);
  addProducers(op->getOperand(0));
}

Value Fusion::addLeadingColumns(Value tensor) {
  auto slice = tensor.getDefiningOp<tensor::ExtractSliceOp>();
  auto isWhole = [&](unsigned dim) { return takesWholeDim(slice, dim); };
  if (slice && isReadOnlyByMembers(slice) && slice.getDroppedDims().none() &&
      slice.hasUnitStride() && isZeroInteger(slice.getMixedOffsets().back()) &&
      llvm::all_of(llvm::seq(getRank(tensor) - 1), isWhole)) {
    members.insert(slice);
    tensor = slice.getSource();
  }
  addProducers(tensor);
  return tensor;
}

void Fusion::addProducersOf(GenericOp op) {
  for (OpOperand &operand : op->getOpOperands())
    if (!op.isScalar(&operand) && isReadOnce(operand))
      addProducers(operand.get());
}

void Fusion::addConversions(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  auto converts = [](Operation &nested) {
    return isa<CastOpInterface, linalg::YieldOp>(nested);
  };
  bool isConversion = isElementwise(op) &&
                      cast<GenericOp>(op).getNumDpsInputs() == 1 &&
                      llvm::all_of(op->getRegion(0).front(), converts);
  if (!isConversion && !(isView(op) && keepsColumns(op)))
    return;
  members.insert(op);
  addConversions(op->getOperand(0));
}

static SetVector<Value> getFullInputs(GenericOp op) {
  SetVector<Value> inputs;
  for (OpOperand *input : op.getDpsInputOperands())
    if (spansLoops(*input, getLoopOrder(op)))
      inputs.insert(input->get());
  return inputs;
}

int64_t Fusion::getElementBytes(SetVector<Value> tensors) const {
  SmallVector<int64_t> bytes;
  for (size_t i = 0; i < tensors.size(); ++i) {
    Operation *op = tensors[i].getDefiningOp();
    if (contains(op) && isView(op))
      tensors.insert(op->getOperand(0));
    else if (contains(op) && isElementwise(op))
      tensors.insert_range(getFullInputs(cast<GenericOp>(op)));
    else
      bytes.push_back(getStorageBytes(getElementTypeOrSelf(tensors[i])));
  }
  // Wider pieces of bytes would not fit a GPU thread's registers as f32.
  return bytes.empty() ? sizeof(float)
                       : std::max<int64_t>(*llvm::min_element(bytes), 2);
}

int64_t Fusion::getElementBytes(Value tensor) const {
  return getElementBytes(SetVector<Value>(&tensor, &tensor + 1));
}

int64_t Fusion::getElementBytes(GenericOp op) const {
  return getElementBytes(getFullInputs(op));
}

//===----------------------------------------------------------------------===//
// Consumers
//===----------------------------------------------------------------------===//

/// Whether one worker may store so many columns of a row by itself.
static bool isShort(int64_t columns) {
  return ShapedType::isStatic(columns) && columns <= 4;
}

/// The extent of the results of `reader`, if it can join the kernel.
std::optional<Fusion::Extent>
Fusion::findExtent(Operation *reader, ReductionFilter reduces) const {
  if (isView(reader)) {
    Extent extent = getExtent(reader->getOperand(0));
    if (extent == Extent::Scalar || keepsColumns(reader))
      return extent;
    return std::nullopt;
  }
  auto op = dyn_cast<GenericOp>(reader);
  if (!op || numBodyOps + countOps(op) > kMaxFusedOps)
    return std::nullopt;
  bool isReduction = !tok::isElementwise(op);
  if (isReduction && !(reduces && reduces(op)))
    return std::nullopt;
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(op.getRegion(), captured);
  captured.insert_range(op.getDpsInits());
  if (llvm::any_of(captured, [&](Value v) { return extents.contains(v); }))
    return std::nullopt;

  SmallVector<unsigned> loops = getLoopOrder(op);
  auto allFused = [&](function_ref<bool(OpOperand &, Extent)> fits) {
    return llvm::all_of(op.getDpsInputOperands(), [&](OpOperand *input) {
      return !extents.contains(input->get()) ||
             fits(*input, getExtent(input->get()));
    });
  };
  if (!isReduction && allFused([&](OpOperand &input, Extent extent) {
        return extent == Extent::Scalar && spansLoops(input, loops);
      }))
    return Extent::Scalar;
  auto isInSameRow = [&](OpOperand &input, Extent extent) {
    if (extent == Extent::Scalar)
      return (reduces || isShort(op.getStaticLoopRanges()[loops.back()])) &&
             spansLoops(input, ArrayRef(loops).drop_back());
    return spansLoops(input, loops) &&
           op.getMatchingIndexingMap(&input).getResults().back() ==
               e.getAffineDimExpr(loops.back());
  };
  if (loops.empty() || !allFused(isInSameRow))
    return std::nullopt;
  return isReduction ? Extent::Scalar : Extent::Columns;
}

void Fusion::addConsumers(Extent ofAnchor, ReductionFilter reduces) {
  // The kernel runs in the last consumer's place, so the first reader that
  // cannot join ends the search.
  SetVector<Operation *> readers;
  Operation *next = anchor;
  for (std::optional<Extent> extent = ofAnchor; extent;
       extent = findExtent(next, reduces)) {
    members.insert(next);
    consumers.push_back(next);
    numBodyOps += countOps(next);
    for (Value result : next->getResults())
      extents[result] = *extent;
    for (Operation *user : next->getUsers())
      readers.insert(anchor->getBlock()->findAncestorOpInBlock(*user));
    if (readers.empty())
      break;
    next = *llvm::min_element(readers, [](Operation *lhs, Operation *rhs) {
      return lhs->isBeforeInBlock(rhs);
    });
    readers.remove(next);
  }
  for (Operation *consumer : llvm::drop_begin(consumers))
    if (auto generic = dyn_cast<GenericOp>(consumer))
      addProducersOf(generic);
}

bool Fusion::isReadOutside(Value tensor) const {
  return llvm::any_of(tensor.getUsers(), [&](Operation *user) {
    return !contains(user) ||
           (isView(user) && isReadOutside(user->getResult(0)));
  });
}

SmallVector<Value> Fusion::getOutputs() const {
  SmallVector<Value> outputs;
  for (Operation *op : consumers)
    if (!isView(op))
      llvm::copy_if(op->getResults(), std::back_inserter(outputs),
                    [&](Value result) { return isReadOutside(result); });
  return outputs;
}

//===----------------------------------------------------------------------===//
// Around the kernel
//===----------------------------------------------------------------------===//

void Fusion::startKernel() {
  if (!consumers.empty() &&
      e.getInsertionPoint()->isBeforeInBlock(consumers.back()))
    e.setInsertionPoint(consumers.back());
  start = Value(e.index(0)).getDefiningOp();
}

void Fusion::replaceOutputs(ArrayRef<Expr> results) {
  for (auto [output, buffer] : llvm::zip_equal(getOutputs(), results))
    e.replace(output, giveBuffer(e, buffer));
  // A view of an output must follow the kernel.
  for (Operation *view :
       llvm::make_filter_range(llvm::drop_end(consumers), isView))
    view->moveBefore(consumers.back());
}

Expr Fusion::getBuffer(Value tensor) {
  OpBuilder::InsertionGuard guard(e);
  e.setInsertionPoint(start);
  if (!buffers.contains(tensor))
    buffers[tensor] = e.toBuffer(tensor);
  return buffers[tensor];
}

Expr Fusion::takeBuffer(Value tensor) {
  OpBuilder::InsertionGuard guard(e);
  e.setInsertionPoint(start);
  return buffers[tensor] = tok::takeBuffer(e, tensor);
}

Expr Fusion::getFlatBuffer(Value tensor) {
  OpBuilder::InsertionGuard guard(e);
  e.setInsertionPoint(start);
  if (!flatBuffers.contains(tensor))
    flatBuffers[tensor] = e.flatten(getBuffer(tensor));
  return flatBuffers[tensor];
}

Exprs Fusion::getSizes(Value tensor) {
  OpBuilder::InsertionGuard guard(e);
  e.setInsertionPoint(start);
  if (!sizes.contains(tensor))
    sizes[tensor] = tok::getSizes(e, tensor);
  return sizes[tensor];
}

Exprs Fusion::getLoopSizes(GenericOp op) {
  Exprs loops(op.getNumLoops());
  for (OpOperand &operand : op->getOpOperands())
    for (auto [dim, index] :
         llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults())) {
      auto loop = dyn_cast<AffineDimExpr>(index);
      if (loop && (loops[loop.getPosition()].isLiteral() ||
                   ShapedType::isStatic(op.getShape(&operand)[dim])))
        loops[loop.getPosition()] = getSizes(operand.get())[dim];
    }
  return llvm::map_to_vector<4>(getLoopOrder(op),
                                [&](unsigned loop) { return loops[loop]; });
}
