//===- Report.cpp - A table of the collectives ----------------------------===//

#include "Support/Tensors.h"
#include "tokir/Sharding/GridEmitter.h"
#include "tokir/Sharding/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/InterleavedRange.h"

#include <array>

namespace mlir::tok {
#define GEN_PASS_DEF_REPORTPASS
#include "tokir/Sharding/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

using Row = std::array<std::string, 5>;

/// The larger of the input and the output, with a `?` for each dynamic size.
static std::string describeBytes(Operation *collective) {
  uint64_t bytes = 0;
  std::string unknown;
  for (Value value :
       {collective->getOperand(0), Value(collective->getResult(0))}) {
    auto type = cast<ShapedType>(value.getType());
    uint64_t product = getStorageBytes(type.getElementType());
    unknown.clear();
    for (int64_t size : type.getShape()) {
      if (ShapedType::isDynamic(size))
        unknown += " x ?";
      else
        product = llvm::SaturatingMultiply<uint64_t>(product, size);
    }
    bytes = std::max(bytes, product);
  }
  return std::to_string(bytes) + unknown;
}

static std::string describeLocation(Location loc) {
  auto file = loc->findInstanceOf<FileLineColLoc>();
  if (!file)
    return "unknown";
  return (file.getFilename().strref() + ":" + Twine(file.getLine()) + ":" +
          Twine(file.getColumn()))
      .str();
}

static void addRow(Operation *op, SmallVectorImpl<Row> &rows) {
  llvm::TypeSwitch<Operation *>(op)
      .Case<shard::AllReduceOp, shard::ReduceScatterOp, shard::AllGatherOp,
            shard::AllToAllOp>([&](auto collective) {
        auto reason = op->getAttrOfType<StringAttr>(kReasonAttr);
        rows.push_back({op->getName().stripDialect().str(),
                        llvm::interleaved_array(collective.getGridAxes()).str(),
                        describeBytes(op), describeLocation(op->getLoc()),
                        reason ? reason.str() : "written in the source"});
      });
}

static void printTable(raw_ostream &os, ArrayRef<Row> rows) {
  std::array<size_t, std::tuple_size_v<Row>> widths = {};
  for (const Row &row : rows)
    for (auto [width, cell] : llvm::zip_equal(widths, row))
      width = std::max(width, cell.size());
  widths.back() = 0;
  for (const Row &row : rows) {
    os << "//";
    for (auto [width, cell] : llvm::zip_equal(widths, row))
      os << "  " << llvm::left_justify(cell, width);
    os << '\n';
  }
}

namespace {
struct ReportPass : tok::impl::ReportPassBase<ReportPass> {
  void runOnOperation() override {
    raw_ostream &os = llvm::outs();
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      if (function.isExternal())
        continue;
      SmallVector<Row, 0> rows = {
          {"kind", "axes", "bytes", "location", "reason"}};
      function.walk([&](Operation *op) { addRow(op, rows); });
      size_t count = rows.size() - 1;
      os << "// " << FlatSymbolRefAttr::get(function.getSymNameAttr()) << ": "
         << count << (count == 1 ? " collective\n" : " collectives\n");
      if (count > 0)
        printTable(os, rows);
    }
    os.flush();
    markAllAnalysesPreserved();
  }
};
} // namespace
