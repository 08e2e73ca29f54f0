//===- Epilogue.cpp - Storing an op's results, or what follows ------------===//

#include "Schedules/Epilogue.h"
#include "PassDetail.h"

using namespace mlir;
using namespace mlir::tok;

Epilogue::Epilogue(Fusion &fusion, Expr buffer, Expr pitch, Expr first,
                   Expr offset)
    : fusion(fusion), e(fusion.getScheduler()),
      anchor(fusion.getConsumers().front()), outputs(fusion.getOutputs()),
      flatBuffers{buffer},
      columns(fusion.getSizes(anchor->getResult(0)).back()), pitch(pitch),
      shift(offset - first) {}

Epilogue::Epilogue(Fusion &fusion, std::optional<Expr> destination)
    : fusion(fusion), e(fusion.getScheduler()),
      anchor(fusion.getConsumers().front()), outputs(fusion.getOutputs()),
      columns(fusion.getExtent(anchor->getResult(0)) == Fusion::Extent::Columns
                  ? fusion.getSizes(anchor->getResult(0)).back()
                  : e.index(1)),
      pitch(columns), shift(e.index(0)) {
  for (Value output : outputs) {
    buffers.push_back(destination ? *destination
                                  : e.allocate(fusion.getSizes(output),
                                               getElementTypeOrSelf(output)));
    flatBuffers.push_back(e.flatten(buffers.back()));
  }
}

Epilogue::Writer::Writer(const Epilogue &epilogue, Expr row,
                         TypeRange inputTypes, Finish finish)
    : epilogue(epilogue), row(row),
      code(
          epilogue.fusion,
          [&](const ColumnCode::Arguments &at) {
            return epilogue.computeOutputs(
                row, at, finish ? finish(at) : Exprs(at.inputs));
          },
          KnownElements(), inputTypes) {}

Exprs Epilogue::computeOutputs(Expr row, const ColumnCode::Arguments &at,
                               ArrayRef<Expr> results) const {
  for (auto [tensor, element] : llvm::zip_equal(anchor->getResults(), results))
    at.reader.known[tensor] = element;
  return llvm::map_to_vector<4>(outputs, [&](Value output) {
    return at.reader.read(output, at.locate(row, fusion.getSizes(output)));
  });
}

void Epilogue::Writer::store(Expr column, ArrayRef<Expr> inputs,
                             bool isAligned) const {
  int64_t width = getWidth(inputs.front());
  auto isMultiple = [&](Expr size) {
    return (size % width).getConstant() == 0;
  };
  Piece source{{row, epilogue.columns},
               column,
               width,
               isAligned && isMultiple(epilogue.columns)};
  Piece target{{row, epilogue.pitch},
               column + epilogue.shift,
               width,
               isAligned && isMultiple(epilogue.pitch) &&
                   isMultiple(epilogue.shift)};
  for (auto [values, buffer] :
       llvm::zip_equal(code.emit(source, inputs), epilogue.flatBuffers))
    target.store(values, buffer);
}

void Epilogue::store(Expr row, Expr column, ArrayRef<Expr> elements) const {
  Writer(*this, row, ValueRange(e.unwrap(elements)).getTypes())
      .store(column.as(e, e.getIndexType()).toIndex(), elements);
}

void Epilogue::storeScalars(Expr row, ArrayRef<Expr> elements) const {
  KnownElements known;
  for (auto [tensor, element] : llvm::zip_equal(anchor->getResults(), elements))
    known[tensor] = element;
  for (auto [output, buffer] : llvm::zip_equal(outputs, flatBuffers)) {
    Expr count = fusion.getExtent(output) == Fusion::Extent::Columns
                     ? fusion.getSizes(output).back()
                     : e.index(1);
    e.loop(0, count, 1, [&, output = output, buffer = buffer](Expr column) {
      Expr position = row * count + column;
      e.store(ElementReader(fusion, known).readScalar(output, position), buffer,
              position);
    });
  }
}
