//===- Warp.cpp - Thirty-two threads in step ------------------------------===//

#include "Machine/Warp.h"

#include "PTX/Types.h"

#include <algorithm>
#include <utility>

using namespace tokir::sim;

/// A warp that spins must let the one that it waits for run.
constexpr unsigned instructionsPerTurn = 1 << 14;
constexpr size_t frameAlignment = 256;

Warp::Warp(Launch &launch, unsigned index)
    : launch(&launch), index(index),
      existingLanes(lowBits(launch.shape.getBlockThreads() - getThread(0))) {}

Dim3 Warp::getThreadIndex(unsigned lane) const {
  const Dim3 &block = launch->shape.block;
  unsigned thread = getThread(lane), row = thread / block[0];
  return {thread % block[0], row % block[1], row / block[1]};
}

void Warp::raise(Fault fault) const {
  const Dim3 &block = launch->blockIndex;
  Dim3 thread = getThreadIndex(blamedLane);
  fault.message.insert(
      0,
      format("kernel '%s', PTX line %u, block (%u, %u, %u), thread (%u, %u, "
             "%u): ",
             launch->kernel.name.c_str(), instruction ? instruction->line : 0,
             block[0], block[1], block[2], thread[0], thread[1], thread[2]));
  throw std::move(fault);
}

LaneMask Warp::filter(LaneMask lanes, Predicate predicate) {
  const Row &row = registers[predicate.reg];
  return filterLanes(
      lanes, [&](unsigned lane) { return predicate.holdsFor(row[lane]); });
}

//===----------------------------------------------------------------------===//
// Running
//===----------------------------------------------------------------------===//

void Warp::reset() {
  state = Ready;
  liveLanes = existingLanes;
  waitedLanes = 0;
  numInstructions = 0;
}

void Warp::run() {
  try {
    if (frames.empty())
      pushFrame(launch->kernel, nullptr, existingLanes);
    for (unsigned i = 0; i < instructionsPerTurn && state == Ready; ++i) {
      if (frames.back().paths.empty())
        popFrame();
      else
        step();
    }
  } catch (Fault &fault) {
    raise(std::move(fault));
  }
}

void Warp::step() {
  size_t depth = frames.size() - 1;
  current = takePath();
  // Lanes may have exited during a call.
  current.lanes &= liveLanes;
  if (!current.lanes)
    return;
  instruction = &frames[depth].function->body[current.next];
  registers = frames[depth].registers.data();
  continuing = current.lanes;

  LaneMask active = current.lanes;
  if (instruction->guard)
    active = filter(active, *instruction->guard);
  if (active) {
    blame(firstLane(active));
    instruction->action(*this, active);
  }

  if (current.awaited || state == AtBarrier)
    return addPath(frames[depth], current);
  ++launch->counts.warpInstructions;
  ++numInstructions;
  if (continuing)
    advance(frames[depth], continuing, current.next + 1);
}

Warp::Path Warp::takePath() {
  std::vector<Path> &paths = frames.back().paths;
  auto first = std::min_element(paths.begin(), paths.end(),
                                [](const Path &a, const Path &b) {
                                  return std::pair(a.awaited != 0, a.priority) <
                                         std::pair(b.awaited != 0, b.priority);
                                });
  Path path = *first;
  *first = paths.back();
  paths.pop_back();
  if (path.awaited) {
    instruction = &frames.back().function->body[path.next];
    blame(firstLane(path.lanes));
    fail(CUDA_ERROR_LAUNCH_FAILED,
         "divergent %s: it waits for lanes 0x%08x of the warp, which %s",
         path.awaitedIn, path.awaited,
         path.awaited & liveLanes ? "never reach it" : "have exited");
  }
  return path;
}

void Warp::addPath(Frame &frame, const Path &path) {
  for (Path &other : frame.paths) {
    if (other.next != path.next)
      continue;
    other = {path.next, std::min(path.priority, other.priority),
             path.lanes | other.lanes};
    return;
  }
  frame.paths.push_back(path);
}

void Warp::advance(Frame &frame, LaneMask lanes, unsigned next) {
  const Instruction &target = frame.function->body[next];
  bool repeats = target.priority <= instruction->priority;
  addPath(frame,
          {next, repeats ? target.repeatPriority : target.priority, lanes});
}

void Warp::branch(LaneMask lanes, unsigned target) {
  continuing &= ~lanes;
  advance(frames.back(), lanes, instruction->targets[target]);
}

void Warp::exit(LaneMask lanes) {
  continuing &= ~lanes;
  liveLanes &= ~lanes;
}

//===----------------------------------------------------------------------===//
// Waiting
//===----------------------------------------------------------------------===//

bool Warp::gather(LaneMask present, LaneMask wanted, const char *what) {
  current.awaited = wanted & existingLanes & ~present;
  current.awaitedIn = what;
  return !current.awaited;
}

std::optional<unsigned> Warp::passBarrier(LaneMask present, unsigned votes) {
  if (std::exchange(isLeavingBarrier, false))
    return barrierVotes;
  if (gather(present, existingLanes, "barrier")) {
    state = AtBarrier;
    barrierVotes = votes;
  }
  return std::nullopt;
}

void Warp::leaveBarrier(unsigned blockVotes) {
  state = Ready;
  isLeavingBarrier = true;
  barrierVotes = blockVotes;
}

//===----------------------------------------------------------------------===//
// Calls
//===----------------------------------------------------------------------===//

void Warp::pushFrame(const Function &function, const CallSite *site,
                     LaneMask lanes) {
  uint64_t address = 0;
  if (!frames.empty())
    address =
        alignUp(frames.back().address + frames.back().function->frameBytes,
                frameAlignment);
  size_t end = address + function.frameBytes;
  if (frames.size() == maxCallDepth || end > maxLocalBytes)
    fail(CUDA_ERROR_LAUNCH_FAILED, "stack overflow in a call of '%s'",
         function.name.c_str());
  if (function.frameBytes) {
    for (unsigned lane : Lanes(lanes)) {
      LocalMemory &local = localMemory[lane];
      local.bytes.resize(end);
      local.isWritten.resize(address);
      local.isWritten.resize(end);
    }
  }

  Frame &frame = frames.emplace_back(Frame{&function,
                                           site,
                                           lanes,
                                           address,
                                           launch->takeRegisters(function),
                                           {{0, 0, lanes}}});
  for (const auto &[reg, input] : function.inputs)
    for (unsigned lane : Lanes(lanes))
      frame.registers[reg][lane] = input(*this, lane);
}

void Warp::call(LaneMask lanes, const CallSite &site) {
  // Only now are both sides sure to have been parsed.
  auto sameSizes = [](const std::vector<Slot> &a, const std::vector<Slot> &b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                      [](Slot x, Slot y) { return x.size == y.size; });
  };
  const Function &callee = *site.callee;
  if (!sameSizes(site.arguments, callee.parameters) ||
      !sameSizes(site.results, callee.results))
    fail(CUDA_ERROR_LAUNCH_FAILED, "the call does not match '%s'",
         callee.name.c_str());
  pushFrame(callee, &site, lanes);
  copySlots(site.arguments, frames.end()[-2], callee.parameters, frames.back());
}

void Warp::returnFromCall(LaneMask lanes) {
  if (frames.size() == 1)
    exit(lanes);
  continuing &= ~lanes;
}

void Warp::popFrame() {
  Frame &frame = frames.back();
  if (frame.site)
    copySlots(frame.function->results, frame, frame.site->results,
              frames.end()[-2]);
  launch->returnRegisters(*frame.function, std::move(frame.registers));
  frames.pop_back();
  if (frames.empty())
    state = Finished;
}

/// Copies between the innermost frame and its caller's, for the former's lanes.
void Warp::copySlots(const std::vector<Slot> &from, const Frame &fromFrame,
                     const std::vector<Slot> &to, const Frame &toFrame) {
  for (unsigned lane : Lanes(frames.back().lanes)) {
    LocalMemory &local = localMemory[lane];
    for (size_t i = 0; i < from.size(); ++i) {
      size_t source = fromFrame.address + from[i].offset;
      size_t target = toFrame.address + to[i].offset;
      for (size_t byte = 0; byte < from[i].size; ++byte) {
        local.bytes[target + byte] = local.bytes[source + byte];
        local.isWritten[target + byte] = true;
      }
    }
  }
}
