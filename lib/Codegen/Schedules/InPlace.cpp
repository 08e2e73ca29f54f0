//===- InPlace.cpp - Schedules that overwrite an operand ------------------===//

#include "Schedules/InPlace.h"
#include "PassDetail.h"
#include "Schedules/OpQueries.h"
#include "Support/Tensors.h"

#include "mlir/Dialect/Bufferization/IR/BufferizableOpInterface.h"

using namespace mlir;
using namespace mlir::tok;

/// Bufferization takes a tensor that nothing reads any more for free space. It
/// cannot see that a schedule has left its result there. So this looks for
/// other ways to write the buffer of `tensor`, back through the destinations
/// that it was computed in. An empty one that is shared is made anew.
static bool claimBuffer(Value tensor) {
  bufferization::BufferizationOptions options;
  bufferization::AnalysisState state(options);
  auto mayWrite = [&](OpOperand &use) {
    return isa<bufferization::BufferizableOpInterface>(use.getOwner()) &&
           (state.bufferizesToMemoryWrite(use) ||
            state.getAliasingValues(use).getNumAliases() > 0);
  };
  if (!getOnlyReader(tensor) && llvm::any_of(tensor.getUses(), mayWrite))
    return false;

  SetVector<Value> aliases;
  aliases.insert(tensor);
  for (size_t next = 0; next < aliases.size(); ++next) {
    if (!options.dynCastBufferizableOp(aliases[next]))
      continue;
    for (auto alias : state.getAliasingOpOperands(aliases[next])) {
      OpOperand *own = alias.opOperand;
      Value source = own->get();
      bool isShared = llvm::any_of(source.getUses(), [&](OpOperand &use) {
        return &use != own && mayWrite(use);
      });
      if (!isShared)
        aliases.insert(source);
      else if (auto empty = source.getDefiningOp<tensor::EmptyOp>())
        own->set(OpBuilder(own->getOwner()).clone(*empty)->getResult(0));
      else
        return false;
    }
  }
  return true;
}

/// Folding would hand one schedule's buffer straight to the next, and so hide
/// that reader or writer from bufferization.
static Value hideFromFolding(Emitter &e, Value tensor) {
  auto opaque = scf::ExecuteRegionOp::create(e, tensor.getType());
  OpBuilder::InsertionGuard guard(e);
  e.createBlock(&opaque.getRegion());
  scf::YieldOp::create(e, tensor);
  return opaque.getResult(0);
}

Expr tok::takeBuffer(Emitter &e, Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  if (!claimBuffer(tensor))
    tensor =
        bufferization::AllocTensorOp::create(e, type, ValueRange(), tensor);
  auto packed = MemRefType::get(type.getShape(), type.getElementType());
  return e.emit<bufferization::ToBufferOp>(packed, hideFromFolding(e, tensor));
}

Expr tok::giveBuffer(Emitter &e, Value buffer) {
  Value tensor = bufferization::ToTensorOp::create(
      e, memref::getTensorTypeFromMemRefType(buffer.getType()), buffer,
      /*restrict=*/true, /*writable=*/true);
  return e(hideFromFolding(e, tensor));
}

bool tok::isSpentBy(Value tensor, Operation *op) {
  auto function = dyn_cast<func::FuncOp>(op->getParentOp());
  auto argument = dyn_cast<BlockArgument>(tensor);
  bool isOwned = argument ? function && argument.getOwner()->isEntryBlock() &&
                                function.getArgAttr(argument.getArgNumber(),
                                                    TokDialect::kDonateAttrName)
                          : isa<linalg::LinalgOp>(tensor.getDefiningOp());
  // The kernel might read the buffer under a second name while it writes it.
  auto givesAlias = [](Operation *user) {
    return isView(user) || isa<tensor::ExtractSliceOp>(user);
  };
  if (llvm::count(op->getOperands(), tensor) > 1 ||
      llvm::any_of(tensor.getUsers(), givesAlias))
    return false;
  return isOwned && tensor.getParentBlock() == op->getBlock() &&
         llvm::none_of(tensor.getUsers(), [&](Operation *user) {
           return !isa<tensor::DimOp>(user) &&
                  op->isBeforeInBlock(
                      op->getBlock()->findAncestorOpInBlock(*user));
         });
}
