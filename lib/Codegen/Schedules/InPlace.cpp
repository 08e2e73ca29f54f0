//===- InPlace.cpp - Schedules that overwrite an operand ------------------===//

#include "Schedules/InPlace.h"
#include "PassDetail.h"
#include "Schedules/Fusion.h"
#include "Support/Tensors.h"

using namespace mlir;
using namespace mlir::tok;

/// Bufferization takes a tensor that nothing reads any more for free space. It
/// cannot see that a schedule has left its result there.
static bool isUsedAsDestination(Value tensor) {
  return llvm::any_of(tensor.getUses(), [](OpOperand &use) {
    auto user = dyn_cast<DestinationStyleOpInterface>(use.getOwner());
    return user && user.isDpsInit(&use);
  });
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
  if (!getOnlyReader(tensor) && isUsedAsDestination(tensor))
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
