//===- Team.cpp - The workers that share a row ----------------------------===//

#include "Schedules/Team.h"
#include "PassDetail.h"

using namespace mlir;
using namespace mlir::tok;

Expr Piece::load(Value buffer) const {
  Emitter &e = position.getEmitter();
  if (prefetch)
    prefetch(*this, buffer);
  return width == 1 ? e.load(buffer, position)
                    : e.loadVector(buffer, position, width, isAligned);
}

void Piece::store(Expr values, Value buffer) const {
  Emitter &e = position.getEmitter();
  if (width == 1)
    return e.store(values, buffer, position);
  auto type = VectorType::get(width, getElementTypeOrSelf(buffer));
  e.storeVector(values.as(e, type), buffer, position, isAligned);
}

void RowTeam::rewrite(Value buffer, Expr begin, Expr end, Producer body) {
  sweep(buffer, begin, end, {}, [&](Piece piece, ArrayRef<Expr>) {
    piece.store(body(piece), buffer);
    return Exprs();
  });
}
