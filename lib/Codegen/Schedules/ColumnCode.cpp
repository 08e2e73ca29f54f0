//===- ColumnCode.cpp - Fused code for the pieces of a row ----------------===//

#include "Schedules/ColumnCode.h"
#include "PassDetail.h"

using namespace mlir;
using namespace mlir::tok;

namespace {
enum Argument : unsigned { kColumn, kPosition, kFirstInput };
} // namespace

Point ColumnCode::Arguments::locate(Expr row, ArrayRef<Expr> sizes) const {
  Emitter &e = column.getEmitter();
  return {append(e.delinearize(row, sizes.drop_back()), column), position};
}

ColumnCode::ColumnCode(Fusion &fusion, Body body, const KnownElements &known,
                       TypeRange inputTypes)
    : e(fusion.getScheduler()), reader(fusion, known) {
  {
    OpBuilder::InsertionGuard guard(e);
    e.clearInsertionPoint();
    holder = scf::ExecuteRegionOp::create(e, TypeRange()).getOperation();
    SmallVector<Type> types(kFirstInput, e.getIndexType());
    llvm::append_range(types, inputTypes);
    Block *block =
        e.createBlock(&holder.get()->getRegion(0), {}, types,
                      SmallVector<Location>(types.size(), e.getLoc()));
    Exprs arguments = e.wrap(block->getArguments());
    scf::YieldOp::create(
        e, e.unwrap(body({reader, arguments[kColumn], arguments[kPosition],
                          ArrayRef(arguments).drop_front(kFirstInput)})));
  }
  // Points are computed in full, though most loads need only the position.
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(getBlock())))
    if (isOpTriviallyDead(&op))
      op.erase();
  ValueRange arguments = getBlock().getArguments();
  vectorizer.emplace(getBlock(), arguments.take_front(kFirstInput),
                     arguments.drop_front(kFirstInput));
  vectorizer->emitRowStart(e, rowStart);
}

Exprs ColumnCode::emit(const Piece &piece, ArrayRef<Expr> inputs) const {
  piece.lookAhead([&](const Piece &later) { prefetch(later); });
  if (piece.width > 1 && vectorizer->isDivergent())
    return emitInTurn(piece, inputs);
  return emitAtOnce(piece, inputs);
}

Exprs ColumnCode::emitAtOnce(const Piece &piece, ArrayRef<Expr> inputs) const {
  ValueRange arguments = getBlock().getArguments();
  IRMapping mapping = rowStart;
  mapping.map(arguments[kColumn], Value(piece.column));
  mapping.map(arguments[kPosition], Value(piece.getPosition()));
  mapping.map(arguments.drop_front(kFirstInput), e.unwrap(inputs));

  bool hasAlignedPitch = piece.hasAlignedPitch ||
                         (piece.row.pitch % piece.width).getConstant() == 0;
  auto isAligned = [&](Value buffer, Value index) {
    // A buffer that the reader indexes by the column has the row's pitch.
    return piece.isAligned &&
           (index == arguments[kPosition] ||
            (index == arguments[kColumn] && hasAlignedPitch &&
             !reader.isIndexedFreely(buffer)));
  };
  return vectorizer->emitColumns(e, mapping, {piece.width, isAligned});
}

/// Fills the vectors one lane at a time, in a loop.
Exprs ColumnCode::emitInTurn(const Piece &piece, ArrayRef<Expr> inputs) const {
  Exprs unset = llvm::map_to_vector<4>(getResults().getTypes(), [&](Type type) {
    return e.zero(type).as(e, VectorType::get(piece.width, type));
  });
  return e.loop(
      0, piece.width, 1, unset, [&](Expr lane, ArrayRef<Expr> vectors) {
        Exprs own = llvm::map_to_vector<4>(inputs, [&](Value input) {
          return e.emit<vector::ExtractOp>(input, lane.folded());
        });
        Exprs results = emitAtOnce({piece.row, piece.column + lane}, own);
        for (auto [result, vector] : llvm::zip_equal(results, vectors))
          result = e.emit<vector::InsertOp>(Value(result), Value(vector),
                                            lane.folded());
        return results;
      });
}

void ColumnCode::prefetch(const Piece &piece) const {
  for (auto load : getBlock().getOps<memref::LoadOp>()) {
    ValueRange indices = load.getIndices();
    auto isKnown = [&](Value index) {
      return rowStart.contains(index) || vectorizer->isDefinedOutside(index);
    };
    if (!vectorizer->isStream(load.getMemRef(), indices) ||
        !isa<BlockArgument>(indices.back()) ||
        !llvm::all_of(indices.drop_back(), isKnown))
      continue;
    Exprs row = llvm::map_to_vector<4>(indices.drop_back(), [&](Value index) {
      return e(rowStart.lookupOrDefault(index));
    });
    bool isFlat = indices.back() == getBlock().getArgument(kPosition);
    e.prefetch(load.getMemRef(),
               append(row, isFlat ? piece.getPosition() : piece.column));
  }
}
