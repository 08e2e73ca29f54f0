//===- ShardedFunctions.cpp - Which functions are to be split -------------===//

#include "ShardedFunctions.h"

#include "Annotations.h"
#include "Support/Collect.h"
#include "Support/Grids.h"
#include "Support/Symbols.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Shard/IR/ShardDialect.h"

using namespace mlir;
using namespace mlir::tok;

static bool isPartitioned(FunctionOpInterface function) {
  return function->hasAttr(TokDialect::kPartitionedAttrName);
}

/// The function of this module that `op` calls, or null.
static FunctionOpInterface getCallee(Operation *op, SymbolTable &symbols) {
  StringAttr name = getCalleeName(op);
  return name ? symbols.lookup<FunctionOpInterface>(name) : nullptr;
}

static bool callsPartitioned(Operation *op, SymbolTable &symbols) {
  FunctionOpInterface callee = getCallee(op, symbols);
  return callee && isPartitioned(callee);
}

/// The op around `op` into which the partitioner does not look, if any.
static Operation *getOpaqueParent(Operation *op) {
  Operation *parent = op->getParentOp();
  while (isa<scf::ForOp, scf::IfOp, scf::WhileOp>(parent))
    parent = parent->getParentOp();
  return isa<FunctionOpInterface>(parent) ? nullptr : parent;
}

/// With such an op, ranks could disagree on a value that is meant to be whole,
/// and so on a branch that holds a collective.
static bool dependsOnRank(Operation *op) {
  return isa_and_present<shard::ShardDialect>(op->getDialect()) &&
         !isa<shard::ShardOp, shard::ShardingOp, shard::GridShapeOp>(op);
}

static FailureOr<Grid> lookupGrid(FlatSymbolRefAttr name,
                                  SymbolTable &symbols) {
  auto grid = symbols.lookup<shard::GridOp>(name.getAttr());
  if (failed(verifyGrid(grid)))
    return failure();
  if (grid.getRank() > kMaxGridRank)
    return grid.emitError("expected a grid of at most ")
           << kMaxGridRank << " axes";
  return Grid{name, grid.getShape()};
}

static LogicalResult addFunction(ShardedFunctions &sharded,
                                 FunctionOpInterface function, const Grid &grid,
                                 Location loc) {
  FlatSymbolRefAttr first = sharded.insert({function, grid}).first->second.name;
  if (first == grid.name)
    return success();
  return emitError(loc) << "expected a function and its callees to use one "
                        << "grid, but found " << first << " and " << grid.name;
}

static LogicalResult addIfAnnotated(ShardedFunctions &sharded,
                                    FunctionOpInterface function,
                                    SymbolTable &symbols) {
  auto visit = [&](Operation *op) -> WalkResult {
    SmallVector<ShardingAttr> found;
    if (failed(verifyAnnotations(op, found)))
      return failure();
    if (!found.empty() && op != function)
      if (Operation *parent = getOpaqueParent(op))
        return op->emitError("a sharding is not supported inside '")
               << parent->getName() << "'";
    for (ShardingAttr sharding : found) {
      FailureOr<Grid> grid = lookupGrid(sharding.getGrid(), symbols);
      if (failed(grid) ||
          failed(addFunction(sharded, function, *grid, op->getLoc())))
        return failure();
    }
    return success();
  };
  return failure(function->walk<WalkOrder::PreOrder>(visit).wasInterrupted());
}

/// Whether padding a dimension to a multiple of the ranks could overflow.
static bool isTooLongToPad(Type type) {
  constexpr int64_t kMaxSize =
      std::numeric_limits<int64_t>::max() - std::numeric_limits<int32_t>::max();
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && llvm::any_of(tensor.getShape(),
                                [](int64_t size) { return size > kMaxSize; });
}

static bool endsWithResults(FunctionOpInterface function) {
  Block &body = function.front();
  return body.mightHaveTerminator() &&
         body.getTerminator()->getOperandTypes() == function.getResultTypes();
}

static LogicalResult verifyBody(FunctionOpInterface function,
                                SymbolTable &symbols) {
  if (!function.isExternal() && !function.getFunctionBody().hasOneBlock())
    return emitError(function.getLoc(), "expected a sharded function to have "
                                        "one block; use scf for control flow");
  if (!function.isExternal() && !endsWithResults(function))
    return emitError(function.getLoc(), "expected a sharded function to end "
                                        "with an op that takes its results");
  auto visit = [&](Operation *op) -> WalkResult {
    if (llvm::any_of(op->getOperandTypes(), isTooLongToPad) ||
        llvm::any_of(op->getResultTypes(), isTooLongToPad))
      return op->emitOpError("has a dimension that is too long to be split");
    if (dependsOnRank(op))
      return op->emitOpError("belongs to one rank's program, but its function "
                             "is not marked 'tok.partitioned'");
    if (callsPartitioned(op, symbols))
      return op->emitError("a function on whole tensors cannot call one that "
                           "is already partitioned");
    return success();
  };
  return failure(function.walk(visit).wasInterrupted());
}

/// The signature of a sharded function is about to change.
static LogicalResult verifyUser(Operation *user) {
  auto caller = user->getParentOfType<FunctionOpInterface>();
  if (!getCalleeName(user) || !caller || isPartitioned(caller))
    return user->emitError("a sharded function can only be called, and only "
                           "from a function that is not yet partitioned");
  if (Operation *parent = getOpaqueParent(user))
    return user->emitError("a call to a sharded function is not supported "
                           "inside '")
           << parent->getName() << "'";
  return success();
}

/// `op` lies in a module, and is no function.
static LogicalResult verifyUnannotated(Operation *op) {
  auto visit = [](Operation *nested) -> WalkResult {
    if (nested->hasTrait<OpTrait::SymbolTable>())
      return WalkResult::skip();
    SmallVector<ShardingAttr> found;
    if (failed(verifyAnnotations(nested, found)))
      return failure();
    if (!found.empty())
      return nested->emitError(
          "a sharding is supported only in a function of a module");
    return success();
  };
  return failure(op->walk<WalkOrder::PreOrder>(visit).wasInterrupted());
}

static FailureOr<ShardedFunctions> findShardedFunctions(Operation *module,
                                                        SymbolTable &symbols,
                                                        SymbolUsers &users) {
  ShardedFunctions sharded;
  for (Operation &op : module->getRegion(0).getOps()) {
    auto function = dyn_cast<FunctionOpInterface>(op);
    if (function ? !isPartitioned(function) &&
                       failed(addIfAnnotated(sharded, function, symbols))
                 : failed(verifyUnannotated(&op)))
      return failure();
  }

  for (size_t next = 0; next < sharded.size(); ++next) {
    auto [function, grid] = sharded.begin()[next];
    if (failed(verifyBody(function, symbols)))
      return failure();
    for (Operation *user : users[function])
      if (failed(verifyUser(user)) ||
          failed(addFunction(sharded,
                             user->getParentOfType<FunctionOpInterface>(), grid,
                             user->getLoc())))
        return failure();
  }
  return sharded;
}

LogicalResult tok::visitShardedModules(
    ModuleOp root,
    function_ref<void(Operation *module, ShardedFunctions &)> visit) {
  SymbolTableCollection tables;
  SymbolUsers users = findSymbolUsers(root);
  SmallVector<std::pair<Operation *, ShardedFunctions>, 0> found;
  for (Operation *module : collect<Operation *>(root)) {
    if (!module->hasTrait<OpTrait::SymbolTable>())
      continue;
    FailureOr<ShardedFunctions> sharded =
        findShardedFunctions(module, tables.getSymbolTable(module), users);
    if (failed(sharded))
      return failure();
    if (!sharded->empty())
      found.emplace_back(module, std::move(*sharded));
  }
  for (auto &[module, sharded] : found)
    visit(module, sharded);
  return success();
}

namespace {
class Specializer {
public:
  Specializer(Operation *module, ShardedFunctions &sharded)
      : symbols(module), sharded(sharded) {
    countUses(module->getRegion(0));
  }

  void specializeCallsIn(FunctionOpInterface function) {
    for (CallOpInterface call : collect<CallOpInterface>(function))
      if (!getOpaqueParent(call))
        specialize(call, sharded.lookup(function));
  }

private:
  void countUses(Region &region) {
    if (auto uses = SymbolTable::getSymbolUses(&region))
      for (const SymbolTable::SymbolUse &use : *uses)
        ++numUses[use.getSymbolRef().getRootReference()];
  }

  /// Any other callee is an op without a rule.
  bool canSpecialize(FunctionOpInterface callee) {
    auto visit = [&](Operation *op) {
      bool isLocal = dependsOnRank(op) || callsPartitioned(op, symbols);
      return isLocal ? WalkResult::interrupt() : WalkResult::advance();
    };
    return !sharded.contains(callee) &&
           callee.getFunctionBody().hasOneBlock() && endsWithResults(callee) &&
           llvm::any_of(llvm::concat<const Type>(callee.getArgumentTypes(),
                                                 callee.getResultTypes()),
                        llvm::IsaPred<RankedTensorType>) &&
           !callee.walk(visit).wasInterrupted();
  }

  void specialize(CallOpInterface call, const Grid &grid) {
    FunctionOpInterface callee = getCallee(call, symbols);
    if (!callee || !canSpecialize(callee))
      return;
    bool isOnlyUse = numUses[callee.getNameAttr()]-- == 1;
    if (FunctionOpInterface copy = inProgress.lookup(callee))
      return call.setCalleeFromCallable(SymbolRefAttr::get(copy));

    FunctionOpInterface copy = callee;
    if (!isOnlyUse || !callee.isPrivate()) {
      copy = cast<FunctionOpInterface>(callee->clone());
      copy.setPrivate();
      call.setCalleeFromCallable(SymbolRefAttr::get(
          symbols.insert(copy, std::next(callee->getIterator()))));
      countUses(copy.getFunctionBody());
    }
    sharded.insert({copy, grid});
    inProgress[callee] = copy;
    specializeCallsIn(copy);
    inProgress.erase(callee);
  }

  SymbolTable symbols;
  ShardedFunctions &sharded;
  DenseMap<StringAttr, int> numUses;
  /// The copies along the current chain of calls, to which recursion returns.
  DenseMap<FunctionOpInterface, FunctionOpInterface> inProgress;
};
} // namespace

void tok::specializeCallees(Operation *module, ShardedFunctions &sharded) {
  Specializer specializer(module, sharded);
  for (FunctionOpInterface function : llvm::to_vector(sharded.keys()))
    specializer.specializeCallsIn(function);
}
