//===- Team.cpp - The workers that share a row ----------------------------===//

#include "Schedules/Team.h"
#include "CPU/Tasks.h"
#include "Loops/Vectorizer.h"
#include "PassDetail.h"

using namespace mlir;
using namespace mlir::tok;

Expr Piece::load(Value buffer) const {
  Emitter &e = column.getEmitter();
  lookAhead(
      [&](const Piece &later) { e.prefetch(buffer, later.getPosition()); });
  return width == 1 ? e.load(buffer, getPosition())
                    : loadColumns(e, buffer, getPosition(), width, isAligned);
}

void Piece::store(Expr values, Value buffer) const {
  Emitter &e = column.getEmitter();
  if (width == 1)
    return e.store(values, buffer, getPosition());
  auto type = VectorType::get(width, getElementTypeOrSelf(buffer));
  storeColumns(values.as(e, type), buffer, getPosition(), isAligned);
}

void Piece::lookAhead(function_ref<void(const Piece &)> prefetch) const {
  if (!looksAhead)
    return;
  for (int64_t at = 0; at < width * row.elementBytes; at += kCacheLineBytes)
    prefetch({row, column + (kLookAheadBytes + at) / row.elementBytes});
}

Exprs RowTeam::fold(Row row, Expr begin, Expr end, ArrayRef<Expr> initial,
                    Producer load, Add add) {
  return sweep(row, begin, end, initial,
               [&](Piece piece, ArrayRef<Expr> state) {
                 return add(load(piece), state);
               });
}

void RowTeam::rewrite(Value buffer, Row row, Expr begin, Expr end,
                      Producer body) {
  sweep(row, begin, end, {}, [&](Piece piece, ArrayRef<Expr>) {
    piece.store(body(piece), buffer);
    return Exprs();
  });
}

Expr RowTeam::allReduce(Expr value, Combiner combine) {
  return allMerge(value, [&](ArrayRef<Expr> lhs, ArrayRef<Expr> rhs) -> Exprs {
    return {combine(lhs[0], rhs[0])};
  })[0];
}

void RowTeam::forEach(Expr count, function_ref<void(Expr)> body) {
  share(count, {}, [&](Expr index, ArrayRef<Expr>) {
    body(index);
    return Exprs();
  });
}

Expr RowTeam::exchange(Expr value, Value buffer, ArrayRef<Expr> indices) {
  Emitter &e = value.getEmitter();
  Expr old = e.load(buffer, indices);
  e.store(value, buffer, indices);
  return old;
}
