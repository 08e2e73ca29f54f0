//===- LookAhead.cpp - Choices that look past one op ----------------------===//
//
// A beam search over the ops, in program order. A plan remembers the layouts in
// which each live tensor already exists, so a move that several ops need is
// paid once.
//
//===----------------------------------------------------------------------===//

#include "LookAhead.h"

#include "ReshardPlan.h"

#include "llvm/ADT/IntEqClasses.h"

using namespace mlir;
using namespace mlir::tok;

/// How many plans go on to the next op.
constexpr size_t kBeamWidth = 24;
/// How many assignments of one op are tried.
constexpr size_t kMaxOptions = 32;
/// With more live forms than this, the best plan becomes the only one. That
/// keeps the search linear where many tensors live long.
constexpr size_t kMaxForms = 48;

namespace {
/// For each dimension, the splits of all that rules connect it with. Where the
/// ids are split by batch, every op may split its batch so.
class Offers {
public:
  explicit Offers(const ShardingGraph &graph) {
    unsigned numDims = 0;
    for (const Slot &slot : graph.getSlots())
      firstDim[&slot] = std::exchange(numDims, numDims + slot.type.getRank());
    connected.grow(numDims);
    for (const Node &node : graph.getNodes())
      for (const Factor &factor : node.rule.factors)
        for (Dimension dim : factor.dims)
          connected.join(getNumber(node, factor.dims[0]), getNumber(node, dim));
    connected.compress();

    splits.resize(connected.getNumClasses());
    for (const Slot &slot : graph.getSlots())
      for (auto [dim, axes] : llvm::enumerate(slot.layout.dims))
        if (auto &known = splits[connected[firstDim[&slot] + dim]];
            !llvm::is_contained(known, axes))
          known.push_back(axes);
  }

  ArrayRef<Axes> get(const Node &node, const Factor &factor) const {
    if (factor.dims.empty())
      return {};
    return splits[connected[getNumber(node, factor.dims[0])]];
  }

private:
  unsigned getNumber(const Node &node, Dimension dim) const {
    return firstDim.at(dim.isResult ? node.results[dim.tensor]
                                    : node.operands[dim.tensor]) +
           dim.dim;
  }

  DenseMap<const Slot *, unsigned> firstDim;
  llvm::IntEqClasses connected;
  std::vector<SmallVector<Axes, 2>> splits;
};

/// A tensor in one layout, as the numbers of both.
using Form = std::pair<unsigned, unsigned>;

/// An assignment, as the forms that it reads and makes.
struct Option {
  SmallVector<std::optional<Form>, 4> operands;
  SmallVector<Form, 2> results;
  double cost = 0;
};

/// An option for each node so far.
struct Plan {
  double cost = 0;
  /// Those that exist, of the tensors that later nodes read. They are sorted.
  SmallVector<Form, 12> forms;
  /// The plan that this one extends, among those of the node before, and how.
  unsigned parent = 0;
  unsigned option = 0;
};

class BeamSearch {
public:
  /// Without `offers`, the graph's own assignments are the only plan.
  BeamSearch(const ShardingGraph &graph, const Offers *offers);

  double getCost() const { return plans.front().cost; }
  SmallVector<Move, 0> getMoves() const;

private:
  struct Tensor {
    const Slot *slot;
    /// The forms that exist in every plan.
    SmallVector<unsigned, 1> layouts = {};
    const Node *lastReader = nullptr;
    /// Whether every plan must make it in the graph's layout.
    bool keepsLayout = false;
  };

  Form getForm(const Slot *slot, const Layout &layout);
  Option makeOption(const Node &node, const Assignment &assignment);
  SmallVector<Option, 0> getOptions(const Node &node);
  void require(Plan &plan, Form form);
  void extendPlans(const Node &node);

  const ShardingGraph &graph;
  const Offers *offers;
  DenseMap<const Slot *, unsigned> numberOfSlot;
  std::vector<Tensor> tensors;
  DenseMap<Attribute, unsigned> numberOfLayout;
  std::vector<Layout> layouts;
  DenseMap<std::tuple<Type, unsigned, unsigned>, double> reshardCosts;

  std::vector<Plan> plans{1};
  /// For each node, its options, and the parent and the option of each plan.
  std::vector<SmallVector<Option, 0>> options;
  std::vector<SmallVector<std::pair<unsigned, unsigned>, 0>> history;
};
} // namespace

BeamSearch::BeamSearch(const ShardingGraph &graph, const Offers *offers)
    : graph(graph), offers(offers) {
  for (const Slot &slot : graph.getSlots()) {
    numberOfSlot[&slot] = tensors.size();
    tensors.push_back({&slot});
    tensors.back().keepsLayout = slot.isFixed || !offers;
  }
  // Arguments, and what a loop carries, are read before any node makes them.
  DenseSet<const Slot *> made;
  for (const Node &node : graph.getNodes()) {
    for (const Slot *slot :
         llvm::make_filter_range(node.operands, llvm::identity())) {
      Tensor &tensor = tensors[numberOfSlot[slot]];
      tensor.lastReader = &node;
      if (made.insert(slot).second) {
        tensor.keepsLayout = true;
        tensor.layouts = {getForm(slot, slot->layout).second};
      }
    }
    made.insert_range(node.results);
  }
  for (const Node &node : graph.getNodes())
    extendPlans(node);
}

Form BeamSearch::getForm(const Slot *slot, const Layout &layout) {
  auto [entry, isNew] = numberOfLayout.try_emplace(
      getAttr(graph.getGrid(), layout), layouts.size());
  if (isNew)
    layouts.push_back(layout);
  return {numberOfSlot.at(slot), entry->second};
}

Option BeamSearch::makeOption(const Node &node, const Assignment &assignment) {
  Option option;
  for (auto [slot, layout] : llvm::zip(node.operands, assignment.operands))
    option.operands.push_back(slot ? std::optional(getForm(slot, layout))
                                   : std::nullopt);
  double repeats = 1;
  for (auto [slot, layout] : llvm::zip(node.results, assignment.results)) {
    if (!slot)
      continue;
    repeats = slot->repeats;
    option.results.push_back(getForm(slot, layout));
    if (!tensors[numberOfSlot[slot]].keepsLayout)
      continue;
    option.results.push_back(getForm(slot, slot->layout));
    option.cost +=
        getReshardCost(graph.getGrid(), slot->type, layout, slot->layout);
  }
  option.cost = (option.cost + assignment.mergeCost) * repeats;
  return option;
}

/// The graph's own assignment comes first, and so wins a tie.
SmallVector<Option, 0> BeamSearch::getOptions(const Node &node) {
  // Partition moves each source of an identity node straight to its result.
  if (!node.op) {
    Assignment direct;
    direct.results = {node.results[0]->layout};
    direct.operands.assign(node.operands.size(), direct.results[0]);
    return {makeOption(node, direct)};
  }
  const Grid &grid = graph.getGrid();
  Assignment own = node.assign(grid);
  SmallVector<Option, 0> found = {makeOption(node, own)};
  if (!offers)
    return found;

  auto add = [&](const Assignment &other) {
    auto stays = [&](unsigned operand) {
      return other.operands[operand].dims == own.operands[operand].dims;
    };
    if (found.size() < kMaxOptions &&
        other.getNumShards(grid) >= own.getNumShards(grid) &&
        llvm::all_of(node.rule.stationary, stays) &&
        (other.factorAxes != own.factorAxes || other.carried != own.carried))
      found.push_back(makeOption(node, other));
  };
  auto tryCarrying = [&](AxisSet carried) {
    visitAssignments(
        grid, node.rule, llvm::to_vector_of<TensorState *>(node.operands),
        llvm::to_vector_of<TensorState *>(node.results), carried,
        [&](const Factor &factor) { return offers->get(node, factor); }, add);
  };
  tryCarrying(own.carried);
  if (own.carried)
    tryCarrying(0);
  return found;
}

/// Makes `form` from the nearest one that exists, as partition does.
void BeamSearch::require(Plan &plan, Form form) {
  const Tensor &tensor = tensors[form.first];
  auto sources = llvm::to_vector<4>(tensor.layouts);
  for (auto [number, layout] : plan.forms)
    if (number == form.first)
      sources.push_back(layout);

  double least = std::numeric_limits<double>::infinity();
  for (unsigned source : sources) {
    auto [entry, isNew] =
        reshardCosts.try_emplace({tensor.slot->type, source, form.second});
    if (isNew)
      entry->second = getReshardCost(graph.getGrid(), tensor.slot->type,
                                     layouts[source], layouts[form.second]);
    least = std::min(least, entry->second);
  }
  // What is free need not be remembered, and would tell equal plans apart.
  if (least == 0)
    return;
  plan.cost += least * tensor.slot->repeats;
  plan.forms.push_back(form);
}

void BeamSearch::extendPlans(const Node &node) {
  options.push_back(getOptions(node));
  std::vector<Plan> extended;
  for (auto [parent, old] : llvm::enumerate(plans)) {
    for (auto [number, option] : llvm::enumerate(options.back())) {
      Plan &plan =
          extended.emplace_back(Plan{old.cost + option.cost, old.forms,
                                     unsigned(parent), unsigned(number)});
      for (std::optional<Form> operand : option.operands)
        if (operand)
          require(plan, *operand);
      plan.forms.append(option.results);
      llvm::erase_if(plan.forms, [&](Form form) {
        const Node *reader = tensors[form.first].lastReader;
        return !reader || reader <= &node;
      });
      llvm::sort(plan.forms);
      plan.forms.erase(llvm::unique(plan.forms), plan.forms.end());
    }
  }

  // Of two plans that leave the same forms, the dearer can never catch up.
  SmallVector<Plan *> ranked(llvm::make_pointer_range(extended));
  llvm::sort(ranked, [](Plan *a, Plan *b) {
    return std::tie(a->cost, a) < std::tie(b->cost, b);
  });
  plans.clear();
  for (Plan *plan : ranked)
    if (plans.size() < kBeamWidth && llvm::none_of(plans, [&](Plan &kept) {
          return kept.forms == plan->forms;
        }))
      plans.push_back(std::move(*plan));

  if (plans.front().forms.size() > kMaxForms) {
    plans.resize(1);
    for (auto [number, layout] : std::exchange(plans.front().forms, {}))
      tensors[number].layouts.push_back(layout);
  }
  history.push_back(llvm::map_to_vector<0>(
      plans, [](Plan &plan) { return std::pair(plan.parent, plan.option); }));
}

SmallVector<Move, 0> BeamSearch::getMoves() const {
  ArrayRef<Node> nodes = graph.getNodes();
  SmallVector<const Option *> chosen(nodes.size());
  DenseMap<unsigned, unsigned> layoutAsMade;
  for (size_t at = nodes.size(), plan = 0; at-- > 0;) {
    auto [parent, option] = history[at][plan];
    chosen[at] = &options[at][option];
    for (auto [number, layout] : chosen[at]->results)
      layoutAsMade[number] = layout;
    plan = parent;
  }

  SmallVector<Move, 0> moves;
  for (auto [node, option] : llvm::zip_equal(nodes, chosen)) {
    if (!node.op)
      continue;
    for (auto [use, form] :
         llvm::zip(node.op->getOpOperands(), option->operands)) {
      if (!form || layouts[form->second].partial)
        continue;
      const Slot *slot = tensors[form->first].slot;
      auto made = layoutAsMade.find(form->first);
      Layout from =
          made == layoutAsMade.end() ? slot->layout : layouts[made->second];
      // Propagation finishes sums and takes slices by itself.
      from.partial = 0;
      const Layout &to = layouts[form->second];
      if (getReshardCost(graph.getGrid(), slot->type, from, to) > 0)
        moves.push_back({&use, to});
    }
  }
  return moves;
}

double tok::estimateTraffic(const ShardingGraph &graph) {
  return BeamSearch(graph, nullptr).getCost();
}

SmallVector<Move, 0> tok::findBetterMoves(const ShardingGraph &graph) {
  double traffic = estimateTraffic(graph);
  if (traffic == 0)
    return {};
  Offers offers(graph);
  BeamSearch search(graph, &offers);
  return search.getCost() < traffic ? search.getMoves()
                                    : SmallVector<Move, 0>();
}
