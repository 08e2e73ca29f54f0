//===- ShardedFunctions.cpp - Which functions are to be split -------------===//

#include "ShardedFunctions.h"

#include "Annotations.h"
#include "Support/Collect.h"
#include "Support/Grids.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Shard/IR/ShardDialect.h"

using namespace mlir;
using namespace mlir::tok;

static bool isPartitioned(func::FuncOp function) {
  return function->hasAttr(TokDialect::kPartitionedAttrName);
}

/// The op around `op` into which the partitioner does not look, if any.
static Operation *getOpaqueParent(Operation *op) {
  Operation *parent = op->getParentOp();
  while (isa<scf::ForOp, scf::IfOp>(parent))
    parent = parent->getParentOp();
  return isa<func::FuncOp>(parent) ? nullptr : parent;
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
                                 func::FuncOp function, const Grid &grid,
                                 Location loc) {
  FlatSymbolRefAttr first = sharded.insert({function, grid}).first->second.name;
  if (first == grid.name)
    return success();
  return emitError(loc) << "expected a function and its callees to use one "
                        << "grid, but found " << first << " and " << grid.name;
}

static LogicalResult addIfAnnotated(ShardedFunctions &sharded,
                                    func::FuncOp function,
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

static LogicalResult verifyBody(func::FuncOp function, SymbolTable &symbols) {
  if (!function.isExternal() && !function.getBody().hasOneBlock())
    return emitError(function.getLoc(), "expected a sharded function to have "
                                        "one block; use scf for control flow");
  auto visit = [&](Operation *op) -> WalkResult {
    if (llvm::any_of(op->getOperandTypes(), isTooLongToPad) ||
        llvm::any_of(op->getResultTypes(), isTooLongToPad))
      return op->emitOpError("has a dimension that is too long to be split");
    if (dependsOnRank(op))
      return op->emitOpError("belongs to one rank's program, but its function "
                             "is not marked 'tok.partitioned'");
    auto call = dyn_cast<func::CallOp>(op);
    if (call && isPartitioned(symbols.lookup<func::FuncOp>(call.getCallee())))
      return op->emitError("a function on whole tensors cannot call one that "
                           "is already partitioned");
    return success();
  };
  return failure(function.walk(visit).wasInterrupted());
}

/// The signature of a sharded function is about to change.
static LogicalResult verifyUser(Operation *user) {
  auto caller = user->getParentOfType<func::FuncOp>();
  if (!isa<func::CallOp>(user) || !caller || isPartitioned(caller))
    return user->emitError("a sharded function can only be called, and only "
                           "from a function that is not yet partitioned");
  if (Operation *parent = getOpaqueParent(user))
    return user->emitError("a call to a sharded function is not supported "
                           "inside '")
           << parent->getName() << "'";
  return success();
}

FailureOr<ShardedFunctions> tok::findShardedFunctions(ModuleOp module) {
  ShardedFunctions sharded;
  SymbolTableCollection tables;
  SymbolTable &symbols = tables.getSymbolTable(module);
  for (auto function : module.getOps<func::FuncOp>())
    if (!isPartitioned(function) &&
        failed(addIfAnnotated(sharded, function, symbols)))
      return failure();
  if (sharded.empty())
    return sharded;

  SymbolUserMap users(tables, module);
  for (size_t next = 0; next < sharded.size(); ++next) {
    auto [function, grid] = sharded.begin()[next];
    if (failed(verifyBody(function, symbols)))
      return failure();
    for (Operation *user : users.getUsers(function))
      if (failed(verifyUser(user)) ||
          failed(addFunction(sharded, user->getParentOfType<func::FuncOp>(),
                             grid, user->getLoc())))
        return failure();
  }
  return sharded;
}

namespace {
class Specializer {
public:
  Specializer(ModuleOp module, ShardedFunctions &sharded)
      : symbols(module), sharded(sharded) {
    countUses(module.getBodyRegion());
  }

  void specializeCallsIn(func::FuncOp function) {
    for (func::CallOp call : collect<func::CallOp>(function))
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
  bool canSpecialize(func::FuncOp callee) {
    auto visit = [&](Operation *op) {
      auto call = dyn_cast<func::CallOp>(op);
      bool isLocal =
          dependsOnRank(op) ||
          (call &&
           isPartitioned(symbols.lookup<func::FuncOp>(call.getCallee())));
      return isLocal ? WalkResult::interrupt() : WalkResult::advance();
    };
    FunctionType type = callee.getFunctionType();
    return !sharded.contains(callee) && callee.getBody().hasOneBlock() &&
           llvm::any_of(
               llvm::concat<const Type>(type.getInputs(), type.getResults()),
               llvm::IsaPred<RankedTensorType>) &&
           !callee.walk(visit).wasInterrupted();
  }

  void specialize(func::CallOp call, const Grid &grid) {
    auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
    if (!canSpecialize(callee))
      return;
    bool isOnlyUse = numUses[callee.getSymNameAttr()]-- == 1;
    if (func::FuncOp copy = inProgress.lookup(callee))
      return call.setCallee(copy.getSymName());

    func::FuncOp copy = callee;
    if (!isOnlyUse || !callee.isPrivate()) {
      copy = callee.clone();
      copy.setPrivate();
      call.setCallee(
          symbols.insert(copy, std::next(callee->getIterator())).getValue());
      countUses(copy.getBody());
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
  DenseMap<func::FuncOp, func::FuncOp> inProgress;
};
} // namespace

void tok::specializeCallees(ModuleOp module, ShardedFunctions &sharded) {
  Specializer specializer(module, sharded);
  for (func::FuncOp function : llvm::to_vector(sharded.keys()))
    specializer.specializeCallsIn(function);
}
