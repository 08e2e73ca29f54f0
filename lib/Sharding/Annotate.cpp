//===- Annotate.cpp - Shardings from a pass's options ---------------------===//

#include "Annotations.h"
#include "Support/Collect.h"
#include "Support/Names.h"
#include "System/Source.h"
#include "tokir/Sharding/Passes.h"

#include "mlir/Dialect/Shard/IR/ShardOps.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/GlobPattern.h"
#include "llvm/Support/JSON.h"

namespace mlir::tok {
#define GEN_PASS_DEF_ANNOTATEPASS
#include "tokir/Sharding/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

/// A name is empty where none is known.
static SmallVector<std::string> getArgumentNames(FunctionOpInterface function) {
  // A pass cannot reach the text that was parsed, but it can read a file again.
  llvm::SourceMgr sources;
  auto place = dyn_cast<FileLineColLoc>(function.getLoc());
  if (place && llvm::sys::fs::is_regular_file(place.getFilename().strref()))
    if (auto file = llvm::MemoryBuffer::getFile(place.getFilename().strref()))
      if (auto text = llvm::expectedToOptional(prepareSource(std::move(*file))))
        sources.AddNewSourceBuffer(std::move(*text), SMLoc());

  SmallVector<std::string> names(function.getNumArguments());
  for (auto [name, argument] : llvm::zip(names, function.getArguments())) {
    if (auto named = argument.getLoc()->findInstanceOf<NameLoc>())
      name = named.getName().str();
    else if (sources.getNumBuffers() > 0)
      name = getNameInSource(argument, sources);
  }
  return names;
}

using ErrorEmitter = function_ref<InFlightDiagnostic()>;

/// The positions that `key` stands for, among values with these names.
static FailureOr<SmallVector<unsigned>>
findPositions(StringRef key, ArrayRef<std::string> names,
              ErrorEmitter emitError) {
  if (unsigned position = 0; llvm::to_integer(key, position, 10)) {
    if (position >= names.size())
      return emitError() << "expected a position below " << names.size();
    return SmallVector<unsigned>{position};
  }
  key.consume_front("%");
  auto pattern = llvm::expectedToOptional(llvm::GlobPattern::create(key));
  SmallVector<unsigned> positions;
  for (auto [position, name] : llvm::enumerate(names))
    if (!name.empty() && (name == key || (pattern && pattern->match(name))))
      positions.push_back(position);
  if (!positions.empty())
    return positions;

  auto known = llvm::filter_to_vector(
      names, [](const std::string &name) { return !name.empty(); });
  if (known.empty())
    return emitError() << "expected a position, since no names are known";
  return emitError() << "expected a position or one of the names "
                     << llvm::join(known, ", ");
}

/// `text` lists the axes of the leading dimensions, as in `[[0, 1], []]`.
static ShardingAttr parseSharding(StringRef text, shard::GridOp grid, Type type,
                                  ErrorEmitter emitError) {
  using AxesOfDims = std::vector<std::vector<int64_t>>;
  auto lists = llvm::expectedToOptional(llvm::json::parse<AxesOfDims>(text));
  if (!lists) {
    emitError() << "expected the axes of each dimension after a colon, as in "
                   "0:[[1],[]]";
    return {};
  }
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    lists->resize(std::max<size_t>(lists->size(), tensor.getRank()));
  SmallVector<shard::GridAxesAttr> dims;
  for (ArrayRef<int64_t> axes : *lists) {
    for (int64_t axis : axes) {
      if (axis < 0 || axis >= grid.getRank()) {
        emitError() << "the grid has no axis " << axis;
        return {};
      }
    }
    dims.push_back(shard::GridAxesAttr::get(grid.getContext(),
                                            llvm::to_vector_of<int16_t>(axes)));
  }
  auto sharding = ShardingAttr::getChecked(emitError, grid.getContext(),
                                           SymbolRefAttr::get(grid),
                                           ArrayRef(dims), ArrayRef<int16_t>());
  return sharding && succeeded(sharding.verifyUse(type, grid, emitError))
             ? sharding
             : nullptr;
}

/// Calls `set` for each value that one of `entries` gives a sharding.
static LogicalResult
applyEntries(ArrayRef<std::string> entries, StringRef option,
             ArrayRef<std::string> names, ArrayRef<Type> types,
             shard::GridOp grid,
             function_ref<void(unsigned, ShardingAttr)> set) {
  for (StringRef entry : entries) {
    auto emitError = [&] {
      return mlir::emitError(grid.getLoc())
             << "in '" << option << "=" << entry << "': ";
    };
    auto [key, axes] = entry.rsplit(':');
    FailureOr<SmallVector<unsigned>> positions =
        findPositions(key.trim(), names, emitError);
    if (failed(positions))
      return failure();
    for (unsigned position : *positions) {
      ShardingAttr sharding =
          parseSharding(axes, grid, types[position], emitError);
      if (!sharding)
        return failure();
      set(position, sharding);
    }
  }
  return success();
}

namespace {
struct AnnotatePass : tok::impl::AnnotatePassBase<AnnotatePass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(annotate()))
      signalPassFailure();
  }

  LogicalResult annotate() {
    FailureOr<FunctionOpInterface> function = findFunction();
    if (failed(function))
      return failure();
    if ((*function)->hasAttr(TokDialect::kPartitionedAttrName))
      return emitError(function->getLoc(),
                       "the function is already partitioned");
    FailureOr<shard::GridOp> grid = getOrAddGrid(*function);
    if (failed(grid))
      return failure();

    StringRef name = TokDialect::kShardingAttrName;
    auto setArgument = [&](unsigned position, ShardingAttr sharding) {
      function->setArgAttr(position, name, sharding);
    };
    auto setResult = [&](unsigned position, ShardingAttr sharding) {
      function->setResultAttr(position, name, sharding);
    };
    SmallVector<std::string> unnamed(function->getNumResults());
    return success(
        succeeded(applyEntries(*arguments, "args", getArgumentNames(*function),
                               function->getArgumentTypes(), *grid,
                               setArgument)) &&
        succeeded(applyEntries(*results, "results", unnamed,
                               function->getResultTypes(), *grid, setResult)));
  }

  FailureOr<FunctionOpInterface> findFunction() {
    StringRef wanted = functionName;
    wanted.consume_front("@");
    auto found = llvm::filter_to_vector(
        collect<FunctionOpInterface>(getOperation()),
        [&](FunctionOpInterface function) {
          return wanted.empty() ? function.isPublic() && !function.isExternal()
                                : function.getName() == wanted;
        });
    if (found.size() == 1)
      return found.front();
    InFlightDiagnostic error = emitError(getOperation().getLoc());
    if (wanted.empty())
      return error << "expected one public function, but found " << found.size()
                   << ": choose one with 'function=NAME'";
    return error << "expected one function named '" << wanted << "', but found "
                 << found.size();
  }

  /// A second function can be given the grid that the first has.
  FailureOr<shard::GridOp> getOrAddGrid(FunctionOpInterface function) {
    SmallVector<int64_t> shape;
    for (StringRef size : llvm::split(gridShape, 'x'))
      if (!llvm::to_integer(size, shape.emplace_back(), 10) || shape.back() < 1)
        return emitError(function.getLoc())
               << "expected the grid's shape, as in 'grid=2x4', but got 'grid="
               << gridShape << "'";
    Operation *module = SymbolTable::getNearestSymbolTable(function);
    Region &body = module->getRegion(0);
    for (auto grid : body.getOps<shard::GridOp>())
      if (grid.getShape() == ArrayRef(shape))
        return grid;
    OpBuilder detached(&getContext());
    auto grid =
        shard::GridOp::create(detached, function.getLoc(), "grid", shape);
    SymbolTable(module).insert(grid, body.front().begin());
    return grid;
  }
};
} // namespace
