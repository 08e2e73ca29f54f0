//===- RowSource.cpp - The rows that a schedule reads ---------------------===//

#include "Schedules/RowSource.h"
#include "Support/Tensors.h"

using namespace mlir;
using namespace mlir::tok;

RowSource::RowSource(Fusion &fusion, Value tensor)
    : fusion(fusion), source(tensor),
      elementBytes(fusion.getElementBytes(tensor)) {
  Exprs sizes = fusion.getSizes(tensor);
  pitch = sizes.pop_back_val();
  numRows = fusion.getScheduler().product(sizes);
}

RowSource::RowSource(Fusion &fusion, Value buffer, Expr numRows, Expr pitch)
    : fusion(fusion), source(buffer), numRows(numRows), pitch(pitch),
      elementBytes(getStorageBytes(getElementTypeOrSelf(buffer))) {}

RowSource::Reader::Reader(const RowSource &rows, Expr index)
    : row{index, rows.pitch, rows.elementBytes},
      code(rows.fusion, [&](const ColumnCode::Arguments &at) -> Exprs {
        if (isa<MemRefType>(rows.source.getType()))
          return {index.getEmitter().load(rows.source, at.position)};
        return {at.reader.read(
            rows.source, at.locate(index, rows.fusion.getSizes(rows.source)))};
      }) {}

Expr RowSource::Reader::load(Expr column, int64_t width, bool isAligned) const {
  return load({row, column.toIndex(), width, isAligned, isAligned});
}
