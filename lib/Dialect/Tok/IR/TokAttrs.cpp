//===- TokAttrs.cpp - Attributes of the tok dialect -----------------------===//

#include "tokir/Dialect/Tok/IR/Tok.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/SmallSet.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tok;
using shard::GridAxesAttr;
using shard::GridAxis;

#include "tokir/Dialect/Tok/IR/TokEnums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "tokir/Dialect/Tok/IR/TokAttrs.cpp.inc"

void TokDialect::registerAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "tokir/Dialect/Tok/IR/TokAttrs.cpp.inc"
      >();
}

static ParseResult parseAxes(AsmParser &parser,
                             SmallVectorImpl<GridAxis> &axes) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
    return parser.parseInteger(axes.emplace_back());
  });
}

static void printAxes(AsmPrinter &printer, ArrayRef<GridAxis> axes) {
  printer << '[';
  llvm::interleaveComma(axes, printer.getStream());
  printer << ']';
}

Attribute ShardingAttr::parse(AsmParser &parser, Type) {
  SMLoc loc = parser.getCurrentLocation();
  MLIRContext *context = parser.getContext();
  StringAttr grid;
  SmallVector<GridAxesAttr> splitAxes;
  SmallVector<GridAxis> partialAxes;
  auto parseDim = [&] {
    SmallVector<GridAxis> axes;
    ParseResult result = parseAxes(parser, axes);
    splitAxes.push_back(GridAxesAttr::get(context, axes));
    return result;
  };

  if (parser.parseLess() || parser.parseSymbolName(grid) ||
      parser.parseComma() ||
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseDim))
    return {};
  if (succeeded(parser.parseOptionalComma()) &&
      (parser.parseKeyword("partial") || parser.parseEqual() ||
       parseAxes(parser, partialAxes)))
    return {};
  if (parser.parseGreater())
    return {};
  return parser.getChecked<ShardingAttr>(
      loc, context, FlatSymbolRefAttr::get(grid), splitAxes, partialAxes);
}

void ShardingAttr::print(AsmPrinter &printer) const {
  printer << '<' << getGrid() << ", [";
  llvm::interleaveComma(getSplitAxes(), printer, [&](GridAxesAttr axes) {
    printAxes(printer, axes.asArrayRef());
  });
  printer << ']';
  if (!getPartialAxes().empty()) {
    printer << ", partial = ";
    printAxes(printer, getPartialAxes());
  }
  printer << '>';
}

static SmallVector<GridAxis> getUsedAxes(ArrayRef<GridAxesAttr> splitAxes,
                                         ArrayRef<GridAxis> partialAxes) {
  SmallVector<GridAxis> used;
  for (GridAxesAttr axes : splitAxes)
    llvm::append_range(used, axes.asArrayRef());
  llvm::append_range(used, partialAxes);
  return used;
}

LogicalResult ShardingAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                   FlatSymbolRefAttr,
                                   ArrayRef<GridAxesAttr> splitAxes,
                                   ArrayRef<GridAxis> partialAxes) {
  llvm::SmallSet<GridAxis, 4> seen;
  for (int axis : getUsedAxes(splitAxes, partialAxes)) {
    if (axis < 0)
      return emitError() << "grid axis " << axis << " is negative";
    if (!seen.insert(axis).second)
      return emitError() << "grid axis " << axis << " is used twice";
  }
  return success();
}

LogicalResult
ShardingAttr::verifyUse(Type type, Operation *user,
                        function_ref<InFlightDiagnostic()> emitError) const {
  auto tensorType = dyn_cast<RankedTensorType>(type);
  if (!tensorType)
    return emitError() << "only a ranked tensor can be sharded, not " << type;
  if (tensorType.getRank() != getRank())
    return emitError() << "the sharding has rank " << getRank() << ", but "
                       << type << " has rank " << tensorType.getRank();

  auto grid =
      SymbolTable::lookupNearestSymbolFrom<shard::GridOp>(user, getGrid());
  if (!grid)
    return emitError() << "there is no grid " << getGrid();
  for (int axis : getUsedAxes(getSplitAxes(), getPartialAxes()))
    if (axis >= grid.getRank())
      return emitError() << "grid " << getGrid() << " has no axis " << axis;
  return success();
}
