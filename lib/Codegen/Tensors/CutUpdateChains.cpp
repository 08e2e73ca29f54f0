//===- CutUpdateChains.cpp - Long chains of updates -----------------------===//
//
// Upstream's bufferization takes cubic time in the number of tensors that share
// a buffer. So a long chain of updates now and then hands its buffer over to a
// new tensor, which costs no copy. Bufferization cannot see that the buffer
// lives on, so nothing may use the earlier tensors after that.
//
//===----------------------------------------------------------------------===//

#include "Tensors/CutUpdateChains.h"
#include "PassDetail.h"
#include "Support/Tensors.h"

using namespace mlir;
using namespace mlir::tok;
using namespace mlir::bufferization;

static constexpr size_t kMaxUpdates = 16;

static OpOperand &getDestination(OpResult update) {
  return *cast<DestinationStyleOpInterface>(update.getOwner())
              .getTiedOpOperand(update);
}

/// The updates in `block` that lead to `tensor` and that no other chain has
/// `taken`, the earliest first.
static SmallVector<OpResult> findChain(Value tensor, Block *block,
                                       DenseSet<Value> &taken) {
  SmallVector<OpResult> chain;
  while (tensor.getDefiningOp<DestinationStyleOpInterface>() &&
         tensor.getParentBlock() == block && taken.insert(tensor).second) {
    chain.push_back(cast<OpResult>(tensor));
    tensor = getDestination(chain.back()).get();
  }
  std::reverse(chain.begin(), chain.end());
  return chain;
}

/// Whether `update` is the last op to use what may share the buffer of `start`.
static bool isOnlyHeir(OpResult update, Value start,
                       const AnalysisState &state) {
  Operation *op = update.getOwner();
  SetVector<Value> aliases;
  aliases.insert(start);
  for (size_t i = 0; i < aliases.size(); ++i) {
    if (aliases[i] == update)
      continue;
    for (OpOperand &use : aliases[i].getUses()) {
      if (isa<tensor::DimOp>(use.getOwner()))
        continue;
      if (op->isBeforeInBlock(
              op->getBlock()->findAncestorOpInBlock(*use.getOwner())))
        return false;
      for (const AliasingValue &alias : state.getAliasingValues(use))
        aliases.insert(alias.value);
    }
  }
  return true;
}

/// `start` is the first tensor in the chain's buffer. Says whether it cut.
static bool cutChain(ArrayRef<OpResult> chain, Value start,
                     const AnalysisState &state) {
  Value first = start;
  size_t length = 0;
  for (OpResult update : chain.drop_back()) {
    if (++length < kMaxUpdates || hasNoElements(update.getType()) ||
        !isOnlyHeir(update, start, state))
      continue;
    Emitter e(update.getOwner());
    e.setInsertionPointAfterValue(update);
    RankedTensorType type = getTensorType(update);
    auto buffer = ToBufferOp::create(
        e, MemRefType::get(type.getShape(), type.getElementType()), update);
    start = ToTensorOp::create(e, type, buffer, /*restrict=*/true,
                               /*writable=*/true);
    update.replaceAllUsesExcept(start, buffer);
    length = 0;
  }
  return start != first;
}

static void cutChainsOf(func::FuncOp function, const AnalysisState &state) {
  Block *body = &function.front();
  DenseSet<Value> taken;
  for (Operation *op : collectBackwards<Operation *>(function)) {
    if (op->getBlock() != body || op->getNumResults() != 1)
      continue;
    SmallVector<OpResult> chain = findChain(op->getResult(0), body, taken);
    if (chain.size() <= kMaxUpdates)
      continue;
    OpOperand &root = getDestination(chain.front());
    if (auto empty = root.get().getDefiningOp<tensor::EmptyOp>())
      root.set(OpBuilder(root.getOwner()).clone(*empty)->getResult(0));
    auto argument = dyn_cast<BlockArgument>(root.get());
    auto owner = state.getOptions().dynCastBufferizableOp(root.get());
    // The first update of a tensor that is not writable gets a buffer of its
    // own.
    if (owner && !owner.isWritable(root.get(), state))
      cutChain(chain, chain.front(), state);
    else if (argument || root.get().getDefiningOp<tensor::EmptyOp>())
      cutChain(chain, root.get(), state);
  }
}

static void cutChainsOf(scf::ForOp loop, const AnalysisState &state) {
  DenseSet<Value> taken;
  Operation *yield = loop.getBody()->getTerminator();
  for (auto [carried, yielded] :
       llvm::zip_equal(loop.getRegionIterArgs(), yield->getOpOperands())) {
    SmallVector<OpResult> chain =
        findChain(yielded.get(), loop.getBody(), taken);
    if (chain.size() <= kMaxUpdates ||
        getDestination(chain.front()).get() != carried ||
        !isOnlyHeir(chain.back(), carried, state) ||
        !cutChain(chain, carried, state))
      continue;
    // This copy of a buffer to itself folds away. Without it, each iteration
    // would yield a new buffer.
    Emitter e(yield);
    yielded.set(
        MaterializeInDestinationOp::create(e, yielded.get(), Value(carried))
            .getResult());
  }
}

void tok::cutUpdateChains(Operation *root,
                          const BufferizationOptions &options) {
  AnalysisState state(options);
  for (auto function : collect<func::FuncOp>(root))
    if (!function.isExternal())
      cutChainsOf(function, state);
  for (auto loop : collect<scf::ForOp>(root))
    cutChainsOf(loop, state);
}
