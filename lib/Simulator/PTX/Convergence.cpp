//===- Convergence.cpp - Where diverged lanes meet again ------------------===//
//
// A GPU makes lanes that took different sides of a branch wait for each other
// where the sides join. To get the same effect, we order the instructions so
// that each comes after all that lead to it and every loop is contiguous, and a
// warp always runs the lanes that are furthest behind. Lanes that go round a
// loop again wait at its end for the rest of that iteration.
//
// The order follows from the control-flow graph, not from the order of the
// text: it is a topological order of the strongly connected components (found
// as Kosaraju does), applied again within each component less its head.
//
//===----------------------------------------------------------------------===//

#include "PTX/Lexer.h"
#include "PTX/Module.h"

#include <algorithm>

using namespace tokir::sim;

constexpr unsigned maxLoopDepth = 256;

namespace {
class Planner {
public:
  explicit Planner(std::vector<Instruction> &body)
      : body(body), predecessors(body.size()), position(body.size()),
        depth(body.size()) {}

  void plan() { order(findReversePostorder(), 0); }

private:
  std::vector<unsigned> findReversePostorder();
  std::vector<unsigned> claimComponent(unsigned head, unsigned level);
  void order(const std::vector<unsigned> &region, unsigned level);

  std::vector<Instruction> &body;
  std::vector<std::vector<unsigned>> predecessors;
  /// In reverse postorder.
  std::vector<unsigned> position;
  /// How many components have claimed each instruction; all ones once placed.
  std::vector<unsigned> depth;
  unsigned nextPriority = 0;
};
} // namespace

/// Also fills in the predecessors, leaving out unreachable code.
std::vector<unsigned> Planner::findReversePostorder() {
  std::vector<unsigned> result;
  std::vector<bool> seen(body.size());
  std::vector<std::pair<unsigned, size_t>> stack = {{0, 0}};
  seen[0] = true;
  while (!stack.empty()) {
    auto [from, edge] = stack.back();
    ++stack.back().second;
    const std::vector<unsigned> &targets = body[from].targets;
    if (edge == targets.size() + body[from].fallsThrough) {
      result.push_back(from);
      stack.pop_back();
      continue;
    }
    unsigned to = edge < targets.size() ? targets[edge] : from + 1;
    predecessors[to].push_back(from);
    if (!seen[to])
      stack.emplace_back(to, 0);
    seen[to] = true;
  }
  std::reverse(result.begin(), result.end());
  for (unsigned i = 0; i < result.size(); ++i)
    position[result[i]] = i;
  return result;
}

/// Returns the other members of `head`'s component, in reverse postorder.
std::vector<unsigned> Planner::claimComponent(unsigned head, unsigned level) {
  std::vector<unsigned> members = {head};
  depth[head] = UINT32_MAX;
  for (size_t i = 0; i < members.size(); ++i)
    for (unsigned from : predecessors[members[i]])
      if (depth[from] == level && position[from] > position[head]) {
        ++depth[from];
        members.push_back(from);
      }
  members.erase(members.begin());
  std::sort(members.begin(), members.end(),
            [&](unsigned a, unsigned b) { return position[a] < position[b]; });
  return members;
}

void Planner::order(const std::vector<unsigned> &region, unsigned level) {
  if (level > maxLoopDepth)
    reject("loops nest too deeply");
  for (unsigned head : region) {
    if (depth[head] != level)
      continue;
    std::vector<unsigned> members = claimComponent(head, level);
    body[head].priority = nextPriority++;
    order(members, level + 1);
    body[head].repeatPriority = nextPriority++;
  }
}

void tokir::sim::planConvergence(Function &function) {
  Planner(function.body).plan();
}
