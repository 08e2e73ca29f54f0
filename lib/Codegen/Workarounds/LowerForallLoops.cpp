//===- LowerForallLoops.cpp - scf.forall on tensors as scf.for ------------===//
//
// Upstream can lower an scf.forall only on buffers, and until then may fold its
// inserts wrongly.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "Workarounds/Workarounds.h"

using namespace mlir;
using namespace mlir::tok;

/// Emits one iteration, and returns the shared outputs after it.
static scf::ValueVector emitIteration(OpBuilder &b, scf::ForallOp forall,
                                      ValueRange position, ValueRange outputs) {
  IRMapping mapping;
  mapping.map(forall.getInductionVars(), position);
  mapping.map(forall.getRegionIterArgs(), outputs);
  for (Operation &op : forall.getBody()->without_terminator())
    b.clone(op, mapping);

  scf::ValueVector updated(outputs.begin(), outputs.end());
  for (Operation &op : forall.getTerminator().getYieldingOps()) {
    auto insert = cast<tensor::ParallelInsertSliceOp>(op);
    auto shared = cast<BlockArgument>(Value(insert.getDest()));
    Value &output = updated[shared.getArgNumber() - forall.getRank()];
    auto sequential = tensor::InsertSliceOp::create(
        b, op.getLoc(), insert.getSource(), output, insert.getMixedOffsets(),
        insert.getMixedSizes(), insert.getMixedStrides());
    for (OpOperand &operand : sequential->getOpOperands())
      operand.set(mapping.lookupOrDefault(operand.get()));
    output = sequential;
  }
  return updated;
}

void tok::lowerForallLoops(Operation *root) {
  for (auto forall : collectBackwards<scf::ForallOp>(root)) {
    if (!llvm::all_of(forall.getTerminator().getYieldingOps(),
                      llvm::IsaPred<tensor::ParallelInsertSliceOp>))
      continue;
    IRRewriter b(forall);
    scf::LoopNest nest = scf::buildLoopNest(
        b, forall.getLoc(), forall.getLowerBound(b), forall.getUpperBound(b),
        forall.getStep(b), forall.getOutputs(),
        [&](OpBuilder &inner, Location, ValueRange position,
            ValueRange outputs) {
          return emitIteration(inner, forall, position, outputs);
        });
    b.replaceOp(forall, nest.results);
  }
}
