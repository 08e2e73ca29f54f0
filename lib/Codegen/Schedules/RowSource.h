//===- RowSource.h - The rows that a schedule reads -------------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_ROWSOURCE_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_ROWSOURCE_H

#include "Schedules/ColumnCode.h"

namespace mlir::tok {

/// The input of a schedule, as rows. Behind it is a buffer, or any chain of
/// elementwise ops, which are applied as the columns are loaded.
class RowSource {
public:
  /// The kernel of `fusion` has started.
  RowSource(Fusion &fusion, Value tensor);
  /// The rows of a flat `buffer` that the schedule has filled itself.
  RowSource(Fusion &fusion, Value buffer, Expr numRows, Expr pitch);

  Expr getNumRows() const { return numRows; }
  /// The distance between rows, which is the number of columns in a tensor.
  Expr getPitch() const { return pitch; }
  /// The size of the elements in memory, before any cast.
  int64_t getElementBytes() const { return elementBytes; }
  /// Whether columns that the schedule does not use may be unwritten.
  bool hasGaps() const { return isa<MemRefType>(source.getType()); }

  /// Reads one row. It emits what the columns share where it is made.
  class Reader {
  public:
    Reader(const RowSource &rows, Expr index);

    Expr load(const Piece &piece) const { return code.emit(piece).front(); }
    /// A scalar if `width` is 1. `isAligned` promises that the pitch and the
    /// column are multiples of it.
    Expr load(Expr column, int64_t width = 1, bool isAligned = false) const;
    /// A column past the end lies in the following rows.
    void prefetch(Expr column) const { code.prefetch({row, column}); }

    Row row;

  private:
    ColumnCode code;
  };

private:
  Fusion &fusion;
  Value source;
  Expr numRows, pitch;
  int64_t elementBytes;
};

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_ROWSOURCE_H
