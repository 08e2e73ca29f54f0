//===- WarpWide.cpp - Shuffles, votes and barriers ------------------------===//

#include "Instructions/Decoder.h"

using namespace tokir::sim;

/// Acts on a group of lanes that named each other in their member masks.
using GroupAction = std::function<void(Warp &, LaneMask group)>;

/// Waits for the lanes in the member mask, which is operand `index`, and then
/// runs `action` on each group that shares a mask.
static Action forEachGroup(Decoder &decoder, unsigned index, const char *what,
                           GroupAction action) {
  decoder.require("sync");
  Register members = decoder.getSource(index, u32Type);
  return [=, action = std::move(action)](Warp &warp, LaneMask lanes) {
    // A copy, since a result may overwrite the register.
    std::array<LaneMask, warpSize> masks;
    LaneMask wanted = 0;
    for (unsigned lane : Lanes(lanes))
      wanted |= masks[lane] = warp[members][lane];
    if (!warp.gather(lanes, wanted, what))
      return;

    for (LaneMask rest = lanes; rest;) {
      unsigned leader = firstLane(rest);
      LaneMask mask = masks[leader], group = mask & lanes;
      warp.blame(leader);
      if (!(mask & laneBit(leader)))
        fail(CUDA_ERROR_LAUNCH_FAILED,
             "divergent %s: the mask 0x%08x leaves out the thread's own lane",
             what, mask);
      for (unsigned lane : Lanes(group))
        if (masks[lane] != mask)
          fail(CUDA_ERROR_LAUNCH_FAILED,
               "divergent %s: the mask is 0x%08x, but lane %u gives 0x%08x",
               what, mask, lane, masks[lane]);
      action(warp, group);
      rest &= ~group;
    }
  };
}

static void broadcast(Row &row, LaneMask lanes, uint64_t value) {
  for (unsigned lane : Lanes(lanes))
    row[lane] = value;
}

namespace {
enum class Shuffle { Up, Down, Butterfly, Index };
} // namespace

/// The lane to read from, if it is within the reader's segment.
static std::optional<unsigned>
findSourceLane(Shuffle mode, int lane, uint32_t operand, uint32_t control) {
  int amount = operand & 31, segmentMask = control >> 8 & 31;
  int start = lane & segmentMask, bound = start | (control & 31 & ~segmentMask);
  int source = mode == Shuffle::Up          ? lane - amount
               : mode == Shuffle::Down      ? lane + amount
               : mode == Shuffle::Butterfly ? lane ^ amount
                                            : start | (amount & ~segmentMask);
  if (mode == Shuffle::Up ? source < bound : source > bound)
    return std::nullopt;
  return source;
}

static Action decodeShuffle(Decoder &decoder) {
  static const std::map<std::string_view, Shuffle> modes = {
      {"up", Shuffle::Up},
      {"down", Shuffle::Down},
      {"bfly", Shuffle::Butterfly},
      {"idx", Shuffle::Index}};
  Shuffle mode = modes.at(decoder.require("up down bfly idx"));
  Type type = decoder.takeType("b32");
  auto results = decoder.getResultPair();
  Register value = decoder.getSource(1, type);
  Register operand = decoder.getSource(2, type);
  Register control = decoder.getSource(3, type);
  return forEachGroup(decoder, 4, "shuffle", [=](Warp &warp, LaneMask group) {
    Row values = warp[value];
    for (unsigned lane : Lanes(group)) {
      std::optional<unsigned> source =
          findSourceLane(mode, lane, warp[operand][lane], warp[control][lane]);
      warp.blame(lane);
      if (source && !(group & laneBit(*source)))
        fail(CUDA_ERROR_LAUNCH_FAILED,
             "divergent shuffle: it reads lane %u, which does not take part",
             *source);
      warp[results.first][lane] = values[source.value_or(lane)];
      warp[results.second][lane] = source.has_value();
    }
  });
}

static Action decodeVote(Decoder &decoder) {
  using Tally = LaneMask (*)(LaneMask ayes, LaneMask group);
  static const std::map<std::string_view, Tally> tallies = {
      {"all",
       [](LaneMask ayes, LaneMask group) -> LaneMask { return ayes == group; }},
      {"any", [](LaneMask ayes, LaneMask) -> LaneMask { return ayes != 0; }},
      {"ballot", [](LaneMask ayes, LaneMask) { return ayes; }},
      {"uni", [](LaneMask ayes, LaneMask group) -> LaneMask {
         return ayes == 0 || ayes == group;
       }}};
  std::string_view mode = decoder.require("all any ballot uni");
  decoder.takeType(mode == "ballot" ? "b32" : "pred");
  Tally tally = tallies.at(mode);
  Register result = decoder.getResult();
  Predicate vote = decoder.getPredicate(1);
  return forEachGroup(decoder, 2, "vote", [=](Warp &warp, LaneMask group) {
    broadcast(warp[result], group, tally(warp.filter(group, vote), group));
  });
}

static Action decodeMatch(Decoder &decoder) {
  bool needsAll = decoder.require("any all") == "all";
  Type type = decoder.takeType("b32 b64");
  auto results = decoder.getResultPair();
  Register value = decoder.getSource(1, type);
  return forEachGroup(decoder, 2, "match", [=](Warp &warp, LaneMask group) {
    Row values = warp[value];
    for (unsigned lane : Lanes(group)) {
      LaneMask same = filterLanes(group, [&](unsigned other) {
        return type.extend(values[other] ^ values[lane]) == 0;
      });
      warp[results.first][lane] = needsAll && same != group ? 0 : same;
      warp[results.second][lane] = same == group;
    }
  });
}

static std::function<uint64_t(uint64_t, uint64_t)>
takeFloatReduction(Decoder &decoder, Type type) {
  bool wantMax = decoder.require("min max") == "max";
  bool propagateNaN = decoder.take("NaN");
  return [=](uint64_t a, uint64_t b) {
    return type.fromDouble(
        pickFloat(type.toDouble(a), type.toDouble(b), wantMax, propagateNaN));
  };
}

static Action decodeReduce(Decoder &decoder) {
  Type type = decoder.takeType("b32 u32 s32 f32");
  uint64_t kept =
      type.isFloat() && decoder.take("abs") ? ~type.getSignBit() : UINT64_MAX;
  auto combine = type.isFloat()
                     ? takeFloatReduction(decoder, type)
                     : getIntegerReduction(
                           decoder.require("add min max and or xor"), type);
  Register result = decoder.getResult(), value = decoder.getSource(1, type);
  return forEachGroup(decoder, 2, "reduction", [=](Warp &warp, LaneMask group) {
    uint64_t total = warp[value][firstLane(group)] & kept;
    for (unsigned lane : Lanes(group & (group - 1)))
      total = combine(total, warp[value][lane] & kept);
    broadcast(warp[result], group, total);
  });
}

static Action decodeElect(Decoder &decoder) {
  auto results = decoder.getResultPair();
  return forEachGroup(decoder, 1, "election", [=](Warp &warp, LaneMask group) {
    broadcast(warp[results.first], group, firstLane(group));
    for (unsigned lane : Lanes(group))
      warp[results.second][lane] = lane == firstLane(group);
  });
}

static Action decodeActiveMask(Decoder &decoder) {
  decoder.takeType("b32");
  return [result = decoder.getResult()](Warp &warp, LaneMask lanes) {
    broadcast(warp[result], lanes, lanes);
  };
}

/// Takes the barrier's number, which is operand `index`, and checks that no
/// thread count follows, with `numOthers` other operands in all.
static void takeBarrierNumber(Decoder &decoder, unsigned index,
                              unsigned numOthers) {
  decoder.getOperand(index, Operand::Immediate);
  if (decoder.getNumOperands() > numOthers + 1)
    reject("a barrier for part of a block is not simulated");
}

static Action decodeReducingBarrier(Decoder &decoder) {
  std::string_view operation = decoder.require("popc and or");
  bool counts = operation == "popc", needsAll = operation == "and";
  decoder.takeType(counts ? "u32" : "pred");
  takeBarrierNumber(decoder, 1, 2);
  Register result = decoder.getResult();
  Predicate vote = decoder.getPredicate(2);
  return [=](Warp &warp, LaneMask lanes) {
    std::optional<unsigned> ayes =
        warp.passBarrier(lanes, __builtin_popcount(warp.filter(lanes, vote)));
    unsigned needed = needsAll ? warp.getLaunch().shape.getBlockThreads() : 1;
    if (ayes)
      broadcast(warp[result], lanes, counts ? *ayes : *ayes >= needed);
  };
}

static Action decodeBarrier(Decoder &decoder) {
  if (decoder.take("warp"))
    return forEachGroup(decoder, 0, "warp barrier",
                        [](Warp &warp, LaneMask group) {
                          warp.getLaunch().sharedMemory.synchronizeLanes(
                              warp.getIndex(), group);
                        });
  decoder.take("cta");
  decoder.take("aligned");
  if (decoder.require("sync red") == "red")
    return decodeReducingBarrier(decoder);
  takeBarrierNumber(decoder, 0, 0);
  return [](Warp &warp, LaneMask lanes) { warp.passBarrier(lanes, 0); };
}

InstructionTable tokir::sim::getWarpWideInstructions() {
  return {{"activemask", decodeActiveMask}, {"bar", decodeBarrier},
          {"barrier", decodeBarrier},       {"elect", decodeElect},
          {"match", decodeMatch},           {"redux", decodeReduce},
          {"shfl", decodeShuffle},          {"vote", decodeVote}};
}
