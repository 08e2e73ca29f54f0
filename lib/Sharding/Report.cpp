//===- Report.cpp - A table of the collectives ----------------------------===//

#include "Support/Collect.h"
#include "Support/Tensors.h"
#include "tokir/Sharding/GridEmitter.h"
#include "tokir/Sharding/Passes.h"

#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/InterleavedRange.h"

#include <array>
#include <map>

namespace mlir::tok {
#define GEN_PASS_DEF_REPORTPASS
#include "tokir/Sharding/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

using Row = std::array<std::string, 5>;

/// A number of bytes, and the number of dynamic sizes that multiply it.
using Bytes = std::pair<uint64_t, unsigned>;

/// The larger of the input and the output.
static Bytes getBytes(Operation *collective) {
  Bytes largest;
  for (Value value :
       {collective->getOperand(0), Value(collective->getResult(0))}) {
    auto type = cast<ShapedType>(value.getType());
    uint64_t product = getStorageBytes(type.getElementType());
    for (int64_t size : type.getShape())
      if (ShapedType::isStatic(size))
        product = llvm::SaturatingMultiply<uint64_t>(product, size);
    largest = {std::max(largest.first, product), type.getNumDynamicDims()};
  }
  return largest;
}

static std::string describe(Bytes bytes) {
  std::string text = std::to_string(bytes.first);
  for (unsigned i = 0; i < bytes.second; ++i)
    text += " x ?";
  return text;
}

/// The name that a front end gave the op, and its place in a file.
static std::string describe(Location loc) {
  SmallVector<std::string> parts;
  if (auto name = loc->findInstanceOf<NameLoc>())
    parts.push_back(name.getName().str());
  if (auto file = loc->findInstanceOf<FileLineColLoc>())
    parts.push_back((file.getFilename().strref() + ":" + Twine(file.getLine()) +
                     ":" + Twine(file.getColumn()))
                        .str());
  std::string text = parts.empty() ? "unknown" : llvm::join(parts, " at ");
  // A second line would be no comment.
  llvm::replace(text, '\n', ' ');
  return text;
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

static void report(raw_ostream &os, FunctionOpInterface function) {
  SmallVector<Row, 0> rows = {{"kind", "axes", "bytes", "location", "reason"}};
  std::map<unsigned, uint64_t> totals;
  function.walk([&](Operation *op) {
    llvm::TypeSwitch<Operation *>(op)
        .Case<shard::AllReduceOp, shard::ReduceScatterOp, shard::AllGatherOp,
              shard::AllToAllOp>([&](auto collective) {
          Bytes bytes = getBytes(op);
          totals[bytes.second] =
              llvm::SaturatingAdd(totals[bytes.second], bytes.first);
          auto reason = op->getAttrOfType<StringAttr>(kReasonAttr);
          rows.push_back(
              {op->getName().stripDialect().str(),
               llvm::interleaved_array(collective.getGridAxes()).str(),
               describe(bytes), describe(op->getLoc()),
               reason ? reason.str() : "written in the source"});
        });
  });
  size_t count = rows.size() - 1;
  os << "// " << FlatSymbolRefAttr::get(function.getNameAttr()) << ": " << count
     << (count == 1 ? " collective\n" : " collectives\n");
  if (count == 0)
    return;
  printTable(os, rows);
  auto terms = llvm::map_range(totals, [](auto total) {
    return describe(Bytes(total.second, total.first));
  });
  os << "//  total: " << llvm::interleaved(terms, " + ") << " bytes\n";
}

/// Only the flags of `mlir-opt`'s driver can tell.
static bool isBytecodeOnStandardOutput() {
  auto &flags = llvm::cl::getRegisteredOptions();
  llvm::cl::Option *bytecode = flags.lookup("emit-bytecode");
  auto *output = static_cast<llvm::cl::opt<std::string> *>(flags.lookup("o"));
  return bytecode && bytecode->getNumOccurrences() && output && *output == "-";
}

namespace {
struct ReportPass : tok::impl::ReportPassBase<ReportPass> {
  void runOnOperation() override {
    raw_ostream &os =
        isBytecodeOnStandardOutput() ? llvm::errs() : llvm::outs();
    for (auto function : collect<FunctionOpInterface>(getOperation()))
      if (!function.isExternal())
        report(os, function);
    os.flush();
    markAllAnalysesPreserved();
  }
};
} // namespace
