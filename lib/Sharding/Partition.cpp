//===- Partition.cpp - One rank's program ---------------------------------===//
//
// Rebuilds each sharded function on local tensors. Every value that is not a
// tensor keeps its meaning, and so is the same on all ranks: they take the
// same branches and meet in the same collectives.
//
//===----------------------------------------------------------------------===//

#include "Annotations.h"
#include "PartitionOp.h"
#include "ShardedFunctions.h"
#include "tokir/Sharding/Passes.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Shard/IR/ShardDialect.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Transforms/CSE.h"

namespace mlir::tok {
#define GEN_PASS_DEF_SHARDPARTITIONPASS
#include "tokir/Sharding/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

using Layouts = SmallVector<Layout, 4>;

static Layouts getAnnotatedLayouts(ValueRange values) {
  return llvm::map_to_vector<4>(values, [](Value value) {
    return getLayout(getAnnotation(value), value.getType());
  });
}

/// Values cross the edge of a function, a loop or a branch in one way: first
/// the local values, then the global size of each of these dimensions.
static bool passesSize(Type type, const Layout &layout, int64_t dim) {
  return cast<ShapedType>(type).isDynamicDim(dim) && !layout.dims[dim].empty();
}

static SmallVector<Type> getPassedTypes(const Grid &grid, TypeRange types,
                                        ArrayRef<Layout> layouts) {
  SmallVector<Type> passed(types);
  for (auto [index, type, layout] : llvm::enumerate(types, layouts)) {
    if (auto tensor = dyn_cast<RankedTensorType>(type))
      passed[index] = grid.getLocalType(tensor, layout);
    for (int64_t dim : llvm::seq<int64_t>(layout.dims.size()))
      if (passesSize(type, layout, dim))
        passed.push_back(IndexType::get(type.getContext()));
  }
  return passed;
}

namespace {
struct Signature {
  explicit Signature(FunctionOpInterface function) {
    for (auto [index, type] : llvm::enumerate(function.getArgumentTypes()))
      arguments.push_back(
          getLayout(getArgumentSharding(function, index), type));
    for (auto [index, type] : llvm::enumerate(function.getResultTypes()))
      results.push_back(getLayout(getResultSharding(function, index), type));
  }

  Layouts arguments;
  Layouts results;
};

using Signatures = DenseMap<StringAttr, Signature>;

class BodyPartitioner {
public:
  BodyPartitioner(const Grid &grid, const Signatures &signatures)
      : builder(grid.name.getContext()), grid(grid), signatures(signatures),
        shards(builder, grid) {}

  void run(FunctionOpInterface function) {
    const Signature &signature = signatures.at(function.getNameAttr());
    Block &whole = function.front();
    SmallVector<Type> types =
        getPassedTypes(grid, whole.getArgumentTypes(), signature.arguments);
    SmallVector<Location> locs(types.size(), function.getLoc());
    for (BlockArgument argument : whole.getArguments())
      locs[argument.getArgNumber()] = argument.getLoc();
    Block *local =
        builder.createBlock(&function.getFunctionBody(), {}, types, locs);
    receive(whole.getArguments(), signature.arguments, local->getArguments());
    convertBlock(whole, signature.results);
    whole.dropAllDefinedValueUses();
    whole.erase();
  }

private:
  /// Moves the operands of `op`, from `first` on, to `layouts`.
  SmallVector<Value> pass(Operation *op, ArrayRef<Layout> layouts,
                          unsigned first = 0) {
    SmallVector<Value> locals, sizes;
    for (auto [index, layout] : llvm::enumerate(layouts)) {
      Value whole = op->getOperand(first + index);
      ShardedValue value = shards.get(whole, layout, op->getLoc(),
                                      nameOperand(op, first + index));
      locals.push_back(value.local);
      for (auto [dim, size] : llvm::enumerate(value.sizes))
        if (passesSize(whole.getType(), layout, dim))
          sizes.push_back(cast<Value>(size));
    }
    locals.append(sizes);
    return locals;
  }

  void receive(ValueRange wholes, ArrayRef<Layout> layouts, ValueRange passed) {
    size_t nextSize = wholes.size();
    for (auto [whole, layout, local] : llvm::zip(wholes, layouts, passed)) {
      ShardedValue value{local, layout, {}};
      for (int64_t dim : llvm::seq<int64_t>(layout.dims.size())) {
        auto type = cast<ShapedType>(whole.getType());
        if (passesSize(type, layout, dim))
          value.sizes.push_back(passed[nextSize++]);
        else if (type.isDynamicDim(dim))
          value.sizes.push_back(
              builder.createOrFold<tensor::DimOp>(whole.getLoc(), local, dim));
        else
          value.sizes.push_back(builder.getIndexAttr(type.getDimSize(dim)));
      }
      shards.define(whole, std::move(value));
    }
  }

  /// Builds an op like `op`, which has no regions, on other values.
  Operation *rebuild(Operation *op, ValueRange operands, TypeRange types) {
    NamedAttrList attributes(op->getAttrDictionary());
    attributes.erase(kResultShardingsAttr);
    return builder.create(op->getLoc(), op->getName().getIdentifier(), operands,
                          types, attributes);
  }

  void convertBlock(Block &block, ArrayRef<Layout> results) {
    for (Operation &op : block.without_terminator())
      convertOp(&op);
    // A condition may come before the results.
    Operation *terminator = block.getTerminator();
    Layouts layouts(terminator->getNumOperands() - results.size());
    llvm::append_range(layouts, results);
    rebuild(terminator, pass(terminator, layouts), {});
  }

  void convertOp(Operation *op) {
    if (auto constrained = dyn_cast<ShapeConstrainedOpInterface>(op))
      checkGlobalSizes(constrained);

    if (signatures.contains(getCalleeName(op)))
      convertCall(op);
    else if (auto loop = dyn_cast<scf::WhileOp>(op))
      convertLoop(loop);
    else if (auto loop = dyn_cast<scf::ForOp>(op))
      convertLoop(loop);
    else if (auto branch = dyn_cast<scf::IfOp>(op))
      convertBranch(branch);
    else if (auto pin = dyn_cast<shard::ShardOp>(op))
      convertPin(pin);
    else if (auto dim = dyn_cast<tensor::DimOp>(op);
             dim && dim.getSource().getType().hasRank())
      convertDim(dim);
    else
      partitionByRule(op, builder, grid, shards);

    Layouts layouts = getAnnotatedLayouts(op->getResults());
    for (auto [index, result] : llvm::enumerate(op->getResults())) {
      if (shards.lookup(result).layout == layouts[index])
        continue;
      shards.define(result, shards.get(result, layouts[index], op->getLoc(),
                                       "result " + Twine(index) + " of " +
                                           op->getName().getStringRef()));
    }
  }

  /// States the op's constraints on the whole tensors, and converts that code.
  void checkGlobalSizes(ShapeConstrainedOpInterface op) {
    Operation *previous = op->getPrevNode();
    OpBuilder before(op);
    emitSizeChecks(before, op);
    Operation *first =
        previous ? previous->getNextNode() : &op->getBlock()->front();
    for (Operation *check = first; check != op; check = check->getNextNode())
      convertOp(check);
  }

  void convertDim(tensor::DimOp op) {
    Emitter e(op.getLoc(), builder);
    Expr wanted = e(shards.lookup(op.getIndex()).local);
    Expr result = e.index(0);
    for (auto [dim, size] :
         llvm::enumerate(shards.lookup(op.getSource()).sizes))
      result = select(wanted == dim, e(size), result);
    shards.define(op, {result, {}, {}});
  }

  void convertPin(shard::ShardOp pin) {
    // The user says more of why the tensor moves than the pin does.
    OpOperand &use = pin->hasOneUse() && pin.getAnnotateForUsers()
                         ? *pin->use_begin()
                         : pin.getSrcMutable();
    shards.define(
        pin,
        shards.get(pin.getSrc(), getLayout(getAnnotation(pin), pin.getType()),
                   pin.getLoc(),
                   nameOperand(use.getOwner(), use.getOperandNumber())));
  }

  void convertCall(Operation *call) {
    const Signature &callee = signatures.at(getCalleeName(call));
    Operation *local =
        rebuild(call, pass(call, callee.arguments),
                getPassedTypes(grid, call->getResultTypes(), callee.results));
    receive(call->getResults(), callee.results, local->getResults());
  }

  void convertLoop(scf::ForOp loop) {
    Layouts layouts = getAnnotatedLayouts(loop.getRegionIterArgs());
    auto scalar = [&](Value value) { return shards.lookup(value).local; };
    auto local = scf::ForOp::create(
        builder, loop.getLoc(), scalar(loop.getLowerBound()),
        scalar(loop.getUpperBound()), scalar(loop.getStep()),
        pass(loop, layouts, loop.getNumControlOperands()),
        [](OpBuilder &, Location, Value, ValueRange) {}, loop.getUnsignedCmp());
    shards.enter(loop->getBlock(), local, [&] {
      builder.setInsertionPointToStart(local.getBody());
      shards.define(loop.getInductionVar(), {local.getInductionVar(), {}, {}});
      receive(loop.getRegionIterArgs(), layouts, local.getRegionIterArgs());
      convertBlock(*loop.getBody(), layouts);
    });
    receive(loop.getResults(), layouts, local.getResults());
  }

  void convertLoop(scf::WhileOp loop) {
    Layouts before = getAnnotatedLayouts(loop.getBeforeArguments());
    Layouts after = getAnnotatedLayouts(loop.getAfterArguments());
    auto local = scf::WhileOp::create(
        builder, loop.getLoc(),
        getPassedTypes(grid, loop.getResultTypes(), after), pass(loop, before),
        /*beforeBuilder=*/nullptr, /*afterBuilder=*/nullptr);
    auto convert = [&](Block *from, Block *to, ArrayRef<Layout> arguments,
                       ArrayRef<Layout> results) {
      builder.setInsertionPointToStart(to);
      receive(from->getArguments(), arguments, to->getArguments());
      convertBlock(*from, results);
    };
    shards.enter(loop->getBlock(), local, [&] {
      convert(loop.getBeforeBody(), local.getBeforeBody(), before, after);
      convert(loop.getAfterBody(), local.getAfterBody(), after, before);
    });
    receive(loop.getResults(), after, local.getResults());
  }

  void convertBranch(scf::IfOp branch) {
    Layouts layouts = getAnnotatedLayouts(branch.getResults());
    auto local = scf::IfOp::create(
        builder, branch.getLoc(),
        getPassedTypes(grid, branch.getResultTypes(), layouts),
        shards.lookup(branch.getCondition()).local, /*addThenBlock=*/false,
        /*addElseBlock=*/false);
    shards.enter(branch->getBlock(), local, [&] {
      for (auto [from, to] :
           llvm::zip(branch.getRegions(), local.getRegions())) {
        if (from->empty())
          continue;
        builder.createBlock(to);
        convertBlock(from->front(), layouts);
      }
    });
    receive(branch.getResults(), layouts, local.getResults());
  }

  OpBuilder builder;
  const Grid &grid;
  const Signatures &signatures;
  ShardMap shards;
};
} // namespace

/// Returns the attributes of the arguments or results, with each tensor's
/// layout and whole type among them.
static SmallVector<DictionaryAttr>
describeValues(const Grid &grid, ArrayAttr old, TypeRange types,
               ArrayRef<Layout> layouts, size_t numPassed) {
  MLIRContext *context = grid.name.getContext();
  SmallVector<DictionaryAttr> result(numPassed, DictionaryAttr::get(context));
  for (auto [index, type, layout] : llvm::enumerate(types, layouts)) {
    NamedAttrList attrs(old ? cast<DictionaryAttr>(old[index]) : nullptr);
    if (isa<RankedTensorType>(type)) {
      attrs.set(TokDialect::kShardingAttrName, getAttr(grid, layout));
      attrs.set(TokDialect::kGlobalTypeAttrName, TypeAttr::get(type));
    }
    result[index] = attrs.getDictionary(context);
  }
  return result;
}

static void convertSignature(FunctionOpInterface function, const Grid &grid,
                             const Signature &signature) {
  ArrayRef<Type> inputs = function.getArgumentTypes();
  ArrayRef<Type> results = function.getResultTypes();
  function.setFunctionTypeAttr(TypeAttr::get(function.cloneTypeWith(
      getPassedTypes(grid, inputs, signature.arguments),
      getPassedTypes(grid, results, signature.results))));
  function.setAllArgAttrs(describeValues(grid, function.getArgAttrsAttr(),
                                         inputs, signature.arguments,
                                         function.getNumArguments()));
  function.setAllResultAttrs(describeValues(grid, function.getResAttrsAttr(),
                                            results, signature.results,
                                            function.getNumResults()));
  function->setAttr(TokDialect::kPartitionedAttrName,
                    UnitAttr::get(function.getContext()));
}

/// Each op asked for its own offsets, sizes and checks, and some for
/// collectives that nothing came to need.
static void tidy(FunctionOpInterface function) {
  IRRewriter rewriter(function.getContext());
  DominanceInfo dominance(function);
  eliminateCommonSubExpressions(rewriter, dominance, function);
  DenseSet<std::pair<Value, Block *>> asserted;
  function.walk([&](cf::AssertOp check) {
    if (!asserted.insert({check.getArg(), check->getBlock()}).second)
      check.erase();
  });
  function.getFunctionBody().walk<WalkOrder::PostOrder, ReverseIterator>(
      [](Operation *op) {
        if (isOpTriviallyDead(op))
          op->erase();
      });
}

static void partition(Operation *, ShardedFunctions &sharded) {
  Signatures signatures;
  for (FunctionOpInterface function : sharded.keys())
    signatures.try_emplace(function.getNameAttr(), function);
  for (auto &[function, grid] : sharded) {
    if (!function.isExternal()) {
      BodyPartitioner(grid, signatures).run(function);
      tidy(function);
    }
    convertSignature(function, grid, signatures.at(function.getNameAttr()));
  }
}

namespace {
struct ShardPartitionPass
    : tok::impl::ShardPartitionPassBase<ShardPartitionPass> {
  void runOnOperation() override {
    if (failed(visitShardedModules(getOperation(), partition)))
      signalPassFailure();
  }
};
} // namespace
